package redact

import (
	"regexp"
	"slices"
	"strings"
)

func oneOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(`^(?:` + strings.Join(patterns, "|") + `)$`)
}

// harmlessKey matches the keys whose values name, size, time or place something.
var harmlessKey = oneOf(
	// Environment variables.
	`SPARKGAP_\w+|KUBECONFIG|TZ|LANG|(?:JAVA|SPARK)_HOME|(?:SPARK|HADOOP)_CONF_DIR|PYSPARK_(?:DRIVER_)?PYTHON`,
	`SPARK_(?:APPLICATION_ID|DRIVER_URL|DRIVER_BIND_ADDRESS|LOCAL_DIRS|EXECUTOR_(?:ID|CORES|MEMORY|POD_NAME|POD_IP))`,

	// Spark's properties, and those of the programs that submit to it.
	`spark\.(?:master|jars|app\.(?:id|name|submitTime)|submit\.deployMode|driver\.host|scheduler\.mode|serializer)`,
	`spark\.(?:driver|executor)\.(?:memory|memoryOverhead|cores|instances)`,
	`spark\.(?:sql\.)?redaction\.(?:\w+\.)?regex`,
	`spark\.kubernetes\.(?:namespace|resource\.type|scheduler\.name|node\.selector\..+|operator\.watchedNamespaces)`,
	`spark\.kubernetes\.(?:(?:driver|executor)\.)?container\.image(?:\.pullPolicy)?`,
	`spark\.kubernetes\.(?:driver|executor)\.(?:pod\.name|podNamePrefix|podTemplateFile|podTemplateContainerName)`,
	`spark\.kubernetes\.(?:driver|executor)\.(?:(?:service\.)?label\..+|node\.selector\..+|(?:request|limit)\.cores)`,
	`spark\.kubernetes\.(?:driver|executor)\.volumes\..+\.(?:mount\.\w+|options\.(?:claimName|storageClass|sizeLimit|medium))`,
	`spark\.kubernetes\.authenticate\.(?:driver|executor)\.serviceAccountName`,
	`\w+\.(?:kubernetes\.namespace|batch\.id|batch\.impl\.version|frontend\.protocols|yarn\.user\.strategy)`,
	`\w+\.kubernetes\.(?:application\.state\.source|spark\.cleanupTerminatedDriverPod\.kind)`,
	`log4j2?\.level|file\.encoding|java\.io\.tmpdir`,

	// Annotations.
	`sparkgap\.dev/[\w.-]+|(?:pv|volumes?|volume\.beta|node\.alpha)\.kubernetes\.io/[\w.-]+`,

	// Flags: of spark-submit, of kubectl and controllers, of Java, and of sparkgap.
	`--(?:master|deploy-mode|name|class|properties-file|(?:driver|executor)-(?:memory|cores)|num-executors)`,
	`--(?:namespaces?|kubeconfig|selector|output|for|cascade|image|(?:zap-)?log-level|leader-election-lock-name(?:space)?)|-[nlo]`,
	`--add-opens`,
	`--(?:arm|expect|cluster|must-fix|enable|action|also-reap)|--[a-z0-9]+-(?:version|image)`,
	buildFlags,

	// The parameters of a request to the API server.
	`fieldManager|fieldSelector|labelSelector|fieldValidation|resourceVersion|resourceVersionMatch|propagationPolicy`,
)

// harmlessValue matches what has no room for a secret, under a key that is not known.
var harmlessValue = oneOf(
	`(?i:true|false|yes|no|on|off|null|none)`,
	// Small numbers, sizes, times and versions.
	`-?\d{1,5}(?:\.\d{1,3})?(?:[kKmMgGtT][iIbB]?|ms|min|[shd%])?|(?:\d{1,2}[hms]){2,3}|PT\d{1,4}[HMS]|v?\d{1,3}\.\d{1,3}\.\d{1,3}`,
	// Addresses on this machine.
	`(?:(?:k8s://)?https?://)?(?:127\.0\.0\.1|localhost|0\.0\.0\.0)(?::\d+)?|:\d{1,5}`,
	// What a program is told to run: a jar in the image, a script, a manifest or a main class.
	`local:///[\w./-]+|[\w./-]+\.(?:sh|py|jar|java|ya?ml|tar\.gz)|(?:org|com|io)(?:\.[a-z][a-z0-9]*)+\.[A-Z][a-zA-Z]+`,
	jvmSwitch+`(?: `+jvmSwitch+`)*`,
)

const jvmSwitch = `(?:-XX:[+-][a-zA-Z0-9]+|-XX:[a-zA-Z]+=\d{1,5}|-X(?:mx|ms|ss)\d+[kKmMgG]?|--add-opens=[\w./]+=ALL-UNNAMED)`

// subcommands are the harmless arguments that follow no flag.
var subcommands = strings.Fields(`- -- driver executor spark-internal controller webhook start run explore gate submit
	guard model owner confine apply create get delete patch wait pod pods configmap`)

// placeholder matches a value that a scenario's replay fills in, and that can hold no secret whatever its key.
var placeholder = oneOf(`(?:k8s://)?\{\{[a-z]+\}\}`, `\{\{scratch\}\}/[\w./-]+`)

// carrier matches the start of a Spark property that sets an environment variable or an annotation.
var carrier = regexp.MustCompile(`^spark\.(?:kubernetes\.driverEnv|executorEnv|kubernetes\.(?:driver|executor)\.annotation)\.`)

// isHarmless reports whether a value may be shown. Patterns are still run over one that may.
func (r *Redactor) isHarmless(key, value string) bool {
	if value == "" || value == Mask || strings.Contains(value, "{{") && placeholder.MatchString(value) {
		return true
	}

	for _, rule := range r.keyRules {
		if rule.MatchString(key) || rule.MatchString(value) {
			return false
		}
	}
	if sensitive(key) || suspectKey.MatchString(key) {
		return false
	}

	key = carrier.ReplaceAllString(key, "")
	isAllowed := r.allowed[key] || r.allowed[value] || slices.Contains(subcommands, value)
	return isAllowed || harmlessKey.MatchString(key) || harmlessValue.MatchString(value)
}

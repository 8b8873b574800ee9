package bundle

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// An object matters too: on a real node its pods run what it names, and an operator hands a SparkApplication's
// fields to a spark-submit on this machine.
var (
	harmlessKinds = strings.Fields(`ConfigMap Secret Pod Service PersistentVolumeClaim ResourceQuota`)

	// inertFields are not looked into.
	inertFields = strings.Fields(`labels annotations finalizers data stringData nodeSelector tolerations affinity schedulingGates
		resources hard selector ports accessModes restartPolicy restartConfig applicationTimeoutConfig instanceConfig`)

	// harmlessFields may hold a word, a number, or more such fields.
	harmlessFields = strings.Fields(`kind metadata spec name generateName type sparkVersion runtimeVersions mainClass
		driver executor driverSpec executorSpec podTemplateSpec applicationTolerations resourceRetainPolicy cores coreLimit
		coreRequest memory instances containers volumes volumeMounts emptyDir configMap optional readOnly imagePullPolicy
		terminationGracePeriodSeconds activeDeadlineSeconds timeToLiveSeconds clusterIP env`)

	// fixedFields are harmless with such a value.
	fixedFields = map[string]*regexp.Regexp{
		"namespace":           regexp.MustCompile(`^\{\{namespace\}\}$`),
		"image":               regexp.MustCompile(`^\{\{image\}\}$`),
		"mode":                regexp.MustCompile(`^cluster$`),
		"mountPath":           regexp.MustCompile(`^/(?:mnt|data)(?:/[\w-]+)*$`),
		"mainApplicationFile": regexp.MustCompile(`^local:///[\w./-]+$`),
		"jars":                regexp.MustCompile(`^local:///[\w./-]+$`),
	}
)

func isHarmlessKind(kind string) bool {
	return slices.Contains(harmlessKinds, kind) || spark.IsApplicationKind(kind)
}

func isHarmlessAPIVersion(apiVersion string) bool {
	isOfDialect := func(d *spark.Dialect) bool { return d.APIVersion() == apiVersion }
	return apiVersion == "v1" || slices.ContainsFunc(spark.Operators(), isOfDialect)
}

func changeRisks(patch *scenario.Patch, remove *scenario.Delete) []string {
	var whats []string
	if patch != nil {
		whats = objectRisks("patches", patch.Kind, patch.Merge)
	}
	if remove != nil && !isHarmlessKind(remove.Kind) {
		whats = append(whats, fmt.Sprintf("deletes the %s %q", remove.Kind, remove.Name))
	}
	return whats
}

func objectRisks(verb, kind string, manifest scenario.Manifest) []string {
	var fields map[string]any
	if err := json.Unmarshal(manifest, &fields); err != nil || !isHarmlessKind(kind) {
		return []string{fmt.Sprintf("%s a %s: %s", verb, kind, manifest)}
	}

	var whats []string
	for _, unknown := range (field{value: fields}).unknownWithin() {
		shown, _ := json.Marshal(unknown.value) // It came from JSON.
		path := strings.TrimPrefix(unknown.path, ".")
		whats = append(whats, fmt.Sprintf("%s a %s with %s: %s", verb, kind, path, shown))
	}
	return whats
}

// field is a value in a manifest. An item of a list has the list's name and path.
type field struct {
	path, name string
	// parent is the name of the field around it.
	parent string
	value  any
}

// unknown lists the field, or those within it, that are not known to be harmless.
func (f field) unknown() []field {
	text, isText := f.value.(string)
	entries, isMapping := f.value.(map[string]any)

	var harmless bool
	switch {
	case f.value == nil:
		harmless = f.name != "mode" // A null would take "cluster" away.
	case f.parent == "sparkConf":
		isOwnImage := f.name == "spark.kubernetes.container.image" && fixedFields["image"].MatchString(text)
		harmless = isOwnImage || isHarmlessSetting(f.name, text)
	case slices.Contains(inertFields, f.name):
		harmless = true
	case f.name == "apiVersion":
		harmless = isHarmlessAPIVersion(text)
	case fixedFields[f.name] != nil:
		harmless = fixedFields[f.name].MatchString(text)
	case f.name == "env" && isMapping:
		harmless = isHarmlessVariable(entries)
	case f.name == "sparkConf", slices.Contains(harmlessFields, f.name):
		if !isText {
			return f.unknownWithin()
		}
		harmless = word.MatchString(text)
	}

	if harmless {
		return nil
	}
	return []field{f}
}

func (f field) unknownWithin() []field {
	var unknown []field
	switch value := f.value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			inner := field{path: f.path + "." + name, name: name, parent: f.name, value: value[name]}
			unknown = append(unknown, inner.unknown()...)
		}
	case []any:
		for _, item := range value {
			f.value = item
			unknown = append(unknown, f.unknown()...)
		}
	}
	return unknown
}

// isHarmlessVariable judges an item of a container's env.
func isHarmlessVariable(entries map[string]any) bool {
	name, _ := entries["name"].(string)
	value, _ := entries["value"].(string)

	isOurs := strings.HasPrefix(name, "SPARKGAP_") && word.MatchString(name+value)
	return len(entries) == 2 && (isOurs || isRedacted(name, value))
}

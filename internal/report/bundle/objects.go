package bundle

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
)

// An object matters too: on a real node its pods run what it names, and an operator hands a SparkApplication's
// fields to a spark-submit on this machine.
var (
	harmlessKinds = strings.Fields(`ConfigMap Secret Pod Service PersistentVolumeClaim ResourceQuota SparkApplication`)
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
		"apiVersion":          regexp.MustCompile(`^(?:v1|sparkoperator\.k8s\.io/v1beta2|spark\.apache\.org/v1)$`),
		"namespace":           regexp.MustCompile(`^\{\{namespace\}\}$`),
		"image":               regexp.MustCompile(`^\{\{image\}\}$`),
		"mode":                regexp.MustCompile(`^cluster$`),
		"mountPath":           regexp.MustCompile(`^/(?:mnt|data)(?:/[\w-]+)*$`),
		"mainApplicationFile": regexp.MustCompile(`^local:///[\w./-]+$`),
		"jars":                regexp.MustCompile(`^local:///[\w./-]+$`),
	}
)

func changeRisks(patch *scenario.Patch, remove *scenario.Delete) []string {
	var whats []string
	if patch != nil {
		whats = objectRisks("patches", patch.Kind, patch.Merge)
	}
	if remove != nil && !slices.Contains(harmlessKinds, remove.Kind) {
		whats = append(whats, fmt.Sprintf("deletes the %s %q", remove.Kind, remove.Name))
	}
	return whats
}

func objectRisks(verb, kind string, manifest scenario.Manifest) []string {
	var object any
	if err := json.Unmarshal(manifest, &object); err != nil || !slices.Contains(harmlessKinds, kind) {
		return []string{fmt.Sprintf("%s a %s: %s", verb, kind, manifest)}
	}
	whats := unknownFields("", "", object)
	for i, field := range whats {
		whats[i] = fmt.Sprintf("%s a %s with %s", verb, kind, field)
	}
	return whats
}

// unknownFields lists the fields within a value that are not known to be harmless, each with its path and value.
func unknownFields(path, name string, value any) []string {
	text, isText := value.(string)
	fields, _ := value.(map[string]any)
	items, _ := value.([]any)
	var unknown []string
	switch {
	case value == nil && name != "mode", slices.Contains(inertFields, name) && !strings.HasSuffix(path, ".sparkConf."+name):
		return nil
	case strings.HasSuffix(path, ".sparkConf."+name):
		if harmlessSetting(name, text) || name == "spark.kubernetes.container.image" && fixedFields["image"].MatchString(text) {
			return nil
		}
	case fixedFields[name] != nil:
		if fixedFields[name].MatchString(text) {
			return nil
		}
	case name == "env" && fields != nil:
		variable, _ := fields["name"].(string)
		setting, _ := fields["value"].(string)
		if len(fields) == 2 && (strings.HasPrefix(variable, "SPARKGAP_") && word.MatchString(variable+setting) || removed(variable, setting)) {
			return nil
		}
	case path == "" || name == "sparkConf" || slices.Contains(harmlessFields, name):
		for _, field := range slices.Sorted(maps.Keys(fields)) {
			unknown = append(unknown, unknownFields(path+"."+field, field, fields[field])...)
		}
		for _, item := range items {
			unknown = append(unknown, unknownFields(path, name, item)...)
		}
		if !isText || word.MatchString(text) {
			return unknown
		}
	}
	shown, _ := json.Marshal(value) // It came from JSON.
	return []string{fmt.Sprintf("%s: %s", strings.TrimPrefix(path, "."), shown)}
}

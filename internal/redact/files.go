package redact

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// maxTemplate bounds the file that is parsed to see whether it is a pod template.
const maxTemplate = 64 << 10

var (
	propertyLine = regexp.MustCompile(`^([ \t]*([a-zA-Z][\w-]*(?:\.[\w/-]+)+)(?:[ \t]*[=:][ \t]*|[ \t]+))(.*?)(\r?)$`)
	// sparkComment is what Spark writes at the top of a driver's spark.properties.
	sparkComment = oneOf(`#Java properties built from Kubernetes config map with name: [\w.-]+`, `#\w{3} \w{3} [\d :]+ \w+ \d{4}`)
	escaped      = regexp.MustCompile(`\\([:=#! \\])`)
)

// redactFile keeps a file only as far as it can tell its keys from its values: in properties and in a pod template.
// Any other is one value, under the file's name.
func redactFile(p policy, name, content string) string {
	if sensitive(name) {
		return p.secret(content)
	}
	if slices.Contains([]string{".properties", ".conf"}, path.Ext(name)) {
		return redactProperties(p, content)
	}
	if template, ok := redactTemplate(p, content); ok {
		return template
	}
	return p.setting(name, content)
}

func redactProperties(p policy, content string) string {
	lines := strings.Split(content, "\n")

	isContinued := false
	for i, line := range lines {
		property := propertyLine.FindStringSubmatch(line)
		switch {
		case strings.TrimSpace(line) == "", sparkComment.MatchString(line):
		case property == nil || isContinued:
			lines[i] = p.secret(line)
		default:
			lead, key, value, end := property[1], property[2], escaped.ReplaceAllString(property[3], "$1"), property[4]
			if kept := p.setting(key, value); kept != value {
				lines[i] = lead + kept + end
			}
		}
		isContinued = strings.HasSuffix(strings.TrimRight(line, "\r"), `\`)
	}
	return strings.Join(lines, "\n")
}

// redactTemplate leaves a template as it is written if it has nothing to remove, and no comment or second document.
func redactTemplate(p policy, content string) (redacted string, isTemplate bool) {
	if len(content) > maxTemplate || !strings.Contains(content, "spec") {
		return "", false
	}

	object, err := yaml.YAMLToJSONStrict([]byte(content))
	if err != nil {
		return "", false
	}
	fields, err := decode(object)
	if err != nil || !isPodTemplate(fields) {
		return "", false
	}

	kept, err := rewrite(object, p)
	if err != nil {
		return "", false
	}
	if bytes.Equal(kept, object) && !strings.Contains(content, "#") && !strings.Contains(content, "\n---") {
		return content, true
	}

	text, err := yaml.JSONToYAML(kept)
	return string(text), err == nil
}

func isPodTemplate(fields map[string]any) bool {
	for name := range fields {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata", "spec"}, name) {
			return false
		}
	}
	return fields["spec"] != nil && (fields["kind"] == nil || fields["kind"] == "Pod")
}

// redactAnnotation redacts kubectl's copy of an object as that object.
func redactAnnotation(p policy, key, value string) string {
	if key == lastApplied {
		if object, err := rewrite([]byte(value), p); err == nil {
			return string(object)
		}
	}
	return p.setting(key, value)
}

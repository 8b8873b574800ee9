package redact

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// policy says what may be shown of each kind of value in an object.
type policy interface {
	// setting takes the value of an environment variable, a property or a parameter.
	setting(key, value string) string
	// secret takes a value that is never shown.
	secret(value string) string
	annotation(key, value string) string
	file(name, content string) string
	// command takes a program with its arguments, and arguments takes those alone.
	command(argv []string) []string
	arguments(args []string) []string
	// name takes what objects are told apart and tied together by.
	name(value string) string
	// text takes any other string.
	text(value string) string
}

// JSON removes the credentials that patterns find from one Kubernetes object, or a list of them, and drops its
// managedFields. The result still decodes into its Go type.
//
// A Secret is known by its kind or, since typed clients leave the kind out, by having both a type and data.
func JSON(object []byte) ([]byte, error) { return rewrite(object, patterns{}) }

func rewrite(object []byte, p policy) ([]byte, error) {
	fields, err := decode(object)
	if err != nil {
		return nil, err
	}

	walker{p}.object(fields)

	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(fields); err != nil {
		return nil, fmt.Errorf("redacting an object: %w", err)
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), nil
}

func decode(object []byte) (map[string]any, error) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	decoder.UseNumber()

	var fields map[string]any
	if err := decoder.Decode(&fields); err != nil {
		return nil, fmt.Errorf("redacting an object: %w", err)
	}
	trailing := bytes.TrimSpace(object[decoder.InputOffset():])
	if fields == nil || len(trailing) > 0 {
		return nil, errors.New("redacting an object: the input is not exactly one JSON object")
	}
	return fields, nil
}

// walker knows where an object keeps which kind of value, and replaces each with what its policy makes of it.
type walker struct{ policy }

func (w walker) object(fields map[string]any) {
	delete(fields, "managedFields")
	if isSecret(fields) {
		w.secretObject(fields)
	}

	for name, field := range fields {
		// A name beside a value is an environment variable, a header or a parameter.
		if key, hasName := fields["name"].(string); hasName && name == "value" {
			fields[name] = eachString(key, field, w.setting)
		} else {
			fields[name] = w.field(name, field)
		}
	}
}

// The fields whose keys are the user's own, by what their values are.
var (
	labelFields      = strings.Fields(`labels matchLabels selector nodeSelector ownerReferences image`)
	annotationFields = strings.Fields(`annotations serviceAnnotations ingressAnnotations`)
	settingFields    = strings.Fields(`env envVars sparkConf hadoopConf javaOptions metricsProperties volumeAttributes
		conf config configuration options parameters params properties settings`)
	fileFields = strings.Fields(`data stringData`)
)

func (w walker) field(name string, field any) any {
	switch {
	case slices.Contains(labelFields, name):
		return eachString(name, field, w.label)
	case slices.Contains(annotationFields, name):
		return eachString(name, field, w.annotation)
	case slices.Contains(settingFields, name) && !isListOfObjects(field): // Each of those has its own name and value.
		return eachString(name, field, w.setting)
	case slices.Contains(fileFields, name):
		return eachString(name, field, w.file)
	case name == "binaryData": // It cannot be searched.
		return eachString(name, field, w.secretEntry)
	case name == "command":
		return w.words(field, w.command)
	case name == "args", name == "arguments", name == "driverArgs":
		return w.words(field, w.arguments)
	}
	return w.value(name, field)
}

func (w walker) label(key, value string) string {
	w.name(key)
	return w.name(value)
}

// leaf redacts one string of an object, given the keys that lead to it with dots between them.
func (w walker) leaf(path, value string) string {
	name, rest, isNested := strings.Cut(path, ".")
	hasOwnKeys := slices.Contains(slices.Concat(labelFields, annotationFields, settingFields, fileFields), name)

	switch {
	case !isNested:
		return w.field(name, value).(string)
	case hasOwnKeys, name == "binaryData":
		entry := map[string]any{rest: value}
		w.field(name, entry)
		return entry[rest].(string)
	}
	return w.leaf(rest, value)
}

func isListOfObjects(field any) bool {
	items, _ := field.([]any)
	return slices.ContainsFunc(items, func(item any) bool {
		_, isObject := item.(map[string]any)
		return isObject
	})
}

// namingFields hold names and states, in an object of any kind.
var namingFields = strings.Fields(`apiVersion kind name generateName namespace uid nodeName podName serviceAccount
	serviceAccountName secretName claimName mountPath phase reason state type`)

func (w walker) value(name string, field any) any {
	switch field := field.(type) {
	case map[string]any:
		w.object(field)
	case []any:
		for i, item := range field {
			field[i] = w.value(name, item)
		}
	case string:
		switch {
		case holdsCredential(name):
			return w.secret(field)
		case slices.Contains(namingFields, name) && !strings.ContainsAny(field, " \n=:"):
			return w.name(Text(field))
		}
		return w.text(field)
	}
	return field
}

// words walks a command line. One that is not a list of strings has no flags to go by.
func (w walker) words(field any, redact func([]string) []string) any {
	items, isList := field.([]any)

	var args []string
	for _, item := range items {
		if arg, isText := item.(string); isText {
			args = append(args, arg)
		}
	}

	if !isList || len(args) == 0 || len(args) < len(items) {
		return eachString("", field, w.setting)
	}
	return redact(args)
}

func isSecret(fields map[string]any) bool {
	if kind, _ := fields["kind"].(string); kind != "" {
		return kind == "Secret"
	}
	return fields["stringData"] != nil || (fields["type"] != nil && fields["data"] != nil)
}

func (w walker) secretObject(fields map[string]any) {
	eachString("data", fields["data"], w.secretEntry)
	eachString("stringData", fields["stringData"], w.secretEntry)

	metadata, _ := fields["metadata"].(map[string]any)
	if annotations, _ := metadata["annotations"].(map[string]any); annotations[lastApplied] != nil {
		annotations[lastApplied] = Mask
	}
}

func (w walker) secretEntry(_, value string) string { return w.secret(value) }

// eachString replaces every string within a field, however deep, and gives redact the key that is nearest to it.
func eachString(key string, field any, redact func(key, value string) string) any {
	switch field := field.(type) {
	case map[string]any:
		for key, entry := range field {
			field[key] = eachString(key, entry, redact)
		}
	case []any:
		for i, item := range field {
			field[i] = eachString(key, item, redact)
		}
	case string:
		return redact(key, field)
	}
	return field
}

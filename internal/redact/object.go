package redact

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// JSON redacts one Kubernetes object, or a list of them, and drops its managedFields. The result still decodes into
// its Go type. Names, labels, owners, states and references to Secrets are kept; messages pass through Text.
//
// A Secret is known by its kind or, since typed clients leave the kind out, by having both a type and data.
func JSON(object []byte) ([]byte, error) {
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

	walkObject(fields)

	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(fields); err != nil {
		return nil, fmt.Errorf("redacting an object: %w", err)
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), nil
}

func walkObject(fields map[string]any) {
	delete(fields, "managedFields")
	if isSecret(fields) {
		hideSecret(fields)
	}

	// A name beside a value is an environment variable, a header or a parameter.
	name, hasName := fields["name"].(string)
	value, hasValue := fields["value"].(string)
	if hasName && hasValue {
		fields["value"] = setting(name, value)
	}

	for name, field := range fields {
		switch name {
		case "labels", "matchLabels", "selector", "nodeSelector", "ownerReferences", "image":
			// Objects are told apart and tied together by these, so they stay.
		case "annotations", "serviceAnnotations", "ingressAnnotations":
			eachString(field, annotation)
		case "sparkConf", "hadoopConf", "envVars":
			eachString(field, setting)
		case "data", "stringData":
			eachString(field, fileContent)
		case "binaryData": // cannot be searched
			eachString(field, hideAll)
		case "args", "command", "arguments", "driverArgs":
			fields[name] = walkArgs(field)
		default:
			fields[name] = walk(name, field)
		}
	}
}

func walk(name string, field any) any {
	switch field := field.(type) {
	case map[string]any:
		walkObject(field)
	case []any:
		for i, item := range field {
			field[i] = walk(name, item)
		}
	case string:
		if holdsCredential(name) {
			return mask(field)
		}
		return Text(field)
	}
	return field
}

func walkArgs(field any) any {
	items, isList := field.([]any)
	if !isList {
		return walk("", field)
	}

	args := make([]string, len(items))
	for i, item := range items {
		arg, isText := item.(string)
		if !isText {
			return walk("", field)
		}
		args[i] = arg
	}
	return Args(args)
}

func isSecret(fields map[string]any) bool {
	if kind, _ := fields["kind"].(string); kind != "" {
		return kind == "Secret"
	}
	return fields["stringData"] != nil || (fields["type"] != nil && fields["data"] != nil)
}

func hideSecret(fields map[string]any) {
	eachString(fields["data"], hideAll)
	eachString(fields["stringData"], hideAll)

	metadata, _ := fields["metadata"].(map[string]any)
	if annotations, _ := metadata["annotations"].(map[string]any); annotations[lastApplied] != nil {
		annotations[lastApplied] = Mask
	}
}

func eachString(field any, redact func(key, value string) string) {
	entries, ok := field.(map[string]any)
	if !ok {
		walk("", field)
		return
	}

	for key, entry := range entries {
		if value, ok := entry.(string); ok {
			entries[key] = redact(key, value)
		} else {
			entries[key] = walk(key, entry)
		}
	}
}

func hideAll(_, value string) string { return mask(value) }

func fileContent(name, content string) string {
	if sensitive(name) {
		return mask(content)
	}
	return Text(content)
}

// annotation redacts a value that is a JSON object as one, where that cannot let a secret through.
func annotation(key, value string) string {
	isObject := strings.HasPrefix(value, "{")
	isSafeAsObject := key == lastApplied || !sensitive(key) && !sensitive(value)

	if isObject && isSafeAsObject {
		if object, err := JSON([]byte(value)); err == nil {
			return string(object)
		}
	}
	return setting(key, value)
}

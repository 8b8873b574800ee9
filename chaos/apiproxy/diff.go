package apiproxy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/verify/history"
)

// maxValue is the longest text that a history gives as a field's value. It is that of a label.
const maxValue = 63

// bookkeeping is what the API server changes by itself.
var bookkeeping = []string{"metadata.resourceVersion", "metadata.generation", "metadata.managedFields"}

// fields holds an object's leaves by their paths. A list is one leaf.
type fields map[string]any

// version is an object at one moment. The secrets are gone from shown, and not from stored.
type version struct{ stored, shown fields }

// readVersion reads a reply of the API server, in JSON or protobuf. It returns nil if it cannot.
func readVersion(body []byte) *version {
	if bytes.HasPrefix(body, []byte(protobufMagic)) {
		object, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
		if err != nil {
			return nil
		}
		body, _ = json.Marshal(object) // Every type in the scheme has a JSON form.
	}

	redacted, err := redact.JSON(body)
	if err != nil {
		return nil
	}
	return &version{stored: fieldsOf(body), shown: fieldsOf(redacted)}
}

func fieldsOf(validJSON []byte) fields {
	var object map[string]any
	_ = utiljson.Unmarshal(validJSON, &object)

	f := fields{}
	f.add("", object)
	return f
}

func (f fields) add(prefix string, object map[string]any) {
	for key, value := range object {
		path := prefix + key
		inner, isObject := value.(map[string]any)

		switch {
		case slices.Contains(bookkeeping, path):
		case isObject:
			f.add(path+".", inner)
		default:
			f[path] = value
		}
	}
}

// text gives a field's value as a history holds it.
func (f fields) text(path string) string {
	switch value := f[path].(type) {
	case nil:
		return ""
	case []any:
		return history.Elided
	default:
		if text := fmt.Sprint(value); len(text) <= maxValue {
			return text
		}
		return history.Elided
	}
}

// diff returns the change from one version to the next, or nil if either is unknown.
func diff(before, after *version) *history.Change {
	if before == nil || after == nil {
		return nil
	}

	all := maps.Clone(before.stored)
	maps.Copy(all, after.stored)

	change := &history.Change{}
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if !reflect.DeepEqual(before.stored[path], after.stored[path]) {
			field := history.FieldChange{Path: path, From: before.shown.text(path), To: after.shown.text(path)}
			change.Fields = append(change.Fields, field)
		}
	}
	return change
}

package kube

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
)

// ReadManifests returns the objects of the given kinds in a YAML or JSON file, or in those of a directory. It is an
// error to find none.
func ReadManifests(path string, kinds ...string) ([]*unstructured.Unstructured, error) {
	var found []*unstructured.Unstructured
	for _, file := range manifestFiles(path) {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		objects, err := ParseManifests(data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w. A Helm template must go through 'helm template' first", file, err)
		}

		for _, object := range objects {
			if slices.Contains(kinds, object.GetKind()) {
				found = append(found, object)
			}
		}
	}

	if len(found) == 0 {
		return nil, fmt.Errorf("%s holds no object of the kind %v", path, kinds)
	}
	return found, nil
}

// manifestFiles returns the YAML and JSON files of a directory. Any other path stands for itself.
func manifestFiles(path string) []string {
	entries, err := os.ReadDir(path)
	if err != nil {
		return []string{path}
	}

	var files []string
	for _, entry := range entries {
		if slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(entry.Name())) {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	return files
}

// ParseManifests returns the objects in YAML or JSON documents, with lists unpacked.
func ParseManifests(data []byte) ([]*unstructured.Unstructured, error) {
	text, err := plain.Decode(data)
	if err != nil {
		return nil, err
	}

	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), 4096)
	for {
		object := &unstructured.Unstructured{}
		switch err := decoder.Decode(&object.Object); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, err
		case object.IsList():
			err := object.EachListItem(func(item runtime.Object) error {
				objects = append(objects, item.(*unstructured.Unstructured))
				return nil
			})
			if err != nil {
				return nil, err
			}
		case len(object.Object) > 0:
			objects = append(objects, object)
		}
	}
}

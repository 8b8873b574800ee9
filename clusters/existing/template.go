package existing

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	corev1 "k8s.io/api/core/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
)

func readTemplate(path string) (corev1.PodTemplateSpec, error) {
	if path == "" {
		return corev1.PodTemplateSpec{}, nil
	}

	data, err := os.ReadFile(path)
	if err != nil {
		return corev1.PodTemplateSpec{}, fmt.Errorf("--pod-template: %w", err)
	}
	template, err := parseTemplate(data)
	if err != nil {
		return template, fmt.Errorf("the pod template %s: %w", path, err)
	}
	return template, nil
}

// parseTemplate reads a Pod, a PodTemplate, or just metadata and a spec.
func parseTemplate(data []byte) (template corev1.PodTemplateSpec, err error) {
	document, err := onlyDocument(data)
	if err != nil {
		return template, err
	}

	var file struct {
		corev1.Pod `json:",inline"`
		Template   *corev1.PodTemplateSpec `json:"template"`
	}
	problems, err := strictjson.UnmarshalStrict(document, &file)
	if err != nil {
		problems = append(problems, err)
	}

	switch {
	case file.Kind != "" && file.Kind != "Pod" && file.Kind != "PodTemplate":
		return template, fmt.Errorf("it holds a %s: give a Pod or a PodTemplate", file.Kind)
	case len(problems) > 0:
		return template, fmt.Errorf("%w\n'kubectl explain pod.spec' lists the fields and their types", errors.Join(problems...))
	case file.Template != nil:
		template = *file.Template
	default:
		template = corev1.PodTemplateSpec{ObjectMeta: file.ObjectMeta, Spec: file.Spec}
	}

	if n := len(template.Spec.Containers); n > 1 {
		return template, fmt.Errorf("it has %d containers, and a second one would keep drivers from finishing: "+
			"keep one, and make a sidecar an init container with restartPolicy: Always", n)
	}
	return template, nil
}

// onlyDocument returns, as JSON, the one YAML document that is not empty.
func onlyDocument(data []byte) ([]byte, error) {
	text, err := plain.Decode(data)
	if err != nil {
		return nil, err
	}

	var documents [][]byte
	reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}

		document, err = yaml.YAMLToJSON(document)
		if err != nil {
			return nil, err
		}
		if string(document) != "null" {
			documents = append(documents, document)
		}
	}

	if len(documents) != 1 {
		return nil, fmt.Errorf("it has %d documents: give one Pod or PodTemplate", len(documents))
	}
	return documents[0], nil
}

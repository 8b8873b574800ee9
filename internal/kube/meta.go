package kube

import (
	"bytes"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"
)

// MetaOf reads the metadata of an object in JSON, YAML or protobuf. It is empty for anything else.
func MetaOf(body []byte) metav1.ObjectMeta {
	var partial metav1.PartialObjectMetadata

	if wire, isProtobuf := bytes.CutPrefix(body, []byte("k8s\x00")); isProtobuf {
		var envelope runtime.Unknown
		if envelope.Unmarshal(wire) == nil {
			_ = partial.Unmarshal(envelope.Raw)
		}
		return partial.ObjectMeta
	}

	// JSON is YAML too, but its own parser is much faster.
	if json.Unmarshal(body, &partial) != nil {
		_ = yaml.Unmarshal(body, &partial)
	}
	return partial.ObjectMeta
}

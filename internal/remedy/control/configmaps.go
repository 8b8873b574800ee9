package control

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// Names is a mirror that knows only which objects exist, and since when.
type Names = Mirror[*metav1.PartialObjectMetadata, struct{}]

// SubmittedConfigMaps mirrors the ConfigMaps that a submitter could have made, and reports each change to one.
func (c *Client) SubmittedConfigMaps(scope Scope, changed func(Key)) *Names {
	return &Names{
		Source: c.configMaps(scope),
		Shrink: func(object *metav1.PartialObjectMetadata) (struct{}, bool) {
			return struct{}{}, spark.MaybeSubmitted(object.Name)
		},
		Changed: func(entry *Entry[struct{}]) { changed(entry.Key) },
	}
}

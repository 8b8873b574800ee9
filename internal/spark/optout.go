package spark

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AnnotationIgnore on a pod, an application or a namespace keeps every remedy away from it, and from the pods in it. It
// counts as a label too.
const AnnotationIgnore = "sparkgap.dev/ignore"

// OptedOut reports whether annotations or labels hold AnnotationIgnore. Any value but "false" counts, so a typo
// protects.
func OptedOut(marks map[string]string) bool {
	value, ok := marks[AnnotationIgnore]
	return ok && !strings.EqualFold(value, "false")
}

// OptsOut reports whether an object has opted out, by an annotation or a label.
func OptsOut(object metav1.Object) bool {
	return OptedOut(object.GetAnnotations()) || OptedOut(object.GetLabels())
}

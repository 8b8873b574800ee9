package apiproxy

import (
	"fmt"
	"io"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/sparkgap/sparkgap/verify/history"
)

// adapt passes the body of a pod's creation through AdaptPod.
func (o Options) adapt(r *http.Request, request history.Request) error {
	createsPod := createsObject(request) && request.Group == "" && request.Resource == "pods"
	if o.AdaptPod == nil || !createsPod {
		return nil
	}

	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}

	var pod corev1.Pod
	if err := runtime.DecodeInto(scheme.Codecs.UniversalDeserializer(), body, &pod); err != nil {
		return fmt.Errorf("sparkgap cannot read this pod: %w", err)
	}

	if err := o.AdaptPod(&pod); err != nil {
		return fmt.Errorf("sparkgap cannot fit this pod to the cluster: %w", err)
	}

	return setJSONBody(r, &pod)
}

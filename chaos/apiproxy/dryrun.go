package apiproxy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/sparkgap/sparkgap/verify/history"
)

// isDryRun looks for the flag where the API server does. A deletion with a body has its options there, and its query
// goes unheeded. An eviction may have the flag in either place.
func isDryRun(r *http.Request, request history.Request, body []byte) bool {
	if isDeletion(request) && len(body) > 0 {
		var options metav1.DeleteOptions
		return decode(body, &options) == nil && len(options.DryRun) > 0
	}

	if request.Subresource == "eviction" {
		var eviction policyv1.Eviction
		if decode(body, &eviction) == nil && eviction.DeleteOptions != nil && len(eviction.DeleteOptions.DryRun) > 0 {
			return true
		}
	}

	return r.URL.Query().Has("dryRun")
}

// makeDryRun turns a write into a dry run. If it cannot, it says why and leaves the request as it was.
func makeDryRun(r *http.Request, request history.Request) error {
	if !request.IsWrite() || isTunnel(request) || isReview(request) {
		return fmt.Errorf("%s stores nothing, so there is no write to lose: match a request that does", request)
	}

	if isDeletion(request) && r.ContentLength > 0 {
		return makeDeletionDryRun(r)
	}

	query := r.URL.Query()
	query.Set("dryRun", metav1.DryRunAll)
	r.URL.RawQuery = query.Encode()
	return nil
}

func makeDeletionDryRun(r *http.Request) error {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	setBody(r, body)

	var options metav1.DeleteOptions
	if err := decode(body, &options); err != nil {
		return fmt.Errorf("the options of the deletion cannot be read: %w", err)
	}
	options.DryRun = []string{metav1.DryRunAll}

	return setJSONBody(r, &options)
}

func isDeletion(request history.Request) bool {
	return request.Verb == "delete" || request.Verb == "deletecollection"
}

// protobufMagic starts an object in Kubernetes' protobuf encoding.
const protobufMagic = "k8s\x00"

// decode reads JSON, YAML or protobuf. Unlike a scheme's decoder it does not look at the kind, which a deletion's
// options may give in any group, or leave out.
func decode(body []byte, into interface{ Unmarshal([]byte) error }) error {
	wire, isProtobuf := bytes.CutPrefix(body, []byte(protobufMagic))
	if !isProtobuf {
		return yaml.Unmarshal(body, into)
	}

	var envelope runtime.Unknown
	if err := envelope.Unmarshal(wire); err != nil {
		return err
	}
	return into.Unmarshal(envelope.Raw)
}

// setJSONBody replaces the body of a request, whatever its encoding was.
func setJSONBody(r *http.Request, object runtime.Object) error {
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}

	setBody(r, body)
	r.Header.Set("Content-Type", runtime.ContentTypeJSON)
	return nil
}

package apiproxy

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/verify/history"
)

// maxBody is well above the 3 MiB that the API server takes.
const maxBody = 16 << 20

var requestInfo = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

// describe reads a request as the API server does. It takes in the whole body, since the server notices that a held
// request's sender has gone only after that.
func describe(r *http.Request) (history.Request, error) {
	info, err := requestInfo.NewRequestInfo(r)
	if err != nil {
		return history.Request{}, err
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxBody))
	if err != nil {
		return history.Request{}, fmt.Errorf("reading the request: %w", err)
	}
	setBody(r, body)
	if !info.IsResourceRequest {
		return history.Request{Verb: info.Verb, Path: info.Path}, nil
	}
	described := history.Request{
		Verb: info.Verb, Group: info.APIGroup, Resource: info.Resource, Subresource: info.Subresource,
		Namespace: info.Namespace, Name: info.Name, DryRun: r.URL.Query().Has("dryRun"),
	}
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/apply-patch") {
		described.Verb = "apply"
	}
	if described.Verb == "create" && described.Name == "" {
		described.Name = createdName(body)
	}
	return described, nil
}

// isStream reports whether the request asks for a reply without an end: a watch, a followed log, a shell or a tunnel.
func isStream(r *http.Request, request history.Request) bool {
	followsLog := request.Subresource == "log" && r.URL.Query().Get("follow") == "true"
	return request.Verb == "watch" || followsLog || r.Header.Get("Upgrade") != ""
}

// createdName returns the name in a JSON, YAML or protobuf body. A generated name is its prefix and a star.
func createdName(body []byte) string {
	object := kube.MetaOf(body)
	if object.Name == "" && object.GenerateName != "" {
		return object.GenerateName + "*"
	}
	return object.Name
}

func setBody(r *http.Request, body []byte) {
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
}

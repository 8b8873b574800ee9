package apiproxy

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"

	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/verify/history"
)

// maxBody is well above the 3 MiB that the API server takes.
const maxBody = 16 << 20

var requestInfo = apirequest.RequestInfoFactory{
	APIPrefixes:          sets.NewString("api", "apis"),
	GrouplessAPIPrefixes: sets.NewString("api"),
}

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

	request := history.Request{
		Verb:        info.Verb,
		Group:       info.APIGroup,
		Resource:    info.Resource,
		Subresource: info.Subresource,
		Namespace:   info.Namespace,
		Name:        info.Name,
	}
	request.DryRun = isDryRun(r, request, body)

	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/apply-patch") {
		request.Verb = "apply"
	}
	if request.Verb == "create" && request.Name == "" {
		request.Name = createdName(body)
	}
	return request, nil
}

// createdName returns the name in a JSON, YAML or protobuf body. A generated name is its prefix and a star.
func createdName(body []byte) string {
	object := kube.MetaOf(body)
	if object.Name == "" && object.GenerateName != "" {
		return object.GenerateName + "*"
	}
	return object.Name
}

// isStream reports whether the request asks for a reply without an end: a watch, a followed log, a shell or a tunnel.
func isStream(r *http.Request, request history.Request) bool {
	followsLog := request.Subresource == "log" && r.URL.Query().Get("follow") == "true"
	return request.Verb == "watch" || followsLog || r.Header.Get("Upgrade") != ""
}

// isTunnel reports whether the request reaches through the API server, into a container or to another server.
func isTunnel(request history.Request) bool {
	tunnels := []string{"exec", "attach", "portforward", "proxy"}
	return slices.Contains(tunnels, request.Subresource) || slices.Contains(tunnels, request.Verb)
}

// isReview reports whether the request asks about a token or a right. Reviews are posted, and store nothing.
func isReview(request history.Request) bool {
	return request.Group == "authorization.k8s.io" || request.Group == "authentication.k8s.io"
}

func setBody(r *http.Request, body []byte) {
	r.Body = io.NopCloser(bytes.NewReader(body))
	r.ContentLength = int64(len(body))
	r.TransferEncoding = nil
}

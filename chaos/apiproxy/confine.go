package apiproxy

import (
	"fmt"
	"net/http"
	"path"
	"strings"

	"github.com/sparkgap/sparkgap/verify/history"
)

// confine refuses a request that could change something outside the actor's namespace, and narrows one that would
// read from all namespaces.
func (o Options) confine(r *http.Request, request *history.Request) error {
	if o.Namespace == "" {
		return nil
	}

	if clean := path.Clean(r.URL.Path); clean != r.URL.Path && clean+"/" != r.URL.Path {
		return fmt.Errorf("sparkgap passes on only plain paths, and %q is not one", r.URL.Path)
	}

	if mayChange(r, *request) {
		return o.checkWrite(*request)
	}

	if o.readsAllNamespaces(*request) {
		groupVersion := path.Dir(path.Clean(r.URL.Path))
		r.URL.Path = path.Join(groupVersion, "namespaces", o.Namespace, request.Resource)
		r.URL.RawPath = ""
		request.Namespace = o.Namespace
	}
	return nil
}

func (o Options) checkWrite(request history.Request) error {
	if isClusterScoped(request) {
		if o.ProtectCluster {
			return fmt.Errorf("sparkgap refuses %s: on this cluster actors may write only in the namespace %s",
				request, o.Namespace)
		}
		return nil
	}

	if request.Namespace != o.Namespace {
		return fmt.Errorf("sparkgap refuses %s in the namespace %s: this actor may write only in %s, "+
			"which {{namespace}} stands for", request, request.Namespace, o.Namespace)
	}
	return nil
}

// readsAllNamespaces reports whether the request lists or watches a namespaced resource without naming a namespace.
func (o Options) readsAllNamespaces(request history.Request) bool {
	readsCollection := request.Verb == "list" || request.Verb == "watch"
	if !readsCollection || !isClusterScoped(request) {
		return false
	}
	return o.Namespaced != nil && o.Namespaced(request.Group, request.Resource)
}

// isClusterScoped is true of a namespace itself too, though its path looks otherwise.
func isClusterScoped(request history.Request) bool {
	return request.Namespace == "" || request.Resource == "namespaces"
}

// mayChange is wider than IsWrite: a GET can open a shell or a tunnel, and a dry run's flag may go unheeded.
func mayChange(r *http.Request, request history.Request) bool {
	if isReview(request) {
		return false
	}

	reads := strings.EqualFold(r.Method, http.MethodGet) || strings.EqualFold(r.Method, http.MethodHead)
	return !reads || isTunnel(request)
}

package fakesubmit

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// maxDoublings is how often the delay between two attempts doubles.
const maxDoublings = 5

// apiResource is a namespaced resource of the API server.
type apiResource struct{ root, plural string }

var (
	pods            = apiResource{"/api/v1", "pods"}
	services        = apiResource{"/api/v1", "services"}
	configMaps      = apiResource{"/api/v1", "configmaps"}
	secrets         = apiResource{"/api/v1", "secrets"}
	claims          = apiResource{"/api/v1", "persistentvolumeclaims"}
	networkPolicies = apiResource{"/apis/networking.k8s.io/v1", "networkpolicies"}
)

// client sends requests as Spark's fabric8 client does. It is plain HTTP because client-go's typed clients have their
// own rules for retries, rate limits and encodings, and those rules are what is being modelled.
type client struct {
	http              *http.Client
	server, namespace string
	retries           int
	backoff           time.Duration // before the first retry; it doubles
	timeout           time.Duration // for one attempt; zero is none
}

type request struct {
	method   string
	resource apiResource
	name     string
	query    url.Values
	body     any // sent as JSON
}

// get decodes the object into out, unless that is nil.
func (c *client) get(ctx context.Context, resource apiResource, name string, out metav1.Object) error {
	return c.call(ctx, request{method: http.MethodGet, resource: resource, name: name}, out)
}

// create decodes the stored object into out, unless that is nil.
func (c *client) create(ctx context.Context, resource apiResource, object, out metav1.Object) error {
	return c.call(ctx, request{method: http.MethodPost, resource: resource, body: object}, out)
}

func (c *client) apply(ctx context.Context, resource apiResource, object metav1.Object) error {
	req := request{
		method:   http.MethodPatch,
		resource: resource,
		name:     object.GetName(),
		query:    url.Values{"fieldManager": {"fabric8"}, "force": {"true"}},
		body:     object,
	}
	return c.call(ctx, req, nil)
}

// operation is one of a JSON patch.
type operation struct {
	Op   string `json:"op"`
	Path string `json:"path"`
}

func (c *client) patch(ctx context.Context, resource apiResource, name string, operations ...operation) error {
	return c.call(ctx, request{method: http.MethodPatch, resource: resource, name: name, body: operations}, nil)
}

func (c *client) createOrReplace(ctx context.Context, resource apiResource, object metav1.Object) error {
	err := c.create(ctx, resource, object, nil)
	if statusCode(err) != http.StatusConflict {
		return err
	}

	var existing metav1.PartialObjectMetadata
	if err := c.get(ctx, resource, object.GetName(), &existing); err != nil {
		return err
	}

	object.SetResourceVersion(existing.ResourceVersion)
	defer object.SetResourceVersion("")
	return c.call(ctx, request{method: http.MethodPut, resource: resource, name: object.GetName(), body: object}, nil)
}

// delete succeeds if the object is already gone.
func (c *client) delete(ctx context.Context, resource apiResource, name string) error {
	options := metav1.DeleteOptions{
		TypeMeta:          typeMeta("DeleteOptions"),
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	}

	err := c.call(ctx, request{method: http.MethodDelete, resource: resource, name: name, body: options}, nil)
	if statusCode(err) == http.StatusNotFound {
		return nil
	}
	return err
}

// watch returns the stream of one object's events.
func (c *client) watch(ctx context.Context, resource apiResource, name string) (io.ReadCloser, error) {
	query := url.Values{"fieldSelector": {"metadata.name=" + name}, "allowWatchBookmarks": {"true"}, "watch": {"true"}}

	var stream io.ReadCloser
	err := c.retry(ctx, func() (err error) {
		stream, err = c.open(ctx, request{method: http.MethodGet, resource: resource, query: query})
		return err
	})
	return stream, err
}

// call sends a request, with retries, and decodes the reply into out unless that is nil.
func (c *client) call(ctx context.Context, req request, out metav1.Object) error {
	return c.retry(ctx, func() error {
		reply, err := c.attempt(ctx, req)
		if err != nil || out == nil {
			return err
		}
		return json.Unmarshal(reply, out)
	})
}

// retry repeats an attempt that got no reply, a 429 or a 5xx, whatever its verb: so a create whose reply was lost is
// sent again, and fails with 409. Like fabric8, it does not wait as long as a Retry-After asks.
func (c *client) retry(ctx context.Context, attempt func() error) error {
	for retries := 0; ; retries++ {
		err := attempt()
		if err == nil || retries == c.retries || !isRetriable(err) {
			return err
		}

		backoff := c.backoff << min(retries, maxDoublings)
		if err := pause(ctx, backoff); err != nil {
			return err
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// attempt sends a request once, and reads the whole reply within the timeout.
func (c *client) attempt(ctx context.Context, req request) ([]byte, error) {
	if c.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.timeout)
		defer cancel()
	}

	body, err := c.open(ctx, req)
	if err != nil {
		return nil, err
	}
	defer body.Close()

	return io.ReadAll(body)
}

// open sends a request once, and returns the body of a successful reply.
func (c *client) open(ctx context.Context, req request) (io.ReadCloser, error) {
	out, err := c.newHTTPRequest(ctx, req)
	if err != nil {
		return nil, err
	}

	reply, err := c.http.Do(out)
	if err != nil {
		return nil, err
	}

	if reply.StatusCode/100 != 2 {
		defer reply.Body.Close()
		return nil, readRefusal(out, reply)
	}
	return reply.Body, nil
}

func (c *client) newHTTPRequest(ctx context.Context, req request) (*http.Request, error) {
	var payload []byte
	if req.body != nil {
		var err error
		payload, err = json.Marshal(req.body)
		if err != nil {
			return nil, err
		}
	}

	out, err := http.NewRequestWithContext(ctx, req.method, c.urlOf(req), bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}

	out.Header.Set("Accept", "application/json")
	switch _, isJSONPatch := req.body.([]operation); {
	case isJSONPatch:
		out.Header.Set("Content-Type", "application/json-patch+json")
	case req.method == http.MethodPatch:
		out.Header.Set("Content-Type", "application/apply-patch+yaml")
	case payload != nil:
		out.Header.Set("Content-Type", "application/json")
	}
	return out, nil
}

func (c *client) urlOf(req request) string {
	target := c.server + req.resource.root + "/namespaces/" + url.PathEscape(c.namespace) + "/" + req.resource.plural
	if req.name != "" {
		target += "/" + url.PathEscape(req.name)
	}
	if req.query != nil {
		target += "?" + req.query.Encode()
	}
	return target
}

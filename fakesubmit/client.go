package fakesubmit

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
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
	method, resource, name string
	query                  url.Values
	body                   any // sent as JSON
}

func (c *client) apply(ctx context.Context, resource string, object metav1.Object) error {
	query := url.Values{"fieldManager": {"fabric8"}, "force": {"true"}}
	return c.call(ctx, request{http.MethodPatch, resource, object.GetName(), query, object}, nil)
}

func (c *client) createOrReplace(ctx context.Context, resource string, object metav1.Object) error {
	err := c.call(ctx, request{method: http.MethodPost, resource: resource, body: object}, nil)
	if statusCode(err) != http.StatusConflict {
		return err
	}
	var existing metav1.PartialObjectMetadata
	if err := c.call(ctx, request{method: http.MethodGet, resource: resource, name: object.GetName()}, &existing); err != nil {
		return err
	}
	object.SetResourceVersion(existing.ResourceVersion)
	defer object.SetResourceVersion("")
	return c.call(ctx, request{method: http.MethodPut, resource: resource, name: object.GetName(), body: object}, nil)
}

// delete succeeds if the object is already gone.
func (c *client) delete(ctx context.Context, resource, name string) error {
	options := metav1.DeleteOptions{TypeMeta: typeMeta("DeleteOptions"), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	err := c.call(ctx, request{method: http.MethodDelete, resource: resource, name: name, body: options}, nil)
	if statusCode(err) == http.StatusNotFound {
		return nil
	}
	return err
}

// call sends a request, with retries, and decodes the reply into out unless that is nil.
func (c *client) call(ctx context.Context, req request, out any) error {
	return c.retry(ctx, func() error {
		ctx := ctx
		if c.timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, c.timeout)
			defer cancel()
		}
		body, err := c.open(ctx, req)
		if err != nil {
			return err
		}
		defer body.Close()
		reply, err := io.ReadAll(body)
		if err != nil || out == nil {
			return err
		}
		return json.Unmarshal(reply, out)
	})
}

// retry repeats an attempt that got no reply, a 429 or a 5xx, whatever its verb: so a create whose reply was lost is
// sent again, and fails with 409.
func (c *client) retry(ctx context.Context, attempt func() error) error {
	for retries := 0; ; retries++ {
		err := attempt()
		code := statusCode(err)
		if err == nil || retries == c.retries || code != 0 && code != http.StatusTooManyRequests && code < 500 {
			return err
		}
		if err := pause(ctx, c.backoff<<min(retries, 5)); err != nil {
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

// open makes one attempt, and returns the body of a successful reply.
func (c *client) open(ctx context.Context, req request) (io.ReadCloser, error) {
	target := c.server + "/api/v1/namespaces/" + url.PathEscape(c.namespace) + "/" + req.resource
	if req.name != "" {
		target += "/" + url.PathEscape(req.name)
	}
	if req.query != nil {
		target += "?" + req.query.Encode()
	}
	var payload []byte
	if req.body != nil {
		var err error
		if payload, err = json.Marshal(req.body); err != nil {
			return nil, err
		}
	}
	out, err := http.NewRequestWithContext(ctx, req.method, target, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	out.Header.Set("Accept", "application/json")
	switch {
	case req.method == http.MethodPatch:
		out.Header.Set("Content-Type", "application/apply-patch+yaml")
	case payload != nil:
		out.Header.Set("Content-Type", "application/json")
	}
	reply, err := c.http.Do(out)
	if err != nil {
		return nil, err
	}
	if reply.StatusCode/100 == 2 {
		return reply.Body, nil
	}
	defer reply.Body.Close()
	refused := &refusal{method: req.method, url: target}
	text, _ := io.ReadAll(io.LimitReader(reply.Body, 1<<16)) // the code alone is still an answer
	if json.Unmarshal(text, &refused.status) != nil {
		refused.status.Message = strings.TrimSpace(string(text))
	}
	refused.status.Code = int32(reply.StatusCode)
	return nil, refused
}

// refusal is a reply other than success.
type refusal struct {
	method, url string
	status      metav1.Status
}

// Error has fabric8's wording, which operators parse: Kubeflow's looks for "code=409".
func (r *refusal) Error() string {
	null := func(value string) string { return cmp.Or(value, "null") }
	details := "null"
	if d := r.status.Details; d != nil {
		var causes []string
		for _, cause := range d.Causes {
			causes = append(causes, fmt.Sprintf("StatusCause(field=%s, message=%s, reason=%s, additionalProperties={})",
				null(cause.Field), null(cause.Message), null(string(cause.Type))))
		}
		details = fmt.Sprintf("StatusDetails(causes=[%s], group=%s, kind=%s, name=%s, retryAfterSeconds=null, uid=%s, additionalProperties={})",
			strings.Join(causes, ", "), null(d.Group), null(d.Kind), null(d.Name), null(string(d.UID)))
	}
	return plain.Line(fmt.Sprintf("Failure executing: %s at: %s. Message: %s. Received status: Status(apiVersion=v1, code=%d, details=%s, "+
		"kind=Status, message=%[3]s, metadata=ListMeta(_continue=null, remainingItemCount=null, resourceVersion=null, selfLink=null, "+
		"additionalProperties={}), reason=%[6]s, status=%s, additionalProperties={}).",
		r.method, r.url, null(r.status.Message), r.status.Code, details, null(string(r.status.Reason)), null(r.status.Status)))
}

// statusCode is the HTTP status that err reports, or 0 if it reports none.
func statusCode(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return int(r.status.Code)
	}
	return 0
}

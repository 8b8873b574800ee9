package fakesubmit

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
)

// maxRefusalSize is how much is read of a reply other than success.
const maxRefusalSize = 64 << 10

// refusal is a reply other than success.
type refusal struct {
	method, url string
	status      metav1.Status
}

func readRefusal(sent *http.Request, reply *http.Response) *refusal {
	r := &refusal{method: sent.Method, url: sent.URL.String()}

	text, _ := io.ReadAll(io.LimitReader(reply.Body, maxRefusalSize)) // The code alone is still an answer.
	if json.Unmarshal(text, &r.status) != nil {
		r.status.Message = strings.TrimSpace(string(text))
	}
	r.status.Code = int32(reply.StatusCode)

	return r
}

// Error has fabric8's wording, which operators parse: one looks for "code=409".
func (r *refusal) Error() string {
	return plain.Line(fmt.Sprintf("Failure executing: %s at: %s. Message: %s. Received status: %s.",
		r.method, r.url, orNull(r.status.Message), javaStatus(r.status)))
}

// javaStatus is what the toString of fabric8's Status returns.
func javaStatus(s metav1.Status) string {
	const metadata = "ListMeta(_continue=null, remainingItemCount=null, resourceVersion=null, selfLink=null, " +
		"additionalProperties={})"

	return fmt.Sprintf("Status(apiVersion=v1, code=%d, details=%s, kind=Status, message=%s, metadata=%s, reason=%s, "+
		"status=%s, additionalProperties={})",
		s.Code, javaDetails(s.Details), orNull(s.Message), metadata, orNull(s.Reason), orNull(s.Status))
}

func javaDetails(d *metav1.StatusDetails) string {
	if d == nil {
		return "null"
	}

	var causes []string
	for _, cause := range d.Causes {
		causes = append(causes, fmt.Sprintf("StatusCause(field=%s, message=%s, reason=%s, additionalProperties={})",
			orNull(cause.Field), orNull(cause.Message), orNull(cause.Type)))
	}

	retryAfterSeconds := "null"
	if d.RetryAfterSeconds > 0 {
		retryAfterSeconds = fmt.Sprint(d.RetryAfterSeconds)
	}

	return fmt.Sprintf("StatusDetails(causes=[%s], group=%s, kind=%s, name=%s, retryAfterSeconds=%s, uid=%s, "+
		"additionalProperties={})",
		strings.Join(causes, ", "), orNull(d.Group), orNull(d.Kind), orNull(d.Name), retryAfterSeconds, orNull(d.UID))
}

func orNull[S ~string](value S) string { return cmp.Or(string(value), "null") }

// statusCode is the HTTP status that err reports, or 0 if it reports none.
func statusCode(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return int(r.status.Code)
	}
	return 0
}

// isRetriable reports whether the attempt got no reply, a 429 or a 5xx.
func isRetriable(err error) bool {
	code := statusCode(err)
	return code == 0 || code == http.StatusTooManyRequests || code >= http.StatusInternalServerError
}

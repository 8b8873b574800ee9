package fakesubmit

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

// overloaded answers every request with a 429, and notes when each came.
type overloaded struct {
	start    time.Time
	attempts []time.Duration
}

func (o *overloaded) RoundTrip(*http.Request) (*http.Response, error) {
	o.attempts = append(o.attempts, time.Since(o.start))

	reply := httptest.NewRecorder()
	reply.Header().Set("Retry-After", "1")
	reply.WriteHeader(http.StatusTooManyRequests)
	_, _ = reply.WriteString(`{"details": {"retryAfterSeconds": 1}}`)
	return reply.Result(), nil
}

func TestTheBackoffDoublesWhateverRetryAfterSays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const ms = time.Millisecond
		g := NewWithT(t)
		server := &overloaded{start: time.Now()}
		c := &client{
			http:    &http.Client{Transport: server},
			server:  "http://127.0.0.1:1",
			retries: 3,
			backoff: 100 * ms,
		}

		err := c.get(t.Context(), pods, "p", nil)

		g.Expect(err).To(MatchError(MatchRegexp("code=429.*retryAfterSeconds=1,")))
		g.Expect(server.attempts).To(Equal([]time.Duration{0, 100 * ms, 300 * ms, 700 * ms}))
	})
}

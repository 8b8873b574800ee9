package control

import (
	"net/http"
	"sync"
	"time"
)

// sight notices blind spells: times in which a client was asking the API server and got no answer to anything. Whatever
// kept the client out may have kept a submitter out too. The time before a client's first answer is one such spell.
type sight struct {
	mu sync.Mutex
	// shortest is the least that counts as a spell.
	shortest time.Duration

	underWay int
	asked    time.Time // the last request
	waiting  time.Time // since when an answer has been awaited; zero if none is
	regained time.Time // the end of the last spell
}

func (s *sight) ask(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()

	s.underWay++
	s.asked = now
	if s.waiting.IsZero() {
		s.waiting = now
	}
}

// fail ends a request, and not the wait for an answer.
func (s *sight) fail() {
	s.mu.Lock()
	defer s.mu.Unlock()

	s.underWay--
}

func (s *sight) answer(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()

	if s.regained.IsZero() || now.Sub(s.waiting) >= s.shortest {
		s.regained = now
	}

	s.underWay--
	s.waiting = time.Time{}
	if s.underWay > 0 {
		s.waiting = now
	}
}

// IgnoreSpellsBelow sets the shortest time without an answer that counts as a blind spell. Call it before any request.
func (c *Client) IgnoreSpellsBelow(shortest time.Duration) { c.sight.shortest = shortest }

// SeeingSince returns when the client's last blind spell ended.
func (c *Client) SeeingSince() time.Time {
	c.sight.mu.Lock()
	defer c.sight.mu.Unlock()

	return c.sight.regained
}

// LastAsked returns when the client last sent a request. It can notice a blind spell only by asking: a watch that is cut
// off looks like one with nothing to say.
func (c *Client) LastAsked() time.Time {
	c.sight.mu.Lock()
	defer c.sight.mu.Unlock()

	return c.sight.asked
}

// sightReader shows a sight how each request went.
type sightReader struct {
	next  http.RoundTripper
	sight *sight
}

func (r sightReader) RoundTrip(request *http.Request) (*http.Response, error) {
	r.sight.ask(time.Now())

	response, err := r.next.RoundTrip(request)
	if err != nil || isRefusal(response.StatusCode) {
		r.sight.fail()
	} else {
		r.sight.answer(time.Now())
	}
	return response, err
}

// WrappedRoundTripper lets client-go reach the transport underneath.
func (r sightReader) WrappedRoundTripper() http.RoundTripper { return r.next }

// isRefusal reports whether a status says that the API server is not serving, or serves nobody that it cannot identify.
func isRefusal(code int) bool {
	return code >= http.StatusInternalServerError || code == http.StatusTooManyRequests || code == http.StatusUnauthorized
}

package control

import (
	"net/http"
	"sync/atomic"
	"time"
)

// arrival is how an object reached a mirror.
type arrival int

const (
	listed arrival = iota
	watched
)

// serverClock notices when this machine's clock is ahead of the API server's, which would make every object look
// older than it is. Date headers have whole seconds, so a lead of under a second can go unnoticed.
type serverClock struct {
	lead atomic.Int64
}

func (c *serverClock) observe(sent, received, date time.Time) {
	var lead time.Duration
	if sent.After(date.Add(time.Second)) {
		lead = received.Sub(date)
	}
	c.lead.Store(int64(lead))
}

// born returns a local time that is not before the creation of an object that was first seen now. For one that
// arrives on a watch, now is both safe and exact, and the timestamp is used only if the watch was clearly late.
func (c *serverClock) born(created, now time.Time, how arrival) time.Time {
	latest := created.Add(time.Second + time.Duration(c.lead.Load()))
	if how == watched {
		latest = latest.Add(time.Second)
	}

	if latest.Before(now) {
		return latest
	}
	return now
}

// clockReader shows a serverClock the Date header of each response.
type clockReader struct {
	next  http.RoundTripper
	clock *serverClock
}

func (r clockReader) RoundTrip(request *http.Request) (*http.Response, error) {
	sent := time.Now()
	response, err := r.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}

	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		r.clock.observe(sent, time.Now(), date)
	}
	return response, nil
}

// WrappedRoundTripper lets client-go reach the transport underneath.
func (r clockReader) WrappedRoundTripper() http.RoundTripper { return r.next }

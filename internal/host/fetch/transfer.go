package fetch

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// timing says how downloads wait.
type timing struct {
	// stall is the silence after which a transfer is given up, and pause the wait before the next attempt.
	stall, pause time.Duration
	// report is the time between two reports of progress.
	report time.Duration
}

var defaultTiming = timing{stall: time.Minute, pause: 2 * time.Second, report: 5 * time.Second}

// transient is a failure that another attempt may not have.
type transient struct{ error }

func (t transient) Unwrap() error { return t.error }

// get copies what is at an address, and reports its progress.
func (c *Cache) get(ctx context.Context, address string, to io.Writer) error {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	stall := cmp.Or(c.timing.stall, defaultTiming.stall)
	stalled := time.AfterFunc(stall, func() { giveUp(fmt.Errorf("nothing has arrived for %s", stall)) })
	defer stalled.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return transient{err}
	}
	defer response.Body.Close()

	if response.StatusCode != http.StatusOK {
		err := fmt.Errorf("GET %s: %s", withoutPassword(address), response.Status)
		if response.StatusCode == http.StatusTooManyRequests || response.StatusCode >= http.StatusInternalServerError {
			return transient{err}
		}
		return err
	}

	progress := &meter{cache: c, total: response.ContentLength, reported: time.Now(), alive: func() { stalled.Reset(stall) }}
	if _, err := io.Copy(io.MultiWriter(to, progress), response.Body); err != nil {
		return transient{fmt.Errorf("GET %s: %w", withoutPassword(address), err)}
	}
	return nil
}

// meter counts the bytes of a transfer. It reports in whole lines, which suit a CI log as well as a terminal.
type meter struct {
	cache *Cache
	// total is -1 if the server does not say.
	done, total int64
	reported    time.Time
	alive       func()
}

func (m *meter) Write(data []byte) (int, error) {
	const megabyte = 1_000_000

	m.alive()
	m.done += int64(len(data))
	if time.Since(m.reported) < cmp.Or(m.cache.timing.report, defaultTiming.report) {
		return len(data), nil
	}

	m.reported = time.Now()
	if m.total > 0 {
		m.cache.Progressf("  %d of %d MB (%d%%)", m.done/megabyte, m.total/megabyte, 100*m.done/m.total)
	} else {
		m.cache.Progressf("  %d MB", m.done/megabyte)
	}
	return len(data), nil
}

// withoutPassword hides the password that the address of a mirror may have.
func withoutPassword(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "an address that is not valid"
	}
	return parsed.Redacted()
}

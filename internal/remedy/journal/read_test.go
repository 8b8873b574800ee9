package journal

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// endless is an audit that never ends, so a reader that does not stop by itself hangs.
type endless struct {
	next    func(n int) string
	n       int
	pending string
}

func (e *endless) Read(p []byte) (int, error) {
	if e.pending == "" {
		e.n++
		e.pending = e.next(e.n)
	}

	n := copy(p, e.pending)
	e.pending = e.pending[n:]
	return n, nil
}

func TestReadingStopsAtEachLimit(t *testing.T) {
	small := limits{lineBytes: 1 << 20, textBytes: 100, bytes: 4 << 20, lines: 1000, objects: 10}
	record := func(uid string) string { return `{"formatVersion":1,"step":"acted","uid":"` + uid + "\"}\n" }

	for message, next := range map[string]func(int) string{
		"longer than 1 MiB":            func(int) string { return strings.Repeat("x", 4096) },
		"over 1000 lines":              func(int) string { return "{}\n" },
		"GiB: sum up a shorter":        func(int) string { return strings.Repeat("x", 1<<19) + "\n" },
		"over 10 objects":              func(n int) string { return record(fmt.Sprint(n)) },
		"line 1 has over 100 bytes of": func(int) string { return record(strings.Repeat("u", 101)) },
	} {
		var tally Tally
		NewWithT(t).Expect(tally.read(&endless{next: next}, small)).To(MatchError(ContainSubstring(message)))
	}
}

package history

import (
	"bytes"
	"io"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const headerLine = `{"formatVersion": 1}` + "\n"

var smallLimits = limits{line: 1 << 20, size: 3 << 20, entries: 100}

// endless repeats a text for ever.
type endless struct {
	text   string
	offset int
}

func (e *endless) Read(buf []byte) (int, error) {
	n := copy(buf, e.text[e.offset:])
	e.offset = (e.offset + n) % len(e.text)
	return n, nil
}

func TestStopsReadingAtALimit(t *testing.T) {
	for _, test := range []struct{ name, start, repeated, want string }{
		{"a header without end", "", strings.Repeat("x", 4096), "line of the history is past the limit of 1 MiB"},
		{"a line without end", headerLine, strings.Repeat("x", 4096), "line of the history is past the limit of 1 MiB"},
		{"empty entries", headerLine, "{}\n", "limit of 100 entries"},
		{"blank lines", headerLine, "\n", "limit of 100 entries"},
		{"large entries", headerLine, `{"step": {"text": "` + strings.Repeat("x", 1<<19) + "\"}}\n", "limit of 3 MiB"},
		{"empty words", headerLine, `{"process": {"command": [""` + strings.Repeat(`,""`, 9000) + "]}}\n", "limit of 3 MiB"},
	} {
		file := io.MultiReader(strings.NewReader(test.start), &endless{text: test.repeated})

		_, err := read(file, smallLimits)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(test.want)), test.name)
	}
}

func TestARunThatPassesALimitIsBrokenAndCanBeRead(t *testing.T) {
	for want, length := range map[string]int{
		"limit of 100 entries": 1,
		"limit of 3 MiB":       1 << 19,
		"limit of 1 MiB":       1 << 20,
	} {
		g := NewWithT(t)
		var file bytes.Buffer
		r := NewRecorder(&file, Header{})
		r.limit = smallLimits

		for range 200 {
			r.Record(Entry{Step: &Step{Text: strings.Repeat("x", length)}})
		}
		g.Expect(r.Err()).To(MatchError(ContainSubstring(want)))

		h, err := read(&file, smallLimits)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(h.End()).To(HaveField("Broken", r.Err().Error()))
	}
}

package journal

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// maxLine is far above the largest record: a pod is at most 1.5 MB.
const maxLine = 64 << 20

// Summary is what an audit adds up to. Each object counts once, however often restarts made the guard report it.
type Summary struct {
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	Rows []Row     `json:"rows"`
	// Recovered lists the candidates that came right without the guard, latest past their grace first.
	Recovered []Recovery `json:"recovered"`
	// OtherLines counts what was not a record: log lines, or a line that a crash cut short.
	OtherLines int `json:"otherLines"`
}

// Row counts the candidates of one remedy, cause and action. The last four add up to Candidates.
type Row struct {
	Remedy     string `json:"remedy"`
	Cause      string `json:"cause"`
	Action     string `json:"action"`
	Candidates int    `json:"candidates"`
	Acted      int    `json:"acted"`
	Cleared    int    `json:"cleared"`
	Recovered  int    `json:"recovered"`
	Closed     int    `json:"closed"`
	Open       int    `json:"open"`
}

// Recovery is a candidate that needed no action.
type Recovery struct {
	Subject

	Remedy           string  `json:"remedy"`
	Reason           string  `json:"reason"`
	PastGraceSeconds float64 `json:"pastGraceSeconds"`
}

// Tally reads audits in any order. Its zero value is ready to use.
type Tally struct {
	summary Summary
	objects map[tallyKey]*tallied
}

type tallyKey struct {
	remedy string
	uid    types.UID
}

type tallied struct {
	last      line
	recovered *line
	acted     bool
}

// line is a Record without its evidence.
type line struct {
	Subject

	FormatVersion                  int
	Time, Due                      time.Time
	Remedy, Action, Cause, Message string
	Step                           Step
}

// Read adds one audit. A record may follow a prefix, as in the output of
// `kubectl logs --prefix --timestamps`.
func (t *Tally) Read(r io.Reader) error {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(nil, maxLine)
	for number := 1; scanner.Scan(); number++ {
		text := bytes.TrimSpace(scanner.Bytes())
		var l line
		switch start := max(0, bytes.IndexByte(text, '{')); {
		case len(text) == 0:
		case json.Unmarshal(text[start:], &l) != nil || l.FormatVersion == 0 || l.UID == "" || l.Step == "":
			t.summary.OtherLines++
		case l.FormatVersion != FormatVersion:
			return fmt.Errorf("line %d has format version %d and this program reads %d: use the release that wrote it", number, l.FormatVersion, FormatVersion)
		default:
			t.add(l)
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a line is longer than %d MiB: an audit has one JSON object a line", maxLine>>20)
	}
	return scanner.Err()
}

func (t *Tally) add(l line) {
	if t.objects == nil {
		t.objects = map[tallyKey]*tallied{}
	}
	if t.summary.From.IsZero() || l.Time.Before(t.summary.From) {
		t.summary.From = l.Time
	}
	if l.Time.After(t.summary.To) {
		t.summary.To = l.Time
	}
	key := tallyKey{l.Remedy, l.UID}
	if t.objects[key] == nil {
		t.objects[key] = &tallied{}
	}
	o := t.objects[key]
	if !l.Time.Before(o.last.Time) {
		o.last = l
	}
	if l.Step == Recovered {
		o.recovered = &l
	}
	o.acted = o.acted || l.Step == Acted || l.Step == Cleared
}

// Summary returns the sum of what has been read.
func (t *Tally) Summary() Summary {
	s := t.summary
	s.Rows, s.Recovered = []Row{}, []Recovery{}
	rows := map[Row]*Row{}
	for _, o := range t.objects {
		key := Row{Remedy: o.last.Remedy, Cause: o.last.Cause, Action: o.last.Action}
		if rows[key] == nil {
			rows[key] = new(key)
		}
		rows[key].count(o)
		if l := o.recovered; l != nil {
			s.Recovered = append(s.Recovered, Recovery{l.Subject, l.Remedy, l.Message, l.Time.Sub(l.Due).Seconds()})
		}
	}
	for _, row := range rows {
		s.Rows = append(s.Rows, *row)
	}
	slices.SortFunc(s.Rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(a.Remedy, b.Remedy), cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Action, b.Action))
	})
	slices.SortFunc(s.Recovered, func(a, b Recovery) int {
		return cmp.Or(cmp.Compare(b.PastGraceSeconds, a.PastGraceSeconds), cmp.Compare(a.UID, b.UID))
	})
	return s
}

func (r *Row) count(o *tallied) {
	r.Candidates++
	if o.acted {
		r.Acted++
	}
	switch {
	case o.recovered != nil:
		r.Recovered++
	case o.last.Step == Cleared:
		r.Cleared++
	case o.last.Step == Closed:
		r.Closed++
	default:
		r.Open++
	}
}

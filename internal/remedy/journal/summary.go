package journal

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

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
	from, to time.Time
	objects  map[tallyKey]*tallied

	bytes             int64
	lines, otherLines int
}

type tallyKey struct {
	remedy string
	uid    types.UID
}

// tallied is what the records of one object add up to.
type tallied struct {
	last      line
	recovered *line
	acted     bool
}

func (t *Tally) add(record line) {
	if t.from.IsZero() || record.Time.Before(t.from) {
		t.from = record.Time
	}
	if record.Time.After(t.to) {
		t.to = record.Time
	}

	object := t.object(tallyKey{record.Remedy, record.UID})
	if !record.Time.Before(object.last.Time) {
		object.last = record
	}

	switch record.Step {
	case Recovered:
		object.recovered = &record
	case Acted, Cleared:
		object.acted = true
	}
}

func (t *Tally) object(key tallyKey) *tallied {
	if t.objects == nil {
		t.objects = map[tallyKey]*tallied{}
	}
	if t.objects[key] == nil {
		t.objects[key] = &tallied{}
	}
	return t.objects[key]
}

// Summary returns the sum of what has been read.
func (t *Tally) Summary() Summary {
	return Summary{From: t.from, To: t.to, Rows: t.rows(), Recovered: t.recoveries(), OtherLines: t.otherLines}
}

func (t *Tally) rows() []Row {
	byHeading := map[Row]*Row{}
	for _, object := range t.objects {
		heading := Row{Remedy: object.last.Remedy, Cause: object.last.Cause, Action: object.last.Action}
		if byHeading[heading] == nil {
			byHeading[heading] = new(heading)
		}
		byHeading[heading].count(object)
	}

	rows := []Row{}
	for _, row := range byHeading {
		rows = append(rows, *row)
	}

	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(a.Remedy, b.Remedy), cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Action, b.Action))
	})
	return rows
}

func (t *Tally) recoveries() []Recovery {
	recoveries := []Recovery{}
	for _, object := range t.objects {
		if record := object.recovered; record != nil {
			recoveries = append(recoveries, Recovery{
				Subject:          record.Subject,
				Remedy:           record.Remedy,
				Reason:           record.Message,
				PastGraceSeconds: record.Time.Sub(record.Due).Seconds(),
			})
		}
	}

	slices.SortFunc(recoveries, func(a, b Recovery) int {
		return cmp.Or(cmp.Compare(b.PastGraceSeconds, a.PastGraceSeconds), cmp.Compare(a.UID, b.UID))
	})
	return recoveries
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

package diagnose

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/redact"
)

// Clock says where the time that ages are measured from came from.
type Clock string

// The clocks.
const (
	ClockFlag Clock = "flag"
	ClockDump Clock = "dump"
	ClockNow  Clock = "now"
)

// Report is a diagnosis and how it was made. Its JSON is part of the public contract.
type Report struct {
	Source         string    `json:"source"`
	At             time.Time `json:"at,omitzero"`
	AtFrom         Clock     `json:"atFrom"`
	GraceSeconds   float64   `json:"graceSeconds"`
	MaxWaitSeconds float64   `json:"maxWaitSeconds"`
	Notes          []string  `json:"notes,omitempty"`
	// Incomplete is set if what could not be read may have held jobs.
	Incomplete bool      `json:"incomplete,omitempty"`
	Findings   []Finding `json:"findings"`
}

// NewReport diagnoses a snapshot. All of its text is redacted.
func NewReport(snapshot *Snapshot, options Options, source string, clock Clock) Report {
	var redactor redact.Redactor
	var notes []string
	for _, note := range snapshot.Notes {
		notes = append(notes, redactor.Text(note))
	}

	return Report{
		Source:         redact.Text(source),
		At:             options.Now.UTC(),
		AtFrom:         clock,
		GraceSeconds:   options.Grace.Seconds(),
		MaxWaitSeconds: max(options.MaxWait, options.Grace).Seconds(),
		Notes:          notes,
		Incomplete:     snapshot.Incomplete,
		Findings:       Diagnose(snapshot, options),
	}
}

// WriteJSON writes the whole report. What a terminal would obey is written as JSON escapes.
func (r Report) WriteJSON(w io.Writer) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}

	// DEL is the one character that JSON leaves raw and plain escapes in a way that JSON lacks.
	text = bytes.ReplaceAll(text, []byte{0x7f}, []byte(`\u007f`))
	_, err = fmt.Fprintln(w, plain.Text(string(text)))
	return err
}

package diagnose

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
)

// What the short report shows at most.
const (
	maxRows     = 20
	maxExamples = 2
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
	Source       string    `json:"source"`
	At           time.Time `json:"at,omitzero"`
	AtFrom       Clock     `json:"atFrom"`
	GraceSeconds float64   `json:"graceSeconds"`
	Notes        []string  `json:"notes,omitempty"`
	Findings     []Finding `json:"findings"`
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

var clockRemarks = map[Clock]string{
	ClockFlag: " (--at)",
	ClockDump: ", the dump's newest timestamp; if it was taken later, give that time with --at",
}

// WriteTable writes what needs attention, or with all, every finding.
func (r Report) WriteTable(w io.Writer, all bool) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "Read %s.\n", plain.Line(r.Source))
	if len(r.Findings) > 0 {
		fmt.Fprintf(out, "Ages are as of %s%s.\n", stamp(r.At), clockRemarks[r.AtFrom])
	}
	for _, note := range r.Notes {
		fmt.Fprintf(out, "Note: %s\n", plain.Line(note))
	}

	shown := r.Findings
	if !all {
		shown = r.needingAttention()
	}
	if len(shown) > 0 {
		writeRows(out, shown, all)
	}
	for _, group := range groupByAdvice(shown) {
		writeCause(out, group, all)
	}

	fmt.Fprintf(out, "\n%s\n", r.summary(len(shown)))
	return out.Flush()
}

func (r Report) needingAttention() []Finding {
	var findings []Finding
	for _, f := range r.Findings {
		// By a dump's own clock a wedged driver can seem young, because nothing has happened since.
		mayBeWedged := f.Cause == submitting && r.AtFrom == ClockDump
		if f.State.needsAttention() || mayBeWedged {
			findings = append(findings, f)
		}
	}
	return findings
}

func writeRows(out io.Writer, findings []Finding, all bool) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nNAMESPACE\tNAME\tROLE\tSTATE\tCAUSE\tFOR\tREAPABLE")

	for i, f := range findings {
		if i == maxRows && !all {
			fmt.Fprintf(table, "... and %d more; --all lists them\n", len(findings)-i)
			break
		}

		age, reapable := "?", "no"
		if !f.Since.IsZero() {
			age = duration.HumanDuration(time.Duration(f.ForSeconds) * time.Second)
		}
		if f.Reapable {
			reapable = "yes"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n",
			plain.Line(f.Namespace), plain.Line(f.Name), f.Role, f.State, f.Cause, age, reapable)
	}

	_ = table.Flush() // out keeps the error.
}

// groupByAdvice groups the findings that have the same cause and cure, in the order of the first of each.
func groupByAdvice(findings []Finding) [][]*Finding {
	type key struct {
		cause            Cause
		advice, scenario string
	}

	var groups [][]*Finding
	indexes := map[key]int{}
	for i, f := range findings {
		k := key{f.Cause, f.Advice, f.Scenario}
		if _, known := indexes[k]; !known {
			indexes[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[indexes[k]] = append(groups[indexes[k]], &findings[i])
	}
	return groups
}

// writeCause says once what to do about a group, under the evidence of its findings.
func writeCause(out io.Writer, group []*Finding, all bool) {
	first := group[0]
	fmt.Fprintf(out, "\n%s\n", first.Cause)

	for i, f := range group {
		if i == maxExamples && !all {
			fmt.Fprintf(out, "  ... and %d more\n", len(group)-i)
			break
		}

		fmt.Fprintf(out, "  %s/%s\n", plain.Line(f.Namespace), plain.Line(f.Name))
		for _, evidence := range f.Evidence {
			fmt.Fprintf(out, "    - %s\n", plain.Line(evidence))
		}
	}

	if first.Advice != "" {
		fmt.Fprintf(out, "  What to do: %s\n", first.Advice)
	}
	if len(first.Upstream) > 0 {
		fmt.Fprintf(out, "  Upstream:   %s\n", first.Upstream[0])
	}
	if first.Scenario != "" {
		fmt.Fprintf(out, "  Reproduce:  sparkgap run %s\n", first.Scenario)
	}
}

func (r Report) summary(shown int) string {
	if len(r.Findings) == 0 {
		return "No Spark pod or application was found. Drivers and executors are known by their spark-role label."
	}

	counts := map[State]int{}
	for _, f := range r.Findings {
		counts[f.State]++
	}

	var parts []string
	for _, state := range byUrgency {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
		}
	}

	summary := strings.Join(parts, ", ") + "."
	if shown == 0 {
		summary = "Nothing needs attention: " + summary
	}
	if shown < len(r.Findings) {
		summary += " --all shows every one."
	}
	return summary
}

package diagnose

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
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
	_, err = fmt.Fprintln(w, plain.Text(string(bytes.ReplaceAll(text, []byte{0x7f}, []byte(`\u007f`)))))
	return err
}

// WriteTable writes what needs attention, or with all, every finding.
func (r Report) WriteTable(w io.Writer, all bool) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "Read %s.\n", plain.Line(r.Source))
	if len(r.Findings) > 0 {
		fmt.Fprintf(out, "Ages are as of %s%s.\n", stamp(r.At), map[Clock]string{
			ClockFlag: " (--at)",
			ClockDump: ", the dump's newest timestamp; if it was taken later, give that time with --at",
		}[r.AtFrom])
	}
	for _, note := range r.Notes {
		fmt.Fprintf(out, "Note: %s\n", plain.Line(note))
	}
	shown := r.Findings
	if !all {
		shown = slices.DeleteFunc(slices.Clone(shown), func(f Finding) bool {
			// By a dump's own clock a wedged driver can seem young, because nothing has happened since.
			return !f.State.needsAttention() && (f.Cause != submitting || r.AtFrom != ClockDump)
		})
	}
	if len(shown) > 0 {
		writeRows(out, shown, all)
		writeCauses(out, shown, all)
	}
	fmt.Fprintf(out, "\n%s\n", r.summary(len(shown)))
	return out.Flush()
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
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", plain.Line(f.Namespace), plain.Line(f.Name), f.Role, f.State, f.Cause, age, reapable)
	}
	_ = table.Flush() // out keeps the error
}

// writeCauses says once for each cause what to do about it, under the evidence of its findings.
func writeCauses(out io.Writer, findings []Finding, all bool) {
	type group struct {
		cause            Cause
		advice, scenario string
	}
	var order []group
	members := map[group][]*Finding{}
	for i, f := range findings {
		g := group{f.Cause, f.Advice, f.Scenario}
		if members[g] == nil {
			order = append(order, g)
		}
		members[g] = append(members[g], &findings[i])
	}
	for _, g := range order {
		fmt.Fprintf(out, "\n%s\n", g.cause)
		for i, f := range members[g] {
			if i == maxExamples && !all {
				fmt.Fprintf(out, "  ... and %d more\n", len(members[g])-i)
				break
			}
			fmt.Fprintf(out, "  %s/%s\n", plain.Line(f.Namespace), plain.Line(f.Name))
			for _, evidence := range f.Evidence {
				fmt.Fprintf(out, "    - %s\n", plain.Line(evidence))
			}
		}
		if g.advice != "" {
			fmt.Fprintf(out, "  What to do: %s\n", g.advice)
		}
		if upstream := members[g][0].Upstream; len(upstream) > 0 {
			fmt.Fprintf(out, "  Upstream:   %s\n", upstream[0])
		}
		if g.scenario != "" {
			fmt.Fprintf(out, "  Reproduce:  sparkgap run %s\n", g.scenario)
		}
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

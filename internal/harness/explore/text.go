package explore

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/verify"
)

// Print writes the grid of writes against faults, the findings with the commands that replay them, and the tally.
func (r *Result) Print(w io.Writer, dir string, replay func(file string) []string) error {
	var text strings.Builder
	r.grid(&text)
	for i, f := range r.Findings {
		fmt.Fprintf(&text, "\nFinding %d, from %d of the plans\n", i+1, len(f.Plans))
		for _, v := range f.Violations {
			fmt.Fprintf(&text, "  %s: %s\n", v.Invariant, plain.Line(v.Message))
		}
		fmt.Fprintf(&text, "  Replay: %s\n", proc.Quote(replay(filepath.Join(dir, f.Scenario))...))
	}
	for _, p := range r.Plans {
		if p.Verdict == verify.Inconclusive {
			reason, _, _ := strings.Cut(p.Reason, "\n")
			fmt.Fprintf(&text, "\nInconclusive: %s: %s\n", p.Name, strings.TrimSuffix(reason, " The proxy saw these requests:"))
		}
	}
	if len(r.Unstable) > 0 {
		fmt.Fprintf(&text, "\nNot tried, since only some clean runs made them: %s\n", strings.Join(r.Unstable, "; "))
	}
	fmt.Fprintf(&text, "\nPlans: %d", len(r.Plans))
	if r.Total != len(r.Plans) {
		fmt.Fprintf(&text, " of %d in all shards", r.Total)
	}
	for _, verdict := range []verify.Verdict{verify.Pass, Partial, verify.Violated, verify.Inconclusive, Skipped} {
		if n := r.Count(verdict); n > 0 {
			fmt.Fprintf(&text, ", %s: %d", verdict, n)
		}
	}
	fmt.Fprintf(&text, ". Findings: %d. Results: %s\n", len(r.Findings), filepath.Join(dir, ResultFile))
	_, err := io.WriteString(w, plain.Text(text.String()))
	return err
}

func (r *Result) grid(w io.Writer) {
	if len(r.Plans) == 0 {
		return
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	faults := slices.DeleteFunc(slices.Clone(Faults), func(f Fault) bool {
		return !slices.ContainsFunc(r.Plans, func(p Plan) bool { return p.Fault == f })
	})
	fmt.Fprint(table, "\nWRITE")
	for _, f := range faults {
		fmt.Fprint(table, "\t", f)
	}
	for _, write := range r.Writes {
		fmt.Fprint(table, "\n", plain.Line(write))
		for _, f := range faults {
			cell := "-"
			if i := slices.IndexFunc(r.Plans, func(p Plan) bool { return p.Write == write && p.Fault == f }); i >= 0 {
				if cell = string(r.Plans[i].Verdict); r.Plans[i].Finding > 0 {
					cell = fmt.Sprint("FINDING ", r.Plans[i].Finding)
				}
			}
			fmt.Fprint(table, "\t", cell)
		}
	}
	fmt.Fprintln(table)
	_ = table.Flush()
}

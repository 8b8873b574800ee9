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
	if err := r.printGrid(&text); err != nil {
		return err
	}

	for i, f := range r.Findings {
		fmt.Fprintf(&text, "\nFinding %d, from %d of the plans\n", i+1, len(f.Plans))
		for _, v := range f.Violations {
			fmt.Fprintf(&text, "  %s: %s\n", v.Invariant, plain.Line(v.Message))
		}
		fmt.Fprintf(&text, "  Replay: %s\n", proc.Quote(replay(filepath.Join(dir, f.Scenario))...))
	}

	for _, p := range r.Plans {
		if p.Verdict == verify.Inconclusive {
			firstLine, _, _ := strings.Cut(p.Reason, "\n")
			fmt.Fprintf(&text, "\nInconclusive: %s: %s\n", p.Name, firstLine)
		}
	}

	if len(r.Unstable) > 0 {
		fmt.Fprintf(&text, "\nNot tried, since only some clean runs made them: %s\n", strings.Join(r.Unstable, "; "))
	}
	r.printTally(&text, dir)

	_, err := io.WriteString(w, plain.Text(text.String()))
	return err
}

func (r *Result) printTally(w io.Writer, dir string) {
	fmt.Fprintf(w, "\nPlans: %d", len(r.Plans))
	if r.Total != len(r.Plans) {
		fmt.Fprintf(w, " of %d in all shards", r.Total)
	}

	for _, verdict := range []verify.Verdict{verify.Pass, Partial, verify.Violated, verify.Inconclusive, Skipped} {
		if n := r.Count(verdict); n > 0 {
			fmt.Fprintf(w, ", %s: %d", verdict, n)
		}
	}

	fmt.Fprintf(w, ". Findings: %d. Results: %s\n", len(r.Findings), filepath.Join(dir, ResultFile))
}

func (r *Result) printGrid(w io.Writer) error {
	if len(r.Plans) == 0 {
		return nil
	}

	tried := slices.DeleteFunc(slices.Clone(Faults), func(f Fault) bool {
		return !slices.ContainsFunc(r.Plans, func(p Plan) bool { return p.Fault == f })
	})

	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\nWRITE")
	for _, f := range tried {
		fmt.Fprint(table, "\t", f)
	}

	for _, write := range r.Writes {
		fmt.Fprint(table, "\n", plain.Line(write))
		for _, f := range tried {
			fmt.Fprint(table, "\t", r.cell(write, f))
		}
	}

	fmt.Fprintln(table)
	return table.Flush()
}

func (r *Result) cell(write string, fault Fault) string {
	i := slices.IndexFunc(r.Plans, func(p Plan) bool { return p.Write == write && p.Fault == fault })

	switch {
	case i < 0:
		return "-"
	case r.Plans[i].Finding > 0:
		return fmt.Sprint("FINDING ", r.Plans[i].Finding)
	}
	return string(r.Plans[i].Verdict)
}

package explore

import (
	"cmp"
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

// Print writes the grids of writes against faults, the findings with the commands that replay them, and the tally.
func (r *Result) Print(w io.Writer, dir string, replay func(file string) []string) error {
	var text strings.Builder
	for _, faults := range r.grids() {
		if err := r.printGrid(&text, faults); err != nil {
			return err
		}
	}

	for i, f := range r.Findings {
		fmt.Fprintf(&text, "\nFinding %d, from %d of the plans: %s\n", i+1, len(f.Plans), plain.Line(f.Title))
		for _, v := range f.Violations {
			fmt.Fprintf(&text, "  %s: %s\n", v.Invariant, plain.Line(v.Message))
		}
		fmt.Fprintf(&text, "  Catalogue: %s\n", plain.Line(cmp.Or(f.Known, "not in it")))
		fmt.Fprintf(&text, "  Replay: %s\n", proc.Quote(replay(filepath.Join(dir, f.Scenario))...))
	}

	for _, w := range r.Workloads {
		if w.Reason != "" {
			fmt.Fprintf(&text, "\nThe workload %s was not explored: %s\n", w.Name, w.Reason)
		}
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
	r.printStandIns(&text)
	r.printTally(&text, dir)

	_, err := io.WriteString(w, plain.Text(text.String()))
	return err
}

// printStandIns keeps a finding in a model from being taken for one in the system whose name the user gave.
func (r *Result) printStandIns(w io.Writer) {
	var names []string
	for _, part := range r.Environment.Parts {
		if part.StandIn {
			names = append(names, plain.Line(part.Name))
		}
	}

	if len(r.Workloads) > 0 && len(names) > 0 {
		fmt.Fprintf(w, "\nStand-ins took the place of: %s\n", strings.Join(names, ", "))
	}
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

// grids splits the faults that were tried into the columns of several grids, so that each fits a screen.
func (r *Result) grids() [][]Fault {
	var grids [][]Fault
	var previous family

	for _, k := range kinds {
		if !slices.ContainsFunc(r.Plans, func(p Plan) bool { return p.Fault == k.fault }) {
			continue
		}

		grid := k.family
		if requestFaults[k.fault].Do != "" {
			grid = crashFamily
		}
		if grid != previous {
			grids = append(grids, nil)
		}

		previous = grid
		grids[len(grids)-1] = append(grids[len(grids)-1], k.fault)
	}
	return grids
}

// rows returns the writes at which any of the faults was tried: those of the clean runs, and then those of pairs.
func (r *Result) rows(faults []Fault) []string {
	var tried []string
	for _, p := range r.Plans {
		if slices.Contains(faults, p.Fault) && !slices.Contains(tried, p.Write) {
			tried = append(tried, p.Write)
		}
	}

	clean := slices.DeleteFunc(slices.Clone(r.Writes), func(write string) bool { return !slices.Contains(tried, write) })
	ofPairs := slices.DeleteFunc(tried, func(write string) bool { return slices.Contains(clean, write) })
	return append(clean, ofPairs...)
}

func (r *Result) printGrid(w io.Writer, faults []Fault) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\nWRITE")
	for _, f := range faults {
		fmt.Fprint(table, "\t", f)
	}

	for _, write := range r.rows(faults) {
		fmt.Fprint(table, "\n", plain.Line(write))
		for _, f := range faults {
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

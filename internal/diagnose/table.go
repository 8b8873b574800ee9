package diagnose

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// What a table shows at most, short of Everything.
const (
	maxRows     = 20
	maxExamples = 2
	maxEvidence = 1200 // characters
)

// Detail is how much a table shows.
type Detail int

// The levels of detail.
const (
	// Trouble is what needs attention, with one row for the executors of a job that are alike.
	Trouble Detail = iota
	// WholeJobs adds what needs none.
	WholeJobs
	// Everything has a row for each finding, and whole messages.
	Everything
)

var clockRemarks = map[Clock]string{
	ClockFlag: " (--at)",
	ClockDump: ", the dump's newest timestamp; if it was taken later, give that time with --at",
}

// WriteTable writes the report for people.
func (r Report) WriteTable(w io.Writer, detail Detail) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "Read %s.\n", plain.Line(r.Source))
	if len(r.Findings) > 0 {
		fmt.Fprintf(out, "Ages are as of %s%s.\n", stamp(r.At), clockRemarks[r.AtFrom])
	}
	for _, note := range r.Notes {
		fmt.Fprintf(out, "Note: %s\n", plain.Line(note))
	}

	shown := r.Findings
	if detail == Trouble {
		shown = slices.DeleteFunc(slices.Clone(shown), func(f Finding) bool { return !r.isTrouble(f) })
	}
	rows := rowsOf(shown, detail)
	if len(rows) > 0 {
		writeRows(out, rows, detail)
	}
	for _, group := range groupBy(worthExplaining(rows, detail), Finding.cure) {
		writeCause(out, group, detail)
	}

	fmt.Fprintf(out, "\n%s\n", r.summary(len(shown)))
	if detail == Trouble {
		r.writeLongestWait(out)
	}
	return out.Flush()
}

func (r Report) isTrouble(f Finding) bool {
	// By a dump's own clock a wedged driver can seem young, because nothing has happened since.
	mayBeWedged := (f.Cause == submitting || f.Cause == gateLeft) && r.AtFrom == ClockDump
	return f.NeedsAttention || mayBeWedged
}

// row is a finding, and how many more it stands for.
type row struct {
	*Finding
	more int
	// isMember is set for every row of a job but the first.
	isMember bool
}

// rowsOf keeps each job together: its application, then its drivers, then their executors.
func rowsOf(findings []Finding, detail Detail) []row {
	order := []string{roleSchedule, roleApplication, spark.RoleDriver, spark.RoleExecutor, roleConfigMap}

	var rows []row
	for _, job := range groupBy(findings, Finding.job) {
		slices.SortStableFunc(job, func(a, b *Finding) int { return slices.Index(order, a.Role) - slices.Index(order, b.Role) })

		first := len(rows)
		for _, f := range job {
			isAlike := func(r row) bool { return r.Role == f.Role && r.State == f.State && r.Cause == f.Cause }
			if f.Role == spark.RoleExecutor && detail != Everything {
				if i := slices.IndexFunc(rows[first:], isAlike); i >= 0 {
					rows[first+i].more++
					continue
				}
			}
			rows = append(rows, row{Finding: f, isMember: len(rows) > first})
		}
	}
	return rows
}

func writeRows(out io.Writer, rows []row, detail Detail) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nNAMESPACE\tNAME\tROLE\tSTATE\tCAUSE\tFOR\tREAPABLE")

	for i, r := range rows {
		if i == maxRows && detail != Everything {
			fmt.Fprintf(table, "... and %d more; --all lists them\n", len(rows)-i)
			break
		}
		fmt.Fprintln(table, strings.Join(r.cells(), "\t"))
	}

	_ = table.Flush() // out keeps the error.
}

func (r row) cells() []string {
	name, role, reapable := plain.Line(r.Name), r.Role, "no"
	if r.isMember {
		name = "  " + name
	}
	if r.more > 0 {
		role += fmt.Sprintf(" (+%d)", r.more)
	}
	if r.Reapable {
		reapable = "yes"
	}
	return []string{plain.Line(r.Namespace), name, role, string(r.State), string(r.Cause), r.age(), reapable}
}

func (f Finding) age() string {
	if f.Since.IsZero() {
		return "?"
	}
	return humane(time.Duration(f.ForSeconds) * time.Second)
}

// worthExplaining leaves out what only repeats another finding, and the executors that are well.
func worthExplaining(rows []row, detail Detail) []Finding {
	var findings []Finding
	for _, r := range rows {
		isUneventful := r.Role == spark.RoleExecutor && !r.State.AtLeast(Waiting)
		isRepeated := r.repeats || r.superseded && r.State == Finished
		if detail == Everything || !isUneventful && !isRepeated {
			findings = append(findings, *r.Finding)
		}
	}
	return findings
}

// cure is what findings must share to be explained together.
type cure struct {
	cause           Cause
	words, scenario string
}

func (f Finding) cure() cure {
	return cure{f.Cause, strings.TrimSuffix(f.Advice, commandLead+f.Command), f.Scenario}
}

// writeCause says once what to do about a group, under the evidence of its findings.
func writeCause(out io.Writer, group []*Finding, detail Detail) {
	first, examples := group[0], group
	if detail != Everything {
		examples = group[:min(len(group), maxExamples)]
	}

	fmt.Fprintf(out, "\n%s\n", first.Cause)
	var commands []string
	for _, f := range examples {
		fmt.Fprintf(out, "  %s/%s\n", plain.Line(f.Namespace), plain.Line(f.Name))
		for _, evidence := range f.Evidence {
			fmt.Fprintf(out, "    - %s\n", plain.Line(shorten(evidence, detail)))
		}
		commands = append(commands, f.Command)
	}
	if more := len(group) - len(examples); more > 0 {
		fmt.Fprintf(out, "  ... and %d more\n", more)
	}

	if first.Advice != "" {
		fmt.Fprintf(out, "  What to do: %s\n", first.cure().words)
		for _, command := range slices.Compact(commands) {
			fmt.Fprintf(out, "    %s\n", plain.Line(command))
		}
	}
	if len(first.Upstream) > 0 {
		fmt.Fprintf(out, "  Upstream:   %s\n", first.Upstream[0])
	}
	if first.Scenario != "" {
		fmt.Fprintf(out, "  Reproduce:  sparkgap run %s\n", first.Scenario)
	}
}

// javaNoise matches the frames of a stack trace, and the structure in which Spark's client repeats its message.
var javaNoise = regexp.MustCompile(`\s+(?:at [\w$.<>/]+\([^()\n]*\)|\.\.\. \d+ more|Received status: Status\([^\n]*)`)

// shorten drops Java's noise. Of what is still too long it keeps the start, which says what failed, and the end, which
// says why.
func shorten(evidence string, detail Detail) string {
	if detail == Everything {
		return evidence
	}

	text := []rune(javaNoise.ReplaceAllString(evidence, ""))
	if len(text) <= maxEvidence {
		return string(text)
	}
	return string(text[:maxEvidence/4]) + " [--all shows the rest] " + string(text[len(text)-maxEvidence*3/4:])
}

func (r Report) summary(shown int) string {
	if len(r.Findings) == 0 {
		return "No Spark pod or application was found. Drivers and executors are known by their spark-role label."
	}

	counts, failedJobs := map[State]int{}, map[jobKey]bool{}
	for _, f := range r.Findings {
		counts[f.State]++
		if f.isFailure() && !f.superseded {
			failedJobs[f.job()] = true
		}
	}

	var parts []string
	for _, state := range byUrgency {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
		}
	}

	summary := strings.Join(parts, ", ")
	if len(failedJobs) > 0 {
		summary += fmt.Sprintf(" (%s failed)", count(len(failedJobs), "job"))
	}
	summary = r.verdict() + summary + "."
	if shown < len(r.Findings) {
		summary += " --all shows every one."
	}
	return summary
}

// verdict gives the all-clear only if all was read.
func (r Report) verdict() string {
	switch {
	case slices.ContainsFunc(r.Findings, r.isTrouble):
		return ""
	case r.Incomplete:
		return "Not everything could be read. The rest shows no trouble: "
	case r.AtFrom == ClockDump && slices.ContainsFunc(r.Findings, Finding.mayTimeOut):
		return "Whether something has waited too long depends on when the dump was taken (--at): "
	}
	return "Nothing needs attention: "
}

// writeLongestWait points to the job that somebody may be wondering about, though it is not yet blocked. By a dump's own
// clock, even the longest wait can seem to have just begun.
func (r Report) writeLongestWait(out io.Writer) {
	waits := slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool {
		isShort := float64(f.ForSeconds) <= r.GraceSeconds && r.AtFrom != ClockDump
		return !f.mayTimeOut() || f.repeats || isShort
	})
	if len(waits) == 0 {
		return
	}

	f := slices.MaxFunc(waits, func(a, b Finding) int { return cmp.Compare(a.ForSeconds, b.ForSeconds) })
	since := ""
	if !f.Since.IsZero() {
		since = " since " + stamp(f.Since)
	}
	fmt.Fprintf(out, "The job %s in %s has waited longest (%s%s), and is blocked after %s (--max-wait). Name it to see why.\n",
		plain.Line(f.Job), plain.Line(f.Namespace), f.Cause, since, humane(time.Duration(r.MaxWaitSeconds)*time.Second))
}

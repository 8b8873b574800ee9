package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/verify"
)

// ExploreFile is what 'sparkgap explore' writes into its directory.
const ExploreFile = "explore.json"

// MaxExploreSize is the limit on that file. It has room for some 20,000 plans.
const MaxExploreSize = 8 << 20

// exploreVersion is the newest version of it that this package reads.
const exploreVersion = 1

// plan is one fault at one write.
type plan struct {
	Name, Write, Fault, Reason string
	Verdict                    verify.Verdict
	Violations                 []verify.Violation
	// Finding counts from 1, and Replay is its scenario file.
	Finding int
	Replay  string `json:"-"`
	Number  int    `json:"-"`
}

// Label is the plan's cell in the grid.
func (p plan) Label() string {
	if p.Verdict != verify.Violated {
		return string(p.Verdict)
	}
	return cmp.Or(strings.Join(scenario.Violated(p.Violations), ", "), string(p.Verdict))
}

type gridPage struct {
	Title, Tally, Reason string
	Facts                [][2]string
	Faults               []string
	Rows                 []gridRow
	Plans                []plan
}

type gridRow struct {
	Write string
	Cells [][]plan
}

// Grid writes the content of an ExploreFile as a page: a row for each write, and a column for each fault.
func Grid(w io.Writer, explored []byte) error {
	var file struct {
		FormatVersion    int
		Scenario, Reason string
		Environment      rundir.Environment
		Plans            []plan
		Findings         []struct{ Scenario string }
	}
	data, err := plain.Decode(explored)
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	switch {
	case file.FormatVersion > exploreVersion:
		return fmt.Errorf("%s has format version %d and this sparkgap reads up to %d: upgrade sparkgap", ExploreFile, file.FormatVersion, exploreVersion)
	case err != nil:
		return fmt.Errorf("%s is truncated or damaged (%w): get a fresh copy", ExploreFile, err)
	case file.FormatVersion < 1:
		return fmt.Errorf("%s was not written by sparkgap: it has no formatVersion", ExploreFile)
	}
	for i, p := range file.Plans {
		if 0 < p.Finding && p.Finding <= len(file.Findings) {
			file.Plans[i].Replay = redact.Text(file.Findings[p.Finding-1].Scenario)
		}
	}
	page := gridOf(file.Plans)
	page.Reason = redact.Text(file.Reason)
	for _, fact := range (&view{Result: rundir.Result{Environment: file.Environment}}).setting() {
		page.Facts = append(page.Facts, [2]string{fact[0], redact.Text(fact[1])})
	}
	page.Title = "Exploration of " + redact.Text(cmp.Or(file.Scenario, "faults"))
	_, err = io.WriteString(w, render("grid.html", page))
	return err
}

func gridOf(plans []plan) gridPage {
	page := gridPage{Plans: plans}
	count := map[verify.Verdict]int{}
	for i := range plans {
		p := &plans[i]
		p.Number, p.Name, p.Reason = i+1, redact.Text(p.Name), redact.Text(p.Reason)
		p.Write, p.Fault = cmp.Or(redact.Text(p.Write), p.Name), cmp.Or(redact.Text(p.Fault), "verdict")
		for j, v := range p.Violations {
			p.Violations[j].Message = redact.Text(v.Message)
		}
		if count[p.Verdict]++; !slices.Contains(page.Faults, p.Fault) {
			page.Faults = append(page.Faults, p.Fault)
		}
	}
	for _, p := range plans {
		row := slices.IndexFunc(page.Rows, func(r gridRow) bool { return r.Write == p.Write })
		if row < 0 {
			row, page.Rows = len(page.Rows), append(page.Rows, gridRow{p.Write, make([][]plan, len(page.Faults))})
		}
		cell := &page.Rows[row].Cells[slices.Index(page.Faults, p.Fault)]
		*cell = append(*cell, p)
	}
	page.Tally = fmt.Sprintf("Plans: %d. Violations: %d. Passes: %d. Inconclusive or skipped: %d.",
		len(plans), count[verify.Violated], count[verify.Pass], len(plans)-count[verify.Violated]-count[verify.Pass])
	return page
}

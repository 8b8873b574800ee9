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

// The limits on that file.
const (
	MaxExploreSize = 8 << 20
	maxPlans       = 50_000
	maxFaults      = 50
)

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
	Facts                []fact
	Faults               []string
	Rows                 []gridRow
	Plans                []plan
}

type gridRow struct {
	Write string
	Cells [][]plan
}

// exploration is what the grid shows of an ExploreFile.
type exploration struct {
	FormatVersion    int
	Scenario, Reason string
	Environment      rundir.Environment
	Plans            []plan
	Findings         []Finding
}

// Grid writes the content of an ExploreFile as a page: a row for each write, and a column for each fault.
func Grid(w io.Writer, explored []byte) error {
	e, err := parseExploration(explored)
	if err != nil {
		return err
	}

	page := gridPage{
		Title:  "Exploration of " + redact.Text(cmp.Or(e.Scenario, "faults")),
		Reason: redact.Text(e.Reason),
		Tally:  tallyPlans(e.Plans),
		Plans:  e.publicPlans(),
	}
	v := view{Result: rundir.Result{Environment: e.Environment}}
	for _, f := range v.environmentFacts() {
		page.Facts = append(page.Facts, fact{f.Name, redact.Text(f.Value)})
	}
	if err := page.arrange(); err != nil {
		return err
	}

	_, err = io.WriteString(w, render("grid.html", page))
	return err
}

func parseExploration(explored []byte) (*exploration, error) {
	data, err := plain.Decode(explored)
	if err != nil {
		return nil, err
	}

	// A newer file may not decode, and its version says more than that error does.
	var e exploration
	err = json.Unmarshal(data, &e)
	switch {
	case e.FormatVersion > exploreVersion:
		return nil, fmt.Errorf("%s has format version %d and this sparkgap reads up to %d: upgrade sparkgap",
			ExploreFile, e.FormatVersion, exploreVersion)
	case err != nil:
		return nil, fmt.Errorf("%s is truncated or damaged (%w): get a fresh copy", ExploreFile, err)
	case e.FormatVersion < 1:
		return nil, fmt.Errorf("%s was not written by sparkgap: it has no formatVersion", ExploreFile)
	case len(e.Plans) > maxPlans:
		return nil, fmt.Errorf("%s has more plans than the limit of %d: explore with --shard", ExploreFile, maxPlans)
	}
	return &e, nil
}

// publicPlans numbers the plans and removes their secrets, in place.
func (e *exploration) publicPlans() []plan {
	for i := range e.Plans {
		p := &e.Plans[i]
		p.Number = i + 1
		p.Name = redact.Text(p.Name)
		p.Reason = redact.Text(p.Reason)
		p.Write = cmp.Or(redact.Text(p.Write), p.Name)
		p.Fault = cmp.Or(redact.Text(p.Fault), "verdict")

		if 0 < p.Finding && p.Finding <= len(e.Findings) {
			p.Replay = redact.Text(clip(e.Findings[p.Finding-1].Scenario, sentenceLimit))
		}
		for j, v := range p.Violations {
			p.Violations[j].Message = redact.Text(v.Message)
		}
	}
	return e.Plans
}

func tallyPlans(plans []plan) string {
	count := map[verify.Verdict]int{}
	for _, p := range plans {
		count[p.Verdict]++
	}

	violations, passes := count[verify.Violated], count[verify.Pass]
	return fmt.Sprintf("Plans: %d. Violations: %d. Passes: %d. Inconclusive or skipped: %d.",
		len(plans), violations, passes, len(plans)-violations-passes)
}

// arrange puts each plan in the row of its write and the column of its fault.
func (g *gridPage) arrange() error {
	for _, p := range g.Plans {
		if !slices.Contains(g.Faults, p.Fault) {
			g.Faults = append(g.Faults, p.Fault)
		}
		if len(g.Faults) > maxFaults {
			return fmt.Errorf("%s has more kinds of fault than the limit of %d: get a fresh copy", ExploreFile, maxFaults)
		}
	}

	rows := map[string]int{}
	for _, p := range g.Plans {
		if _, known := rows[p.Write]; !known {
			rows[p.Write] = len(g.Rows)
			g.Rows = append(g.Rows, gridRow{p.Write, make([][]plan, len(g.Faults))})
		}

		cells := g.Rows[rows[p.Write]].Cells
		column := slices.Index(g.Faults, p.Fault)
		cells[column] = append(cells[column], p)
	}
	return nil
}

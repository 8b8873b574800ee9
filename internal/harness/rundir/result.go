// Package rundir is the stored form of a run:
//
//	result.json             the verdicts, and what took part
//	scenario.yaml           the scenario as it was read
//	report.md
//	ARM/N/history.jsonl     run N of an arm, from 1
//	ARM/N/ACTOR.log
package rundir

import (
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/version"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify"
)

// FormatVersion is the version of result.json that this package writes, and the newest that it reads.
const FormatVersion = 1

// Skipped is the verdict on an arm that the cluster cannot run. It is never OK.
const Skipped verify.Verdict = "skipped"

// ExpectFixed is the value of --expect that makes a scenario a regression test.
const ExpectFixed = "fixed"

// Result is result.json.
type Result struct {
	FormatVersion int    `json:"formatVersion"`
	Scenario      string `json:"scenario"`
	OK            bool   `json:"ok"`
	Arms          []Arm  `json:"arms"`

	// Command runs the scenario again.
	Command []string `json:"command,omitempty"`
	// Repeat is how many runs of each arm were asked for.
	Repeat  int               `json:"repeat,omitempty"`
	Expect  string            `json:"expect,omitempty"`
	SLO     scenario.Duration `json:"slo"`
	Started time.Time         `json:"started"`
	// Took runs from the start of the first arm to the end of the last.
	Took        scenario.Duration `json:"took"`
	Environment Environment       `json:"environment"`
}

// Environment says what a run was made with.
type Environment struct {
	Sparkgap   string `json:"sparkgap"`
	Platform   string `json:"platform"`
	Cluster    string `json:"cluster"`
	Kubernetes string `json:"kubernetes,omitempty"`
	Parts      []Part `json:"parts,omitempty"`
}

// NewEnvironment describes this sparkgap, with a cluster of that kind.
func NewEnvironment(cluster string) Environment {
	return Environment{Sparkgap: version.String(), Platform: runtime.GOOS + "/" + runtime.GOARCH, Cluster: cluster}
}

// Part is a program that took part, or what stood in for one.
type Part struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	StandIn bool   `json:"standIn"`
	Note    string `json:"note,omitempty"`
	SHA256  string `json:"sha256,omitempty"`
	// Supplied is set for a build that the user named, as opposed to a release that sparkgap fetched.
	Supplied bool `json:"supplied,omitempty"`
}

// Arm sums up the runs of one arm. Verdict, Violations, Reason and Notes are those of the run Shown: the first that
// was conclusive and not as expected, or else the first inconclusive one, or else the first.
type Arm struct {
	Name    string         `json:"name"`
	Verdict verify.Verdict `json:"verdict"`
	// FaultFired is set if the arm has faults and all of them fired in every run.
	FaultFired bool `json:"faultFired"`
	Runs       int  `json:"runs"`
	// Hits counts the runs whose verdict was a violation.
	Hits       int                `json:"hits"`
	Violations []verify.Violation `json:"violations"`

	OK bool `json:"ok"`
	// AsExpected counts the runs that were OK.
	AsExpected int      `json:"asExpected"`
	Expected   []string `json:"expected,omitempty"`
	// Reason says why the arm is not OK.
	Reason string   `json:"reason,omitempty"`
	Notes  []string `json:"notes,omitempty"`
	Shown  int      `json:"shown,omitempty"`
}

// Unrun is an arm that has no runs, with the reason.
func Unrun(name string, verdict verify.Verdict, reason string) Arm {
	return Arm{Name: name, Verdict: verdict, Reason: reason, Violations: []verify.Violation{}}
}

// repeatOf returns how many runs of each arm a command line asks for. Older results record it nowhere else.
func repeatOf(command []string) int {
	for _, arg := range command {
		value, isRepeat := strings.CutPrefix(arg, "--repeat=")
		if !isRepeat {
			continue
		}
		if repeat, err := strconv.Atoi(value); err == nil {
			return repeat
		}
	}
	return 1
}

// Skipped reports whether no arm ran because the cluster cannot run it.
func (r Result) Skipped() bool {
	return !slices.ContainsFunc(r.Arms, func(a Arm) bool { return a.Verdict != Skipped })
}

// ExitCode gives the exit code for a command's results. A definite surprise outweighs an inconclusive run, and
// skipped scenarios count only if there are no others.
func ExitCode(results ...Result) int {
	ran, inconclusive := false, false
	for _, r := range results {
		for _, arm := range r.Arms {
			switch {
			case arm.Verdict == Skipped:
			case arm.Verdict == verify.Inconclusive:
				inconclusive = true
			case !arm.OK:
				return exit.Unexpected
			default:
				ran = true
			}
		}
	}

	if inconclusive || !ran {
		return exit.Inconclusive
	}
	return exit.OK
}

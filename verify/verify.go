// Package verify judges a history against the invariants. It is a pure function of the history, and shares no logic
// with the remedies that it judges.
package verify

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/sparkgap/sparkgap/verify/history"
)

// Verdict is what a history shows.
type Verdict string

// A broken experiment is not a broken system: it is Inconclusive.
const (
	Pass         Verdict = "pass"
	Violated     Verdict = "violation"
	Inconclusive Verdict = "inconclusive"
)

// Options says what to hold a history to.
type Options struct {
	SLO time.Duration
	// SLOs gives invariants an SLO of their own.
	SLOs map[string]time.Duration
	// Faults must all have fired.
	Faults []string
	// Recovers lists the drivers, by name with the wildcards * and ?, that will start if they are left alone.
	Recovers []string
	// Ignore switches invariants off.
	Ignore []string
	// Expectations are invariants of the caller's own, by name. Each must return nil at the end of the history. One
	// that does not has until the SLO after the last step, fault or process change.
	Expectations map[string]func(*history.History) error
	// JobLabel is the label on a driver that names its job, for an owner outside Kubernetes. The default is the tag of
	// the built-in one, which docs/scenarios.md gives.
	JobLabel string
	// RealJobs says that the drivers really run Spark. Only then are answer-is-right and executors-can-start judged.
	RealJobs bool
	// WholeLife adds the invariants of a scenario of version 2: no-job-stuck, newest-spec-runs and
	// no-driver-outlives-app.
	WholeLife bool
	// SameJob lists labels. Drivers that have them all, with the same values, do one job.
	SameJob []string
}

// Violation is a broken guarantee.
type Violation struct {
	Invariant string `json:"invariant"`
	Message   string `json:"message"`
	// At is when the guarantee was broken, on the history's clock.
	At time.Duration `json:"at"`
}

// Damage says what a Violation is about, for a program that must tell alike ones from others. Unlike the message, it
// holds no measurement.
type Damage struct {
	Invariant string
	// Rule is the way in which the invariant was broken, such as never-started.
	Rule string
	// About names the objects, actors and states that it concerns.
	About []string
	// State is what the owner of the job said when the guarantee was broken, and From what it had said before that.
	// For one-driver-per-job it is what the owner said when the second driver was created.
	// An application without a state says "new". Both are empty if the damage is to no owner's job.
	From, State string
}

// Result is the judgement of one history.
type Result struct {
	Verdict    Verdict
	Violations []Violation
	// Reason explains an Inconclusive verdict.
	Reason string
	// Open is the earliest deadline that lies beyond the end of the history, or 0 if there is none.
	Open time.Duration
	// Notes are facts worth telling, such as how soon a wedged driver was cleared.
	Notes []string
	// Damage has an entry for each violation that Judge found, in the same order.
	Damage []Damage `json:"-"`
}

// invariants has one entry per file.
var invariants = map[string]func(*world, *check){
	"no-pod-wedged":      noPodWedged,
	"status-is-true":     statusIsTrue,
	"one-driver-per-job": oneDriverPerJob,
	"nothing-leaked":     nothingLeaked,
	"spec-is-honoured":   specIsHonoured,
	"healthy-untouched":  healthyUntouched,

	"answer-is-right":     answerIsRight,
	"executors-can-start": executorsCanStart,
}

// wholeLife has the invariants that are judged only with Options.WholeLife.
var wholeLife = map[string]func(*world, *check){
	"no-job-stuck":           noJobStuck,
	"newest-spec-runs":       newestSpecRuns,
	"no-driver-outlives-app": noDriverOutlivesApp,
}

// Invariants returns the names of all the built-in invariants.
func Invariants() []string { return Options{WholeLife: true}.Invariants() }

// Invariants returns the names of the built-in invariants that these options know, whether or not they ignore them.
func (o Options) Invariants() []string { return slices.Sorted(maps.Keys(o.builtIn())) }

func (o Options) builtIn() map[string]func(*world, *check) {
	all := maps.Clone(invariants)
	if o.WholeLife {
		maps.Copy(all, wholeLife)
	}
	return all
}

// Judge returns the verdict on a history, as far as it goes. Its time grows as n log n with the entries.
//
// The verdict is inconclusive if the experiment broke, if a fault never fired, or if a gap in the history may have
// decided it. What would be a pass is inconclusive too if the history ends before a deadline does, if it has an owner
// whose status cannot be read, or if a remedy acted before the first fault.
func Judge(h *history.History, opts Options) Result {
	w, err := replay(h, opts)
	if err != nil {
		return Result{Verdict: Inconclusive, Reason: err.Error()}
	}

	checks := runChecks(w, opts)
	r := collect(checks)

	if r.Reason = cmp.Or(brokenExperiment(w, opts), decidedByGap(checks)); r.Reason != "" {
		r.Verdict = Inconclusive
		return r
	}
	if len(r.Violations) > 0 {
		r.Verdict = Violated
		return r
	}
	if r.Reason = cmp.Or(tooShort(checks, r.Open), unreadable(checks), earlyRemedy(w)); r.Reason != "" {
		r.Verdict = Inconclusive
		return r
	}

	r.Verdict = Pass
	return r
}

// runChecks holds the world to each invariant and expectation that is switched on, in the order of their names.
func runChecks(w *world, opts Options) []*check {
	all := opts.builtIn()
	for name, holds := range opts.Expectations {
		all[name] = expectation(holds)
	}

	var checks []*check
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if slices.Contains(opts.Ignore, name) {
			continue
		}

		c := &check{invariant: name, slo: cmp.Or(opts.SLOs[name], opts.SLO), world: w}
		all[name](w, c)
		checks = append(checks, c)
	}
	return checks
}

// collect returns all that the checks found, without a verdict.
func collect(checks []*check) Result {
	var r Result
	var findings []finding
	for _, c := range checks {
		findings = append(findings, c.findings...)
		r.Notes = append(r.Notes, c.notes...)
		r.Open = earliest(r.Open, c.open)
	}

	slices.SortStableFunc(findings, func(a, b finding) int { return cmp.Compare(a.violation.At, b.violation.At) })
	for _, f := range findings {
		r.Violations = append(r.Violations, f.violation)
		r.Damage = append(r.Damage, f.damage)
	}
	return r
}

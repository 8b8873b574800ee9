package rundir

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

// clockSlack is how far the wall clock may have been set back or forth while a run went on.
const clockSlack = time.Second

const getFreshCopy = ": get a fresh copy of the run, or run the scenario again"

// Rejudge replaces the verdicts, in memory, with those of the stored histories under an SLO. Zero is the run's own.
func (r *Run) Rejudge(slo time.Duration) error {
	r.Scenario = r.Scenario.WithSLO(slo)
	r.Result.SLO = r.Scenario.SLO
	if r.unjudgeable != "" {
		return nil
	}

	for i, arm := range r.Result.Arms {
		trials, err := r.judgeStored(arm)
		if err != nil {
			return err
		}

		switch {
		case len(trials) > 0:
			r.Result.Arms[i] = r.Summarise(arm.Name, trials)
		case arm.Verdict != Skipped:
			r.Result.Arms[i] = Unrun(arm.Name, verify.Inconclusive, cmp.Or(arm.Reason, "the arm has no history"))
		}
	}

	r.Result.OK = allOK(r.Result.Arms)
	return nil
}

// judgeStored judges an arm's histories one at a time. A run that was killed has more of them than its result counts.
func (r *Run) judgeStored(arm Arm) ([]Trial, error) {
	var trials []Trial
	var earlier []history.Header

	for n := 1; ; n++ {
		h, err := r.History(arm.Name, n)
		switch {
		case errors.Is(err, fs.ErrNotExist) && n > arm.Runs:
			return trials, nil
		case errors.Is(err, ErrNoHistory):
			trials = append(trials, inconclusiveTrial(err.Error()))
			continue
		case errors.Is(err, fs.ErrNotExist):
			return nil, fmt.Errorf("%w. The run directory must be copied whole", err)
		case err != nil:
			return nil, err
		}

		if err := r.checkOwn(arm.Name, h.Header, earlier); err != nil {
			r.Damaged = true
			trials = append(trials, inconclusiveTrial(fmt.Sprintf("the history of run %d %v%s", n, err, getFreshCopy)))
			continue
		}
		earlier = append(earlier, h.Header)
		trials = append(trials, r.Judge(arm.Name, h))
	}
}

// checkOwn says why a history cannot be one that this run recorded for the arm, after the earlier ones.
func (r *Run) checkOwn(arm string, header history.Header, earlier []history.Header) error {
	if header.Scenario != r.Result.Scenario {
		return fmt.Errorf("is of another scenario, %q", header.Scenario)
	}
	if header.Arm != arm {
		return fmt.Errorf("is of another arm, %q", header.Arm)
	}

	isSame := func(other history.Header) bool {
		return other.Namespace == header.Namespace && other.Start.Equal(header.Start)
	}
	if slices.ContainsFunc(earlier, isSame) {
		return errors.New("is a copy of an earlier run's")
	}

	// A run that was killed has not recorded how long it took.
	offset, took := header.Start.Sub(r.Result.Started), time.Duration(r.Result.Took)
	if offset < -clockSlack || (took > 0 && offset > took+clockSlack) {
		return fmt.Errorf("is from another time, %s", header.Start.UTC().Format(time.RFC3339))
	}
	return nil
}

// giveUp makes every arm inconclusive, whatever its histories say.
func (r *Run) giveUp(cause string) {
	r.Damaged = true
	r.unjudgeable = cause + getFreshCopy

	r.Result.OK = false
	r.Result.Arms = nil
	for _, name := range r.Scenario.ArmNames() {
		r.Result.Arms = append(r.Result.Arms, Unrun(name, verify.Inconclusive, r.unjudgeable))
	}
}

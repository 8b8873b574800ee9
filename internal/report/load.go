package report

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/report/scrub"
	"github.com/sparkgap/sparkgap/internal/report/timeline"
)

// logTail is how much of the end of each log a view holds.
const logTail = 64 << 10

// A view holds a history and the logs of every arm at once. These limits are on all of them together, and are those
// of one history by itself.
const (
	maxEntries = 500_000
	maxBytes   = 256 << 20
)

// load reads the run of each arm that is shown.
func load(run *rundir.Run) (*view, error) {
	public, err := scrub.New(run)
	if err != nil {
		return nil, err
	}

	v := &view{Result: public.Result(), public: public.Scenario()}
	v.correctOrigins()

	entries, bytes := 0, int64(0)
	for _, result := range v.Arms {
		a := &arm{Arm: result, faulted: len(run.Scenario.FaultsOf(result.Name)) > 0}
		if err := a.read(public); err != nil {
			return nil, err
		}
		v.arms = append(v.arms, a)
		if a.history == nil {
			continue
		}

		entries += len(a.history.Entries)
		bytes += run.HistorySize(a.Name, a.shown())
		for _, log := range a.logs {
			bytes += int64(len(log.Text))
		}
		if entries > maxEntries || bytes > maxBytes {
			return nil, fmt.Errorf("the arms of %s have more than the limit of %d entries or %d MiB to show: "+
				"'sparkgap verify -o json' still judges them", run.Scenario.Name, maxEntries, maxBytes>>20)
		}
	}

	v.main = mainArm(v.arms)
	return v, nil
}

// shown is the number of the run that stands for the arm. A run that was killed has not recorded one.
func (a *arm) shown() int { return max(1, a.Shown) }

func (a *arm) read(public *scrub.Run) error {
	h, err := public.History(a.Name, a.shown())
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, rundir.ErrNoHistory) {
		return nil
	}
	if err != nil {
		return err
	}

	logs, err := public.Logs(a.Name, a.shown(), logTail)
	if err != nil {
		return err
	}

	a.history, a.logs = h, logs
	a.lines = timeline.Of(h, a.Violations, public.Scenario())
	a.remedied = slices.ContainsFunc(a.lines, func(l timeline.Line) bool { return l.Lane == timeline.Remedy })
	return nil
}

// eachView loads one run at a time, so that memory does not grow with their number.
func eachView(runs []*rundir.Run, use func(*view)) error {
	for _, run := range runs {
		v, err := load(run)
		if err != nil {
			return err
		}
		use(v)
	}
	return nil
}

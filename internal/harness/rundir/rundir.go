package rundir

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

// The files of a run directory.
const (
	ResultFile   = "result.json"
	ScenarioFile = "scenario.yaml"
	ReportFile   = "report.md"
	HistoryFile  = "history.jsonl"
)

// Run is a run directory.
type Run struct {
	Dir    string
	Result Result
	// Scenario is as it was run: with the run's SLO and arms, and as a regression test if that was asked for.
	Scenario *scenario.Scenario
}

// Create makes the run directory parent/NAME. An earlier run there is kept as NAME.1, NAME.2 and so on. Until it is
// saved again, the new directory says that its arms were cut short.
func Create(parent string, s *scenario.Scenario, result Result) (*Run, error) {
	r := &Run{Dir: filepath.Join(parent, s.Name), Scenario: s, Result: result}
	r.Result.FormatVersion, r.Result.Scenario, r.Result.SLO = FormatVersion, s.Name, s.SLO
	for _, name := range s.ArmNames() {
		r.Result.Arms = append(r.Result.Arms, Unrun(name, verify.Inconclusive, "the run did not finish"))
	}
	if err := setAside(r.Dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(r.Dir, 0o755); err != nil {
		return nil, fmt.Errorf("%w: choose another directory with --out", err)
	}
	if err := os.WriteFile(filepath.Join(r.Dir, ScenarioFile), s.Source, 0o644); err != nil {
		return nil, err
	}
	return r, r.Save()
}

func setAside(dir string) error {
	if entries, _ := os.ReadDir(dir); len(entries) == 0 {
		return nil
	}
	if _, err := os.Stat(filepath.Join(dir, ResultFile)); err != nil {
		return fmt.Errorf("%s exists and is not a run directory: choose another with --out", dir)
	}
	for n := 1; ; n++ {
		aside := dir + "." + strconv.Itoa(n)
		if _, err := os.Lstat(aside); err != nil {
			return os.Rename(dir, aside)
		}
	}
}

// Save writes result.json, whole or not at all.
func (r *Run) Save() error {
	r.Result.OK = allOK(r.Result.Arms)
	data, err := json.MarshalIndent(r.Result, "", "  ")
	if err != nil {
		return err
	}
	path := filepath.Join(r.Dir, ResultFile)
	if err := os.WriteFile(path+".new", append(data, '\n'), 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func allOK(arms []Arm) bool { return !slices.ContainsFunc(arms, func(a Arm) bool { return !a.OK }) }

// Open reads a run directory.
func Open(dir string) (*Run, error) {
	r := &Run{Dir: dir}
	data, err := os.ReadFile(filepath.Join(dir, ResultFile))
	if err != nil {
		return nil, fmt.Errorf("%s is not a run directory (%w): name one that 'sparkgap run' wrote, such as OUT/crash-after-pod", dir, err)
	}
	if data, err = plain.Decode(data); err == nil {
		err = json.Unmarshal(data, &r.Result)
	}
	switch {
	case r.Result.FormatVersion > FormatVersion:
		return nil, fmt.Errorf("%s has format version %d and this sparkgap reads up to %d: upgrade sparkgap", dir, r.Result.FormatVersion, FormatVersion)
	case err != nil:
		return nil, fmt.Errorf("%s in %s is truncated or damaged (%w): get a fresh copy of the run", ResultFile, dir, err)
	case r.Result.FormatVersion < 1 || len(r.Result.Arms) == 0:
		return nil, fmt.Errorf("%s in %s was not written by sparkgap: it has no formatVersion or no arms", ResultFile, dir)
	}
	if r.Scenario, err = r.loadScenario(); err != nil {
		return nil, fmt.Errorf("the scenario of %s: %w", dir, err)
	}
	return r, nil
}

func (r *Run) loadScenario() (*scenario.Scenario, error) {
	s, err := scenario.Load(filepath.Join(r.Dir, ScenarioFile))
	if err == nil && r.Result.Expect == ExpectFixed {
		s, err = s.Fixed()
	}
	if err != nil {
		return nil, err
	}
	var names []string
	for _, arm := range r.Result.Arms {
		if _, ok := s.Arms[arm.Name]; !ok {
			return nil, fmt.Errorf("it has no arm %q, which %s lists: get a fresh copy of the run", arm.Name, ResultFile)
		}
		names = append(names, arm.Name)
	}
	return s.WithArms(names...).WithSLO(time.Duration(r.Result.SLO)), nil
}

// OpenAll reads a run directory, or all those in a directory that was given to --out, less the ones set aside.
func OpenAll(dir string) ([]*Run, error) {
	dirs := []string{dir}
	if _, err := os.Stat(filepath.Join(dir, ResultFile)); err != nil {
		results, _ := fs.Glob(os.DirFS(dir), "*/"+ResultFile)
		results = slices.DeleteFunc(results, func(result string) bool { return filepath.Ext(filepath.Dir(result)) != "" })
		if len(results) > 0 {
			dirs = nil
		}
		for _, result := range results {
			dirs = append(dirs, filepath.Join(dir, filepath.Dir(result)))
		}
	}
	var runs []*Run
	for _, dir := range dirs {
		r, err := Open(dir)
		if err != nil {
			return nil, err
		}
		runs = append(runs, r)
	}
	return runs, nil
}

// TrialDir is the directory of run n of an arm, from 1.
func (r *Run) TrialDir(arm string, n int) string { return filepath.Join(r.Dir, arm, strconv.Itoa(n)) }

// History reads the history of run n of an arm.
func (r *Run) History(arm string, n int) (*history.History, error) {
	path := filepath.Join(r.TrialDir(arm, n), HistoryFile)
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	h, err := history.Read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return h, nil
}

// Judge judges one history of an arm.
func (r *Run) Judge(arm string, h *history.History) Trial {
	faults := r.Scenario.FaultsOf(arm)
	return Trial{
		Judgement:  r.Scenario.Judge(arm, h),
		FaultFired: len(faults) > 0 && !slices.ContainsFunc(faults, func(name string) bool { return !h.Fired(name) }),
	}
}

// Rejudge replaces the verdicts, in memory, with those of the stored histories under an SLO. Zero is the run's own.
func (r *Run) Rejudge(slo time.Duration) error {
	r.Scenario = r.Scenario.WithSLO(slo)
	r.Result.SLO = r.Scenario.SLO
	for i, arm := range r.Result.Arms {
		var trials []Trial
		for n := 1; ; n++ {
			h, err := r.History(arm.Name, n)
			if errors.Is(err, fs.ErrNotExist) && n > arm.Runs {
				break
			}
			if err != nil {
				return fmt.Errorf("%w. The run directory must be copied whole", err)
			}
			trials = append(trials, r.Judge(arm.Name, h))
		}
		switch {
		case len(trials) > 0:
			r.Result.Arms[i] = Summarise(arm.Name, r.Scenario.Arms[arm.Name].Violates, trials)
		case arm.Verdict != Skipped:
			r.Result.Arms[i] = Unrun(arm.Name, verify.Inconclusive, cmp.Or(arm.Reason, "the arm has no history"))
		}
	}
	r.Result.OK = allOK(r.Result.Arms)
	return nil
}

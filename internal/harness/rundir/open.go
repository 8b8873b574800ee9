package rundir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify/history"
)

// maxResultSize has room for some 30,000 violations.
const maxResultSize = 8 << 20

// ErrNoHistory is History's error for a run of an arm that was stopped before it had recorded anything.
var ErrNoHistory = errors.New("the history is empty: the run was killed as it began, or the file is truncated")

// Open reads a run directory.
func Open(dir string) (*Run, error) {
	result, err := readResult(dir)
	if err != nil {
		return nil, err
	}

	r := &Run{Dir: dir, Result: result}
	if err := r.loadScenario(); err != nil {
		return nil, fmt.Errorf("the scenario of %s: %w", dir, err)
	}
	return r, nil
}

func readResult(dir string) (Result, error) {
	data, err := plain.ReadFile(filepath.Join(dir, ResultFile), maxResultSize)
	if errors.Is(err, plain.ErrTooLarge) {
		return Result{}, fmt.Errorf("%w: get a fresh copy of the run", err)
	}
	if err != nil {
		return Result{}, fmt.Errorf(
			"%s is not a run directory (%w): name one that 'sparkgap run' wrote, such as OUT/crash-after-pod", dir, err)
	}

	// A newer result may not decode, and its version says more than that error does.
	var result Result
	err = json.Unmarshal(data, &result)
	switch {
	case result.FormatVersion > FormatVersion:
		return Result{}, fmt.Errorf("%s has format version %d and this sparkgap reads up to %d: upgrade sparkgap",
			dir, result.FormatVersion, FormatVersion)
	case err != nil:
		return Result{}, fmt.Errorf("%s in %s is truncated or damaged (%w): get a fresh copy of the run", ResultFile, dir, err)
	case result.FormatVersion < 1 || len(result.Arms) == 0:
		return Result{}, fmt.Errorf("%s in %s was not written by sparkgap: it has no formatVersion or no arms", ResultFile, dir)
	}

	if result.Repeat == 0 {
		result.Repeat = repeatOf(result.Command)
	}
	return result, nil
}

// loadScenario reads the scenario, and holds the result against it.
func (r *Run) loadScenario() error {
	written, err := scenario.Load(filepath.Join(r.Dir, ScenarioFile))
	if err != nil {
		return err
	}

	s := written
	if r.Result.Expect == ExpectFixed {
		if s, err = written.Fixed(); err != nil {
			return err
		}
	}

	var listed []string
	for _, arm := range r.Result.Arms {
		if _, known := s.Arms[arm.Name]; !known {
			return fmt.Errorf("it has no arm %q, which %s lists: get a fresh copy of the run", arm.Name, ResultFile)
		}
		if slices.Contains(listed, arm.Name) {
			return fmt.Errorf("%s lists its arm %q twice: get a fresh copy of the run", ResultFile, arm.Name)
		}
		listed = append(listed, arm.Name)
	}
	r.Scenario = s.WithArms(listed...).WithSLO(time.Duration(r.Result.SLO))

	for _, arm := range written.ArmNames() {
		if !slices.Contains(listed, arm) && exists(r.TrialDir(arm, 1)) {
			r.giveUp(fmt.Sprintf("%s does not list the arm %s, which ran", ResultFile, arm))
		}
	}
	if written.Name != r.Result.Scenario {
		r.giveUp(fmt.Sprintf("%s is of the scenario %s, and %s of %s",
			ResultFile, r.Result.Scenario, ScenarioFile, written.Name))
	}
	return nil
}

// OpenAll reads a run directory, or all those in a directory that was given to --out, less the ones set aside. One of
// several that has lost its result.json is there too, and is inconclusive.
func OpenAll(dir string) ([]*Run, error) {
	dirs := runDirsIn(dir)
	if len(dirs) == 0 || exists(filepath.Join(dir, ResultFile)) {
		r, err := Open(dir)
		if err != nil {
			return nil, err
		}
		return []*Run{r}, nil
	}

	var runs []*Run
	for _, dir := range dirs {
		open := Open
		if !exists(filepath.Join(dir, ResultFile)) {
			open = openWithoutResult
		}

		r, err := open(dir)
		if err != nil {
			return nil, err
		}
		runs = append(runs, r)
	}
	return runs, nil
}

// runDirsIn returns the directories in out that hold any part of a run.
func runDirsIn(out string) []string {
	entries, _ := os.ReadDir(out) // Open says what is wrong with out.

	var dirs []string
	for _, entry := range entries {
		dir := filepath.Join(out, entry.Name())
		isSetAside := filepath.Ext(entry.Name()) != ""
		if !isSetAside && holdsPartOfRun(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func holdsPartOfRun(dir string) bool {
	parts := []string{ResultFile, ScenarioFile, ReportFile, path.Join("*", "*", HistoryFile)}
	return slices.ContainsFunc(parts, func(pattern string) bool {
		matches, _ := fs.Glob(os.DirFS(dir), pattern)
		return len(matches) > 0
	})
}

// openWithoutResult judges nothing, since only the result tells which arms were asked for, and under which SLO.
func openWithoutResult(dir string) (*Run, error) {
	s, err := scenario.Load(filepath.Join(dir, ScenarioFile))
	if err != nil {
		return nil, fmt.Errorf("%s has no %s, and its scenario cannot be read: %w", dir, ResultFile, err)
	}

	r := &Run{Dir: dir, Scenario: s, Result: Result{FormatVersion: FormatVersion, Scenario: s.Name, SLO: s.SLO}}
	r.giveUp(ResultFile + " is missing")
	return r, nil
}

// HistorySize returns the bytes of the history of run n of an arm, or 0 if there is none.
func (r *Run) HistorySize(arm string, n int) int64 {
	info, err := os.Stat(filepath.Join(r.TrialDir(arm, n), HistoryFile))
	if err != nil {
		return 0
	}
	return info.Size()
}

// History reads the history of run n of an arm.
func (r *Run) History(arm string, n int) (*history.History, error) {
	file := filepath.Join(r.TrialDir(arm, n), HistoryFile)
	info, err := os.Stat(file)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file", file)
	}
	if info.Size() == 0 {
		return nil, ErrNoHistory
	}

	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()

	h, err := history.Read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return h, nil
}

package rundir

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/google/renameio/v2"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify"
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
	// Damaged is set once a part of the directory has turned out to be missing, or to be another run's.
	Damaged bool

	// unjudgeable says why none of the histories can be judged, if that is so.
	unjudgeable string
}

// Create makes the run directory parent/NAME. An earlier run there is kept as NAME.1, NAME.2 and so on. Until it is
// saved again, the new directory says that its arms were cut short. The caller must hold a Claim on parent, or on a
// directory above it.
func Create(parent string, s *scenario.Scenario, result Result) (*Run, error) {
	result.FormatVersion = FormatVersion
	result.Scenario = s.Name
	result.SLO = s.SLO
	if result.Repeat == 0 {
		result.Repeat = repeatOf(result.Command)
	}
	for _, name := range s.ArmNames() {
		result.Arms = append(result.Arms, Unrun(name, verify.Inconclusive, "the run did not finish"))
	}

	r := &Run{Dir: filepath.Join(parent, s.Name), Scenario: s, Result: result}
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
	if !exists(filepath.Join(dir, ResultFile)) {
		return fmt.Errorf("%s exists and is not a run directory: choose another with --out", dir)
	}

	for n := 1; ; n++ {
		if aside := dir + "." + strconv.Itoa(n); !exists(aside) {
			return os.Rename(dir, aside)
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Save writes result.json, whole or not at all.
func (r *Run) Save() error {
	r.Result.OK = allOK(r.Result.Arms)
	data, err := json.MarshalIndent(r.Result, "", "  ")
	if err != nil {
		return err
	}

	path := filepath.Join(r.Dir, ResultFile)
	return renameio.WriteFile(path, append(data, '\n'), 0o644, renameio.WithTempDir(r.Dir))
}

// allOK reports whether an arm ran as expected, and every other did too or was skipped.
func allOK(arms []Arm) bool {
	anyOK := slices.ContainsFunc(arms, func(a Arm) bool { return a.OK })
	return anyOK && !slices.ContainsFunc(arms, func(a Arm) bool { return !a.OK && a.Verdict != Skipped })
}

// TrialDir is the directory of run n of an arm, from 1.
func (r *Run) TrialDir(arm string, n int) string { return filepath.Join(r.Dir, arm, strconv.Itoa(n)) }

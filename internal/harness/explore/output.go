package explore

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/google/renameio/v2"
)

// What an exploration writes into its directory.
const (
	ResultFile  = "explore.json"
	findingsDir = "findings"
	runsDir     = "runs"
	replaysDir  = "replays"
)

// Create prepares the directory. What an earlier exploration left there moves to earlier.1, earlier.2 and so on.
// Until it is saved again, the result says that the exploration was cut short.
func Create(dir, name string) (*Result, error) {
	r := &Result{
		FormatVersion: formatVersion,
		Scenario:      name,
		Reason:        "the exploration did not finish",
		Writes:        []string{},
		Plans:         []Plan{},
		Findings:      []Finding{},
	}

	if err := r.begin(dir); err != nil {
		return nil, fmt.Errorf("cannot write the results: %w. Choose another directory with --out", err)
	}
	return r, nil
}

func (r *Result) begin(dir string) error {
	if err := setAside(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return r.Save(dir)
}

func setAside(dir string) error {
	// The result goes last, since it is what marks the others as an exploration's.
	var earlier []string
	for _, name := range []string{findingsDir, runsDir, replaysDir, ResultFile} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			earlier = append(earlier, name)
		}
	}

	if len(earlier) == 0 {
		return nil
	}
	if !slices.Contains(earlier, ResultFile) {
		return fmt.Errorf("%s exists and is not from an exploration", filepath.Join(dir, earlier[0]))
	}

	aside, err := makeEarlierDir(dir)
	if err != nil {
		return err
	}

	for _, name := range earlier {
		if err := os.Rename(filepath.Join(dir, name), filepath.Join(aside, name)); err != nil {
			return err
		}
	}
	return nil
}

func makeEarlierDir(dir string) (string, error) {
	for n := 1; ; n++ {
		path := filepath.Join(dir, "earlier."+strconv.Itoa(n))
		if err := os.Mkdir(path, 0o755); !errors.Is(err, fs.ErrExist) {
			return path, err
		}
	}
}

// Save writes explore.json, whole or not at all.
func (r *Result) Save(dir string) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}

	return renameio.WriteFile(filepath.Join(dir, ResultFile), append(data, '\n'), 0o644)
}

// saveFinding writes the scenario that replays a finding, and returns its path within dir.
func saveFinding(dir, name string, source []byte) (string, error) {
	if err := os.MkdirAll(filepath.Join(dir, findingsDir), 0o755); err != nil {
		return "", err
	}

	file := filepath.Join(findingsDir, name+".yaml")
	return file, renameio.WriteFile(filepath.Join(dir, file), source, 0o644)
}

// Package bundle packs a run directory into one file that may be posted in public, and unpacks one that came from a
// stranger. A bundle is a gzipped tar archive of a run directory with its secrets removed.
package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/google/renameio/v2"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/report"
	"github.com/sparkgap/sparkgap/internal/report/scrub"
)

// logLimit is how much of the end of each log is packed.
const logLimit = 1 << 20

// Write packs a run into a file, whole or not at all. It replaces only another bundle, and fails if the packed run
// would be judged differently.
func Write(file string, run *rundir.Run) error {
	if err := checkReplaceable(file); err != nil {
		return err
	}

	pending, err := renameio.NewPendingFile(file,
		renameio.WithTempDir(filepath.Dir(file)), renameio.WithStaticPermissions(0o644))
	if err != nil {
		// The error itself names the temporary file.
		return fmt.Errorf("cannot write %s (%w): name a file in a directory that you can write to", file, errors.Unwrap(err))
	}
	defer func() { _ = pending.Cleanup() }() // There is nothing to do about a file that cannot be removed.

	if err := pack(pending, run); err != nil {
		return err
	}
	if err := checkJudgedAlike(pending.Name(), run); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}

func checkReplaceable(file string) error {
	info, err := os.Lstat(file)
	if err != nil {
		return nil // There is nothing to replace, or else writing will fail.
	}

	if info.Mode().IsRegular() {
		if info.Size() == 0 {
			return nil
		}
		if _, remove, err := Open(file); err == nil {
			return remove()
		}
	}
	return fmt.Errorf("%s exists and is not a bundle: choose another name", file)
}

func pack(w io.Writer, run *rundir.Run) error {
	public, err := scrub.New(run)
	if err != nil {
		return err
	}
	zipped := gzip.NewWriter(w)
	p := &packer{archive: tar.NewWriter(zipped), run: run, public: public}

	// The histories go first, since their command lines tell of secrets that may recur in the result.
	for _, arm := range run.Result.Arms {
		for n := 1; n <= arm.Runs; n++ {
			if err := p.addTrial(arm.Name, n); err != nil {
				return err
			}
		}
	}
	if err := p.addSummary(); err != nil {
		return err
	}

	if err := p.archive.Close(); err != nil {
		return err
	}
	return zipped.Close()
}

type packer struct {
	archive *tar.Writer
	run     *rundir.Run
	public  *scrub.Run
}

// add records no owner and one time, so that the archive tells nothing of the machine.
func (p *packer) add(name string, data []byte) error {
	err := p.archive.WriteHeader(&tar.Header{
		Name:    path.Join(p.run.Scenario.Name, name),
		Mode:    0o644,
		Size:    int64(len(data)),
		ModTime: p.run.Result.Started,
	})
	if err != nil {
		return err
	}

	_, err = p.archive.Write(data)
	return err
}

// addSummary adds the files at the top of the run directory.
func (p *packer) addSummary() error {
	result, err := json.MarshalIndent(p.public.Result(), "", "  ")
	if err != nil {
		return err
	}
	if err := p.add(rundir.ResultFile, append(result, '\n')); err != nil {
		return err
	}

	if err := p.add(rundir.ScenarioFile, p.public.Scenario().Source); err != nil {
		return err
	}

	var markdown bytes.Buffer
	if err := report.Write(&markdown, "markdown", p.run); err != nil {
		return err
	}
	return p.add(rundir.ReportFile, markdown.Bytes())
}

func (p *packer) addTrial(arm string, n int) error {
	dir := path.Join(arm, strconv.Itoa(n))

	lines, err := p.encodeHistory(arm, n)
	if err != nil {
		return err
	}
	if err := p.add(path.Join(dir, rundir.HistoryFile), lines); err != nil {
		return err
	}

	logs, err := p.public.Logs(arm, n, logLimit)
	if err != nil {
		return err
	}
	for _, log := range logs {
		if err := p.add(path.Join(dir, log.File), []byte(log.Text)); err != nil {
			return err
		}
	}
	return nil
}

func (p *packer) encodeHistory(arm string, n int) ([]byte, error) {
	h, err := p.public.History(arm, n)
	switch {
	case errors.Is(err, rundir.ErrNoHistory):
		return nil, nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w. The run directory must be copied whole", err)
	case err != nil:
		return nil, err
	}

	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	if err := encoder.Encode(h.Header); err != nil {
		return nil, err
	}
	for _, e := range h.Entries {
		if err := encoder.Encode(e); err != nil {
			return nil, err
		}
	}
	return lines.Bytes(), nil
}

func checkJudgedAlike(file string, run *rundir.Run) error {
	packed, remove, err := Open(file)
	if err != nil {
		return err
	}
	defer func() { _ = remove() }() // It is a temporary directory.

	if err := packed.Rejudge(0); err != nil {
		return err
	}
	original := *run
	original.Result.Arms = slices.Clone(run.Result.Arms)
	if err := original.Rejudge(0); err != nil {
		return err
	}

	for i, arm := range original.Result.Arms {
		if !judgedAlike(arm, packed.Result.Arms[i]) {
			return fmt.Errorf("the arm %s is judged differently once secrets are removed, so no bundle was written: "+
				"change the scenario so that no condition reads a secret, and run it again", arm.Name)
		}
	}
	return nil
}

func judgedAlike(a, b rundir.Arm) bool {
	sameCounts := a.Hits == b.Hits && a.AsExpected == b.AsExpected
	sameViolations := slices.Equal(scenario.Violated(a.Violations), scenario.Violated(b.Violations))
	return a.Verdict == b.Verdict && sameCounts && sameViolations
}

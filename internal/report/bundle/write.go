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
	"time"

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
	if err := replaceable(file); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(file), ".bundle-*")
	if err != nil {
		return fmt.Errorf("cannot write %s (%w): name a file in a directory that you can write to", file, errors.Unwrap(err))
	}
	defer os.Remove(f.Name())
	if err := errors.Join(pack(f, run), f.Chmod(0o644), f.Close()); err != nil {
		return err
	}
	if err := judgedAlike(f.Name(), run); err != nil {
		return err
	}
	return os.Rename(f.Name(), file)
}

func replaceable(file string) error {
	info, err := os.Lstat(file)
	if err != nil || info.Mode().IsRegular() && info.Size() == 0 {
		return nil
	}
	if info.Mode().IsRegular() {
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
	p := &packer{archive: tar.NewWriter(zipped), top: run.Scenario.Name, time: run.Result.Started}
	for _, arm := range run.Result.Arms {
		for n := 1; n <= arm.Runs; n++ {
			if err := p.trial(public, arm.Name, n); err != nil {
				return err
			}
		}
	}
	var markdown bytes.Buffer
	result, err := json.MarshalIndent(public.Result(), "", "  ")
	return errors.Join(err, report.Write(&markdown, "markdown", run),
		p.add(rundir.ResultFile, append(result, '\n')), p.add(rundir.ScenarioFile, public.Scenario().Source),
		p.add(rundir.ReportFile, markdown.Bytes()), p.archive.Close(), zipped.Close())
}

// packer records no owner and one time, so that the archive tells nothing of the machine.
type packer struct {
	archive *tar.Writer
	top     string
	time    time.Time
}

func (p *packer) add(name string, data []byte) error {
	err := p.archive.WriteHeader(&tar.Header{Name: path.Join(p.top, name), Mode: 0o644, Size: int64(len(data)), ModTime: p.time})
	if err == nil {
		_, err = p.archive.Write(data)
	}
	return err
}

func (p *packer) trial(public *scrub.Run, arm string, n int) error {
	h, err := public.History(arm, n)
	if errors.Is(err, rundir.ErrNoHistory) {
		return p.add(path.Join(arm, strconv.Itoa(n), rundir.HistoryFile), nil)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w. The run directory must be copied whole", err)
	}
	if err != nil {
		return err
	}
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	err = encoder.Encode(h.Header)
	for _, e := range h.Entries {
		err = errors.Join(err, encoder.Encode(e))
	}
	dir := path.Join(arm, strconv.Itoa(n))
	logs, logErr := public.Logs(arm, n, logLimit)
	err = errors.Join(err, logErr, p.add(path.Join(dir, rundir.HistoryFile), lines.Bytes()))
	for _, log := range logs {
		err = errors.Join(err, p.add(path.Join(dir, log.File), []byte(log.Text)))
	}
	return err
}

func judgedAlike(file string, run *rundir.Run) error {
	packed, remove, err := Open(file)
	if err != nil {
		return err
	}
	defer func() { _ = remove() }()
	original := *run
	original.Result.Arms = slices.Clone(run.Result.Arms)
	if err := errors.Join(original.Rejudge(0), packed.Rejudge(0)); err != nil {
		return err
	}
	for i, was := range original.Result.Arms {
		is := packed.Result.Arms[i]
		if is.Verdict != was.Verdict || is.Hits != was.Hits || is.AsExpected != was.AsExpected ||
			!slices.Equal(scenario.Violated(is.Violations), scenario.Violated(was.Violations)) {
			return fmt.Errorf("the arm %s is judged differently once secrets are removed, so no bundle was written: "+
				"change the scenario so that no condition reads a secret, and run it again", was.Name)
		}
	}
	return nil
}

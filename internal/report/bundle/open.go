package bundle

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
)

// A small archive can unpack into a full disk, or into more histories than can be judged in an hour.
const (
	maxBytes        = 512 << 20
	maxEntries      = 20_000
	maxHistoryLines = 2_000_000
)

var (
	errRefused    = errors.New("refusing this archive")
	errNotABundle = errors.New("this is not a sparkgap bundle: 'sparkgap report RUN_DIR --bundle FILE' writes one")
)

// Is reports whether path is a file that starts as a bundle does. Open tells whether it is one.
func Is(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}

	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()

	var magic [2]byte
	_, err = io.ReadFull(f, magic[:])
	return err == nil && magic == [2]byte{0x1f, 0x8b}
}

// Open unpacks a bundle into a temporary directory, which remove deletes. It writes only the files of a run
// directory, none of them executable, and refuses an archive with links or with names that lead outside. After an
// error nothing is left.
func Open(path string) (run *rundir.Run, remove func() error, err error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()

	dir, err := os.MkdirTemp("", "sparkgap-bundle-")
	if err != nil {
		return nil, nil, err
	}
	remove = func() error { return os.RemoveAll(dir) }

	run, err = read(f, dir, maxBytes)
	if err != nil {
		// The temporary directory is gone by the time that the message is read.
		reason := strings.ReplaceAll(err.Error(), dir+string(filepath.Separator), "")
		return nil, nil, errors.Join(fmt.Errorf("%s: %s", path, plain.Text(reason)), remove())
	}
	return run, remove, nil
}

func read(r io.Reader, dir string, limit int64) (*rundir.Run, error) {
	results, err := unpack(r, dir, limit)
	if err != nil {
		return nil, explain(err)
	}

	if len(results) == 0 {
		return nil, errNotABundle
	}
	if len(results) > 1 {
		return nil, fmt.Errorf("the archive holds %d runs, and a bundle holds one: "+
			"pack each with 'sparkgap report RUN_DIR --bundle FILE'", len(results))
	}
	return rundir.Open(filepath.Join(dir, path.Dir(results[0])))
}

func explain(err error) error {
	_, isLocal := errors.AsType[*fs.PathError](err)

	switch {
	case errors.Is(err, gzip.ErrHeader), errors.Is(err, tar.ErrHeader):
		return errNotABundle
	case isLocal, errors.Is(err, errRefused):
		return err
	}
	return fmt.Errorf("the bundle is truncated or damaged (%w): get a fresh copy", err)
}

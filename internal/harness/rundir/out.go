package rundir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// DefaultParent is where output goes if no directory is named.
const DefaultParent = "sparkgap-runs"

// NewOut makes an output directory that is named for the time, and that no other process gets: parent/TIME, or else
// parent/TIME-2 and so on.
func NewOut(parent string, now time.Time) (string, error) {
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return "", unwritable(err)
	}

	first := filepath.Join(parent, now.Format("20060102-150405"))
	dir := first
	for n := 2; ; n++ {
		err := os.Mkdir(dir, 0o755)
		if err == nil {
			return dir, nil
		}
		if !errors.Is(err, fs.ErrExist) {
			return "", unwritable(err)
		}
		dir = fmt.Sprintf("%s-%d", first, n)
	}
}

// Claim makes an output directory, and keeps other runs out of it until release is called or the process ends, however
// it ends. It does not wait for a directory that is taken.
func Claim(out string) (release func(), err error) {
	if err := os.MkdirAll(out, 0o755); err != nil {
		return nil, unwritable(err)
	}

	// The lock is on the directory itself, which leaves no file behind.
	lock := flock.New(out, flock.SetFlag(os.O_RDONLY))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, unwritable(err)
	}
	if !locked {
		return nil, fmt.Errorf("another sparkgap is writing to %s: wait for it, or choose another directory with --out", out)
	}

	// Unlocking fails only for a bad descriptor, and the lock ends with the process in any case.
	return func() { _ = lock.Unlock() }, nil
}

func unwritable(err error) error {
	return fmt.Errorf("cannot write the results: %w: choose another directory with --out", err)
}

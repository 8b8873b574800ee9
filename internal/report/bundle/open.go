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
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
)

// A small archive can unpack into a full disk.
const (
	maxBytes   = 512 << 20
	maxEntries = 20_000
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
	if run, err = read(f, dir, maxBytes); err != nil {
		reason := strings.ReplaceAll(err.Error(), dir+string(filepath.Separator), "")
		return nil, nil, errors.Join(fmt.Errorf("%s: %s", path, plain.Text(reason)), remove())
	}
	return run, remove, nil
}

func read(r io.Reader, dir string, limit int64) (*rundir.Run, error) {
	results, err := unpack(r, dir, limit)
	switch _, local := errors.AsType[*fs.PathError](err); {
	case errors.Is(err, gzip.ErrHeader), errors.Is(err, tar.ErrHeader), err == nil && len(results) == 0:
		return nil, errors.New("this is not a sparkgap bundle: 'sparkgap report RUN_DIR --bundle FILE' writes one")
	case local, errors.Is(err, errRefused):
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("the bundle is truncated or damaged (%w): get a fresh copy", err)
	case len(results) > 1:
		return nil, fmt.Errorf("the archive holds %d runs, and a bundle holds one: pack each with 'sparkgap report RUN_DIR --bundle FILE'", len(results))
	}
	return rundir.Open(filepath.Join(dir, path.Dir(results[0])))
}

var errRefused = errors.New("refusing this archive")

// unpack returns the names of the result files that it wrote.
func unpack(r io.Reader, dir string, limit int64) (results []string, err error) {
	unzipped, err := gzip.NewReader(r)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	tooLarge := fmt.Errorf("%w: it unpacks to more than %d MiB or %d files", errRefused, limit>>20, maxEntries)
	stream := &io.LimitedReader{R: unzipped, N: limit}
	archive := tar.NewReader(stream)
	for entries, room := 0, limit; ; entries++ {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, stream) // The checksum comes last.
		}
		switch {
		case stream.N == 0, entries > maxEntries, header != nil && header.Size > room:
			return nil, tooLarge
		case header == nil:
			return results, err
		case !filepath.IsLocal(header.Name):
			return nil, fmt.Errorf("%w: %q leads outside its directory", errRefused, header.Name)
		case header.Typeflag == tar.TypeDir, header.Typeflag == tar.TypeXGlobalHeader:
			continue
		case header.Typeflag != tar.TypeReg:
			return nil, fmt.Errorf("%w: %q is a link or a device, and a bundle holds only plain files", errRefused, header.Name)
		}
		room -= header.Size
		name := path.Clean(header.Name)
		if !belongs(path.Base(name)) {
			continue
		}
		if err := extract(root, name, archive); err != nil {
			return nil, err
		}
		if path.Base(name) == rundir.ResultFile {
			results = append(results, name)
		}
	}
}

// belongs reports whether a run directory has such a file. macOS's tar adds hidden ones.
func belongs(file string) bool {
	return slices.Contains([]string{rundir.ResultFile, rundir.ScenarioFile, rundir.HistoryFile}, file) ||
		path.Ext(file) == ".log" && !strings.HasPrefix(file, ".")
}

func extract(root *os.Root, name string, content io.Reader) error {
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w: it holds %q twice", errRefused, name)
	}
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Close())
}

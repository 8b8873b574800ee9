package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
)

// unpack writes an archive of up to limit bytes into dir, and returns the names of the result files in it.
func unpack(r io.Reader, dir string, limit int64) ([]string, error) {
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
	u := unpacker{root: root}

	// The sizes are added up too, since a sparse file is larger than its part of the stream.
	for entries, size := 0, int64(0); ; entries++ {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, stream) // The checksum comes last.
		}

		switch {
		case stream.N == 0, entries > maxEntries:
			return nil, tooLarge
		case header == nil:
			return u.results, err
		case header.Size > limit-size:
			return nil, tooLarge
		}

		size += header.Size
		if err := u.take(header, archive); err != nil {
			return nil, err
		}
	}
}

type unpacker struct {
	root         *os.Root
	results      []string
	historyLines lineLimiter
}

func (u *unpacker) take(header *tar.Header, content io.Reader) error {
	switch {
	case !filepath.IsLocal(header.Name):
		return fmt.Errorf("%w: %q leads outside its directory", errRefused, header.Name)
	case header.Typeflag == tar.TypeDir, header.Typeflag == tar.TypeXGlobalHeader:
		return nil
	case header.Typeflag != tar.TypeReg:
		return fmt.Errorf("%w: %q is a link or a device, and a bundle holds only plain files", errRefused, header.Name)
	}

	name := path.Clean(header.Name)
	switch file := path.Base(name); {
	case file == rundir.ResultFile:
		u.results = append(u.results, name)
	case file == rundir.HistoryFile:
		content = io.TeeReader(content, &u.historyLines)
	case file != rundir.ScenarioFile && !isLog(file):
		return nil
	}
	return u.extract(name, content)
}

// isLog leaves out the hidden files that macOS's tar adds.
func isLog(file string) bool { return path.Ext(file) == ".log" && !strings.HasPrefix(file, ".") }

func (u *unpacker) extract(name string, content io.Reader) error {
	if err := u.root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}

	f, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w: it holds %q twice", errRefused, name)
	}
	if err != nil {
		return err
	}

	_, err = io.Copy(f, content)
	return errors.Join(err, f.Close())
}

// lineLimiter counts the lines that are written to it, and fails past maxHistoryLines.
type lineLimiter int

func (l *lineLimiter) Write(text []byte) (int, error) {
	*l += lineLimiter(bytes.Count(text, []byte("\n")))
	if *l > maxHistoryLines {
		return 0, fmt.Errorf("%w: its histories have more lines than the limit of %d", errRefused, maxHistoryLines)
	}
	return len(text), nil
}

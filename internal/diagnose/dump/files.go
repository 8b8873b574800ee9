// Package dump gathers the objects that diagnose judges, from saved kubectl output or from a live cluster, and keeps
// track of which kinds it has seen all of.
package dump

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/internal/diagnose"
)

// Read reads files, directories and, for the path "-", stdin, as one dump. A directory may hold other files too, but
// a damaged dump is an error anywhere: what it lost could be taken for missing.
func Read(paths []string, stdin io.Reader) (*diagnose.Snapshot, error) {
	r := reader{collector: newCollector()}
	for _, path := range paths {
		if err := r.path(path, stdin); err != nil {
			return nil, err
		}
	}
	r.inferCoverage()
	return &r.Snapshot, nil
}

type reader struct {
	*collector
	bytes int64
}

func (r *reader) path(path string, stdin io.Reader) error {
	if path == "-" {
		return named("standard input", r.text(stdin, false))
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return named(path, err)
	case info.IsDir():
		return r.directory(path)
	}
	return r.file(path, false)
}

func (r *reader) directory(root string) error {
	var read, passedOver []string
	// The separator makes WalkDir follow a root that is a symbolic link.
	root += string(filepath.Separator)
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return named(path, err)
		}
		if hidden := path != root && strings.HasPrefix(entry.Name(), "."); hidden && entry.IsDir() {
			return filepath.SkipDir
		} else if hidden {
			return nil
		}
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return named(path, err)
		}
		extension := filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
		err = r.file(path, !slices.Contains([]string{".yaml", ".yml", ".json"}, extension))
		if isForeign(err) {
			passedOver = append(passedOver, entry.Name())
			return nil
		}
		read = append(read, path)
		return err
	})
	switch {
	case err != nil:
		return err
	case len(read) == 0:
		return named(root, errNoObjects)
	case len(passedOver) > 0:
		r.note("files in %s that are not dumps were passed over: %d, such as %s", root, len(passedOver), passedOver[0])
	}
	return nil
}

func (r *reader) file(path string, sniff bool) error {
	file, err := os.Open(path)
	if err != nil {
		return named(path, err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && !sniff && r.bytes+info.Size() > maxBytes {
		return named(path, errTooLarge)
	}
	return named(path, r.text(file, sniff))
}

// text reads one file. With sniff, a file that does not start like a dump is foreign.
func (r *reader) text(file io.Reader, sniff bool) error {
	source, err := newSource(file, &r.bytes)
	if sniff && (err != nil || !bytes.Contains(source.peek(), []byte("apiVersion"))) {
		return errNoObjects
	}
	if err != nil {
		return err
	}
	s := scanner{source: source, into: r.collector}
	return s.scan()
}

func named(name string, err error) error {
	if err == nil {
		return nil
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}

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
		if err := r.readPath(path, stdin); err != nil {
			return nil, err
		}
	}

	r.inferCoverage()
	return &r.Snapshot, nil
}

type reader struct {
	*collector
	totalBytes int64
}

func (r *reader) readPath(path string, stdin io.Reader) error {
	if path == "-" {
		return named("standard input", r.readText(stdin, false))
	}

	info, err := os.Stat(path)
	if err != nil {
		return named(path, err)
	}
	if info.IsDir() {
		return r.readDirectory(path)
	}
	return r.readFile(path, false)
}

func (r *reader) readDirectory(root string) error {
	// The separator makes WalkDir follow a root that is a symbolic link.
	root += string(filepath.Separator)
	files, err := visibleFiles(root)
	if err != nil {
		return err
	}

	var passedOver []string
	for _, path := range files {
		err := r.readFile(path, !isNamedAsDump(path))
		if isForeign(err) {
			passedOver = append(passedOver, filepath.Base(path))
		} else if err != nil {
			return err
		}
	}

	if len(passedOver) == len(files) {
		return named(root, errNoObjects)
	}
	if len(passedOver) > 0 {
		r.notef("files in %s that are not dumps were passed over: %d, such as %s", root, len(passedOver), passedOver[0])
	}
	return nil
}

// visibleFiles lists the plain files under root, and the links to such, less the hidden ones.
func visibleFiles(root string) ([]string, error) {
	var files []string
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return named(path, err)
		}

		isHidden := path != root && strings.HasPrefix(entry.Name(), ".")
		if isHidden && entry.IsDir() {
			return filepath.SkipDir
		}
		if isHidden {
			return nil
		}

		info, err := os.Stat(path)
		if err != nil {
			return named(path, err)
		}
		if info.Mode().IsRegular() {
			files = append(files, path)
		}
		return nil
	})
	return files, err
}

func isNamedAsDump(path string) bool {
	extension := filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
	return slices.Contains([]string{".yaml", ".yml", ".json"}, extension)
}

func (r *reader) readFile(path string, mayBeForeign bool) error {
	file, err := os.Open(path)
	if err != nil {
		return named(path, err)
	}
	defer file.Close()

	info, err := file.Stat()
	if err != nil {
		return named(path, err)
	}
	if !mayBeForeign && r.totalBytes+info.Size() > maxBytes {
		return named(path, errTooLarge)
	}
	return named(path, r.readText(file, mayBeForeign))
}

// readText reads one file. One that may be foreign is read only if it starts like a dump.
func (r *reader) readText(file io.Reader, mayBeForeign bool) error {
	source, err := newSource(file, &r.totalBytes)
	if mayBeForeign && (err != nil || !bytes.Contains(source.peek(), []byte("apiVersion"))) {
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

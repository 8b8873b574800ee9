// Package dump gathers the objects that diagnose judges, from saved kubectl output or from a live cluster, and keeps
// track of which kinds it has seen all of.
package dump

import (
	"bufio"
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

// Read reads files, archives, directories and, for the path "-", stdin, as one dump. A file that is named must be a
// whole dump. Within an archive or a directory, any other file is passed over with a note.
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
	// totalBytes counts the text that was read, and unpackedBytes all that came out of archives.
	totalBytes, unpackedBytes int64
	files                     int
	// depth counts the archives around the present file.
	depth int
}

func (r *reader) readPath(path string, stdin io.Reader) error {
	if path == "-" {
		return named("standard input", r.read("standard input", stdin, false))
	}

	info, err := os.Stat(path)
	if err != nil {
		return named(path, err)
	}
	if info.IsDir() {
		return named(path, r.readDirectory(path))
	}

	file, err := os.Open(path)
	if err != nil {
		return named(path, err)
	}
	defer file.Close()

	if r.totalBytes+info.Size() > maxBytes {
		return named(path, errTooLarge)
	}
	return named(path, r.read(path, file, false))
}

// readDirectory reads the plain files under root, and the links to such, less the hidden ones.
func (r *reader) readDirectory(root string) error {
	f := folder{reader: r, name: root}
	tree := os.DirFS(root)

	err := fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && path == ".":
			return err
		case isHidden(path) && entry.IsDir():
			return fs.SkipDir
		case err != nil:
			return f.add(path, 0, func() (io.ReadCloser, error) { return nil, err })
		case entry.IsDir():
			return nil
		}

		var size int64
		if info, err := fs.Stat(tree, path); err == nil {
			if !info.Mode().IsRegular() {
				return nil
			}
			size = info.Size()
		}
		return f.add(path, size, func() (io.ReadCloser, error) { return tree.Open(path) })
	})
	if err != nil {
		return err
	}
	return f.finish()
}

// read reads one file, which is an archive or text. One that may be foreign is read only if it starts like a dump.
func (r *reader) read(name string, file io.Reader, mayBeForeign bool) error {
	content, err := decompress(file)
	if err != nil {
		return err
	}

	buffered := bufio.NewReader(content)
	head, err := buffered.Peek(tarHeaderBytes)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case isZip(head):
		return r.readZip(name, file, buffered)
	case isTar(head):
		return r.readTar(name, buffered)
	}
	return r.readText(buffered, mayBeForeign)
}

func (r *reader) readText(text io.Reader, mayBeForeign bool) error {
	source := newSource(text, &r.totalBytes)
	head := bytes.Clone(source.peek())
	if mayBeForeign && !bytes.Contains(head, []byte("apiVersion")) {
		return errNoObjects
	}

	s := scanner{source: source, into: r.collector}
	err := s.scan()
	if err != nil && !isForeign(err) && namesJudgedKind.Match(head) {
		return lossError{err}
	}
	return err
}

func isNamedAsDump(path string) bool {
	extension := filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
	return slices.Contains([]string{".yaml", ".yml", ".json"}, extension)
}

func named(name string, err error) error {
	if err == nil {
		return nil
	}

	if pathError, ok := err.(*fs.PathError); ok { //nolint:errorlint // One that is wrapped has been named already.
		err = pathError.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}

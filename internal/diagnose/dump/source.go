package dump

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
)

// The limits on a dump. They are stated in docs/diagnose.md and in the command's help.
const (
	maxBytes       = 4 << 30  // all files together, after decompression
	maxObjectBytes = 16 << 20 // one object, or a YAML list that cannot be read item by item
	maxDepth       = 10_000   // levels of nesting; the JSON and YAML parsers have the same limit
	maxListDepth   = 4        // lists within lists
	maxAliasGrowth = 100      // how many times larger aliases may make a YAML document
)

var (
	errTooLarge       = fmt.Errorf("the dump is larger than the limit of %d GiB: dump one namespace at a time", maxBytes>>30)
	errObjectTooLarge = fmt.Errorf("more than the limit of %d MiB without the end of an object: save the dump with kubectl's -o json or -o yaml", maxObjectBytes>>20)
)

// source is the text of one file. It counts lines and enforces the limits on size.
type source struct {
	text   *bufio.Reader
	line   int    // of the next byte, from 1
	object int    // bytes read since the last object ended
	total  *int64 // shared by the files of a dump
	err    error  // the first failure to read
	buffer []byte
}

func newSource(r io.Reader, total *int64) (*source, error) {
	raw := bufio.NewReader(r)
	magic, err := raw.Peek(4)
	if err != nil && err != io.EOF {
		return nil, err
	}
	r = raw
	switch {
	case bytes.HasPrefix(magic, []byte{0x1f, 0x8b}):
		unzipped, err := gzip.NewReader(raw)
		if err != nil {
			return nil, damaged(err)
		}
		r = gzipReader{unzipped}
	case bytes.Equal(magic, []byte("PK\x03\x04")):
		return nil, errors.New("this is a zip archive: unpack it and give the directory")
	}
	s := &source{line: 1, total: total}
	s.text = bufio.NewReaderSize(sticky{plain.NewReader(r), &s.err}, 64<<10)
	return s, nil
}

// peek returns the next few lines' worth of text, and nothing at the end of the file.
func (s *source) peek() []byte {
	text, _ := s.text.Peek(4096) // a failure is kept in s.err
	return text
}

// readLine returns the next line with its newline. It is valid until the next call.
func (s *source) readLine() ([]byte, error) {
	s.buffer = s.buffer[:0]
	for {
		part, err := s.text.ReadSlice('\n')
		s.buffer = append(s.buffer, part...)
		if err := s.count(part); err != nil {
			return nil, err
		}
		if err == nil || err == io.EOF {
			return s.buffer, nil
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
	}
}

// Read stops at each closing bracket, so that a JSON decoder takes nothing of what follows its value.
func (s *source) Read(p []byte) (int, error) {
	if _, err := s.text.Peek(1); err != nil {
		return 0, err
	}
	text, _ := s.text.Peek(min(len(p), s.text.Buffered()))
	if end := bytes.IndexAny(text, "}]"); end >= 0 {
		text = text[:end+1]
	}
	if err := s.count(text); err != nil {
		return 0, err
	}
	return s.text.Discard(copy(p, text))
}

func (s *source) count(text []byte) error {
	s.line += bytes.Count(text, []byte("\n"))
	s.object += len(text)
	*s.total += int64(len(text))
	switch {
	case *s.total > maxBytes:
		return errTooLarge
	case s.object > maxObjectBytes:
		return errObjectTooLarge
	}
	return nil
}

// sticky keeps a reader's failure, which bufio.Reader.Peek would report only once.
type sticky struct {
	io.Reader
	err *error
}

func (s sticky) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if err != nil && err != io.EOF {
		*s.err = err
	}
	return n, err
}

type gzipReader struct{ *gzip.Reader }

func (g gzipReader) Read(p []byte) (int, error) {
	n, err := g.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(err)
	}
	return n, err
}

func damaged(err error) error {
	return fmt.Errorf("the gzip data is damaged or cut short (%w): copy the file again", err)
}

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

// source is the text of one file. It counts lines and enforces the limits on size.
type source struct {
	text        *bufio.Reader
	line        int    // of the next byte, from 1
	objectBytes int    // read since the last object ended
	totalBytes  *int64 // shared by the files of a dump
	err         error  // the first failure to read
	buffer      []byte
}

func newSource(content io.Reader, totalBytes *int64) *source {
	s := &source{line: 1, totalBytes: totalBytes}
	s.text = bufio.NewReaderSize(errorKeeper{plain.NewReader(content), &s.err}, 64<<10)
	return s
}

func decompress(file io.Reader) (io.Reader, error) {
	raw := bufio.NewReader(file)
	magic, err := raw.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}

	if !bytes.HasPrefix(magic, []byte{0x1f, 0x8b}) {
		return raw, nil
	}

	unzipped, err := gzip.NewReader(raw)
	if err != nil {
		return nil, damaged(err)
	}
	return gzipReader{unzipped}, nil
}

// endObject starts the count of an object's bytes again.
func (s *source) endObject() { s.objectBytes = 0 }

// skipByteOrderMark passes over the mark of a file that was appended to another.
func (s *source) skipByteOrderMark() {
	const mark = "\ufeff"
	if bytes.HasPrefix(s.peek(), []byte(mark)) {
		_, _ = s.text.Discard(len(mark)) // The bytes are buffered.
	}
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
	s.objectBytes += len(text)
	*s.totalBytes += int64(len(text))

	switch {
	case *s.totalBytes > maxBytes:
		return errTooLarge
	case s.objectBytes > maxObjectBytes:
		return errObjectTooLarge
	}
	return nil
}

// errorKeeper keeps a reader's failure, which bufio.Reader.Peek would report only once.
type errorKeeper struct {
	io.Reader
	err *error
}

func (s errorKeeper) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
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

var errGzip = errors.New("the gzip data is damaged or cut short")

func damaged(err error) error {
	if isPastLimit(err) {
		return err
	}
	return fmt.Errorf("%w (%w): copy the file again", errGzip, err)
}

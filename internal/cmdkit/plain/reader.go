package plain

import (
	"bufio"
	"io"
	"unicode/utf8"
)

const blockSize = 64 << 10

// NewReader is Decode for a text too large to hold in memory.
func NewReader(r io.Reader) io.Reader {
	raw := bufio.NewReaderSize(r, blockSize)
	start, err := raw.Peek(4)
	if err != nil && err != io.EOF {
		return &reader{err: err}
	}
	if from := utf16Of(start); from != nil {
		raw = bufio.NewReaderSize(from.NewDecoder().Reader(raw), blockSize)
	}
	return &reader{raw: raw}
}

type reader struct {
	raw   *bufio.Reader
	ready []byte
	err   error
}

func (r *reader) Read(p []byte) (int, error) {
	for len(r.ready) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.fill()
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	return n, nil
}

func (r *reader) fill() {
	block, err := r.raw.Peek(blockSize)
	if r.err = err; err == nil {
		block = block[:boundary(block)]
	}
	_, _ = r.raw.Discard(len(block)) // cannot fail: the bytes are buffered
	if r.ready, err = clean(block); err != nil {
		r.err = err
	}
}

// boundary returns a place near the end of block that is inside neither a character nor a line end.
func boundary(block []byte) int {
	for end := len(block) - 1; end > len(block)/2; end-- {
		if utf8.RuneStart(block[end]) && block[end-1] != '\r' {
			return end
		}
	}
	return len(block)
}

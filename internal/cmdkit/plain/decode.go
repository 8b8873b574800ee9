package plain

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrTooLarge is the cause of ReadFile's error for a file past its limit.
var ErrTooLarge = errors.New("too large")

// NewReader reads r as text: UTF-8, or what a byte order mark at its start says. The mark is dropped, and line ends
// stay as they are.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

// Decode is NewReader for a text in memory. It also turns CRLF into LF.
func Decode(data []byte) ([]byte, error) {
	text, err := io.ReadAll(NewReader(bytes.NewReader(data)))
	if err != nil {
		return nil, err
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), nil
}

// ReadFile reads and decodes a text file of at most limit bytes, which is a whole number of MiB.
func ReadFile(name string, limit int64) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()

	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is %w (the limit is %d MiB)", name, ErrTooLarge, limit>>20)
	}
	return Decode(data)
}

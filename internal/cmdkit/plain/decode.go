package plain

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

const byteOrderMark = "\ufeff"

// Decode turns a text file into UTF-8 with LF line ends and no byte order mark. It reads UTF-8, UTF-16 in either byte
// order with or without a mark, and Windows-1252, and refuses binary data. The result may share memory with data.
func Decode(data []byte) ([]byte, error) {
	if from := utf16Of(data); from != nil {
		if len(data)%2 != 0 {
			return nil, errors.New("the UTF-16 text ends in half a character, so it was cut short: save it again")
		}
		var err error
		if data, err = from.NewDecoder().Bytes(data); err != nil {
			return nil, fmt.Errorf("reading UTF-16: %w", err)
		}
	}
	return clean(data)
}

// clean does the part of Decode that can be done to any piece of a file that does not split a character or a CRLF.
func clean(data []byte) ([]byte, error) {
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, errors.New("this is binary data, not text: save it as UTF-8")
	}
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	if !utf8.Valid(data) {
		data = repair(data)
	}
	// Files that were joined with cat have a mark at the start of each part.
	for _, lineEnd := range []string{"\r\r\n", "\r\n", "\r", "\n" + byteOrderMark} {
		if bytes.Contains(data, []byte(lineEnd)) {
			data = bytes.ReplaceAll(data, []byte(lineEnd), []byte("\n"))
		}
	}
	return data, nil
}

// utf16Of returns the UTF-16 encoding that data is in, or nil. Without a mark it relies on the text starting in ASCII.
func utf16Of(data []byte) encoding.Encoding {
	unmarked := func(high int) bool {
		return len(data) >= 4 && data[high] == 0 && data[high+2] == 0 && data[1-high] != 0 && data[3-high] != 0
	}
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), unmarked(1):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), unmarked(0):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

// repair reads each byte that is not part of a UTF-8 character as Windows-1252.
func repair(data []byte) []byte {
	out := make([]byte, 0, len(data))
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == utf8.RuneError && size == 1 {
			r = charmap.Windows1252.DecodeByte(data[0])
		}
		out, data = utf8.AppendRune(out, r), data[size:]
	}
	return out
}

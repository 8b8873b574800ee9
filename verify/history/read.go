package history

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

const byteOrderMark = "\ufeff"

// Read parses a history. It passes over entries of a kind that it does not know, which a later version may have added.
//
// A last line that a crash cut short is left out; the history then has no End. If lines have been removed or added
// since the history was recorded, its End is Broken.
//
// It refuses a history of more than 256 MiB or 500,000 entries, or with a line of more than 16 MiB.
func Read(r io.Reader) (*History, error) { return read(r, formatLimits) }

func read(r io.Reader, limit limits) (*History, error) {
	lines := bufio.NewScanner(r)
	lines.Split(scanWholeLines)
	lines.Buffer(nil, limit.line+1)

	if !lines.Scan() && lines.Err() != nil {
		return nil, scanError(lines.Err(), limit)
	}
	header, err := parseHeader(lines.Bytes())
	if err != nil {
		return nil, err
	}

	p := parser{history: &History{Header: header}, limit: limit, used: usage{size: len(lines.Bytes())}}
	for lines.Scan() {
		if err := p.addLine(lines.Bytes()); err != nil {
			return nil, err
		}
	}
	if err := lines.Err(); err != nil {
		return nil, scanError(err, limit)
	}

	return p.history, nil
}

func parseHeader(line []byte) (Header, error) {
	var header Header
	err := json.Unmarshal(bytes.TrimPrefix(line, []byte(byteOrderMark)), &header)
	if err != nil || header.FormatVersion < 1 {
		return Header{}, errors.New("not a sparkgap history: the first line is not a header with a formatVersion")
	}

	if header.FormatVersion > formatVersion {
		return Header{}, fmt.Errorf("the history has format version %d and this sparkgap reads up to %d: "+
			"upgrade sparkgap", header.FormatVersion, formatVersion)
	}
	return header, nil
}

// parser builds a history from the lines after its header.
type parser struct {
	history *History
	limit   limits
	used    usage
	// parsed counts the entries so far, those of unknown kinds included.
	parsed int
}

func (p *parser) addLine(line []byte) error {
	var e Entry
	parseErr := json.Unmarshal(line, &e)

	p.used = p.used.plus(e, len(line))
	if err := p.limit.check(p.used, len(line)); err != nil {
		return pastLimit(err)
	}

	if parseErr != nil {
		isBlank := len(bytes.TrimSpace(line)) == 0
		isCutShort := !bytes.HasSuffix(line, []byte("\n"))
		if isBlank || isCutShort {
			return nil
		}

		number := p.used.entries + 1 // The header is line 1.
		return fmt.Errorf("line %d of the history is damaged (%w): get a fresh copy of the run", number, parseErr)
	}

	if e.End != nil {
		p.checkCount(e.End)
	}
	p.parsed++

	if isKnownKind := e != (Entry{At: e.At}); isKnownKind {
		p.history.Entries = append(p.history.Entries, e)
	}
	return nil
}

// checkCount marks the End as broken if it counts other entries than the file has. It then makes the count that of
// the entries kept, so that a history can be written out again as it was read.
func (p *parser) checkCount(end *End) {
	if end.Entries == 0 {
		return
	}

	if end.Entries != p.parsed {
		damage := fmt.Sprintf("the history was recorded with %d entries and now has %d, so lines were removed or added: "+
			"get a fresh copy of the run", end.Entries, p.parsed)
		if end.Broken != "" {
			damage += ". The run was broken too: " + end.Broken
		}
		end.Broken = damage
	}

	end.Entries = len(p.history.Entries)
}

// scanWholeLines is bufio.ScanLines, but keeps the newline: a line without one may have been cut short.
func scanWholeLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	advance, _, err = bufio.ScanLines(data, atEOF)
	if advance == 0 {
		return 0, nil, err
	}
	return advance, data[:advance], err
}

func scanError(err error, limit limits) error {
	if errors.Is(err, bufio.ErrTooLong) {
		return pastLimit(limit.lineTooLong())
	}
	return err
}

func pastLimit(err error) error {
	return fmt.Errorf("%w, and sparkgap records none that is: get a fresh copy of the run", err)
}

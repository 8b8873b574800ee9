package journal

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
)

// limits bounds the time and the memory that a Tally takes.
type limits struct {
	lineBytes int
	// textBytes bounds the text that is kept of one record.
	textBytes int

	// These count all the audits of one Tally together.
	bytes   int64
	lines   int
	objects int
}

// defaultLimits are far above real use. The largest record has a pod, of at most 1.5 MB, and 500 events; the usual one
// has 10 KB. All the names that Kubernetes allows in a record take 500 bytes.
var defaultLimits = limits{
	lineBytes: 64 << 20,
	textBytes: 2 << 10,
	bytes:     4 << 30,
	lines:     10_000_000,
	objects:   250_000,
}

// line is a Record without its evidence.
type line struct {
	Subject

	FormatVersion                  int
	Time, Due                      time.Time
	Remedy, Action, Cause, Message string
	Step                           Step
}

func (l line) textBytes() int {
	total := 0
	for _, text := range []string{
		l.APIVersion, l.Kind, l.Namespace, l.Name, string(l.UID), l.Remedy, l.Action, l.Cause, l.Message, string(l.Step),
	} {
		total += len(text)
	}
	return total
}

// Read adds one audit. A record may follow a prefix, as in the output of `kubectl logs --prefix --timestamps`. It stops
// with an error at the first line that passes a limit.
func (t *Tally) Read(r io.Reader) error { return t.read(r, defaultLimits) }

func (t *Tally) read(r io.Reader, limit limits) error {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(nil, limit.lineBytes)
	scanner.Split(new(lineSplitter).split)

	for number := 1; scanner.Scan(); number++ {
		t.lines++
		t.bytes += int64(len(scanner.Bytes())) + 1

		if err := t.readLine(scanner.Bytes(), limit); err != nil {
			return fmt.Errorf("line %d %w", number, err)
		}
		if err := t.checkTotals(limit); err != nil {
			return fmt.Errorf("%w: sum up a shorter period at a time", err)
		}
	}

	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a line is longer than %d MiB: an audit has one JSON object a line", limit.lineBytes>>20)
	}
	return scanner.Err()
}

// lineSplitter splits as bufio.ScanLines does, but searches no byte twice. ScanLines starts again after each read, which
// takes minutes for a long line that comes in small pieces.
type lineSplitter struct{ searched int }

func (s *lineSplitter) split(data []byte, atEOF bool) (advance int, token []byte, err error) {
	if !atEOF && bytes.IndexByte(data[s.searched:], '\n') < 0 {
		s.searched = len(data)
		return 0, nil, nil
	}

	s.searched = 0
	return bufio.ScanLines(data, atEOF)
}

// readLine returns an error that reads on from "line 7".
func (t *Tally) readLine(text []byte, limit limits) error {
	if len(bytes.TrimSpace(text)) == 0 {
		return nil
	}

	record, ok := parseLine(text)
	if !ok {
		t.otherLines++
		return nil
	}
	if record.FormatVersion != FormatVersion {
		return fmt.Errorf("has format version %d and this program reads %d: use the release that wrote it",
			record.FormatVersion, FormatVersion)
	}

	// Only a recovery's message is shown. The others can quote a pod's own, which may be long.
	if record.Step != Recovered {
		record.Message = ""
	}
	if record.textBytes() > limit.textBytes {
		return fmt.Errorf("has over %d bytes of names and reasons, which no guard writes: remove it", limit.textBytes)
	}

	t.add(record)
	return nil
}

// parseLine reports whether text is a record of any version.
func parseLine(text []byte) (line, bool) {
	// Most of a container's log can be told from a record without decoding it.
	start := bytes.IndexByte(text, '{')
	if start < 0 || !bytes.Contains(text, []byte(`"formatVersion"`)) {
		return line{}, false
	}

	var record line
	if err := json.Unmarshal(text[start:], &record); err != nil {
		return line{}, false
	}
	return record, record.FormatVersion != 0 && record.UID != "" && record.Step != ""
}

func (t *Tally) checkTotals(limit limits) error {
	switch {
	case t.bytes > limit.bytes:
		return fmt.Errorf("the audits have over %d GiB", limit.bytes>>30)
	case t.lines > limit.lines:
		return fmt.Errorf("the audits have over %d lines", limit.lines)
	case len(t.objects) > limit.objects:
		return fmt.Errorf("the audits are about over %d objects", limit.objects)
	default:
		return nil
	}
}

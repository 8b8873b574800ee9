package dump

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
)

// Command makes a dump that holds all that diagnose can use.
const Command = "kubectl get pods,configmaps,events,sparkapplications -n NAMESPACE -o yaml"

// foreignError says that a file is no dump at all, as opposed to a damaged one.
type foreignError string

func (e foreignError) Error() string { return string(e) + ". Make the dump with: " + Command }

const (
	errEmpty     foreignError = "the input is empty"
	errNoObjects foreignError = "there is no Kubernetes object in it"
	errDescribe  foreignError = "this is the output of kubectl describe, which leaves out too much"
	errTable     foreignError = "this is kubectl's table output, which leaves out too much"
)

var (
	jsonStart = regexp.MustCompile(`^[ \t]*(?:\{\s*["}]|\[\s*[{\]])`)
	// Kubernetes' field names start in lower case. Prose, prompts and kubectl's warnings seldom look like one.
	yamlKey       = regexp.MustCompile(`^["']?([a-z][\w.-]*)["']? *:(?:\s|$)`)
	describeStart = regexp.MustCompile(`^\s*Name:\s+\S`)
	tableHeader   = regexp.MustCompile(`^\s*(?:NAMESPACE|NAME|LAST SEEN)(?:\s+[A-Z(]{2}|\s*$)|^(?:pod|configmap)/\S+\s*$`)
)

// marginCharacters are those with which a pasted dump may be indented or quoted.
const marginCharacters = " \t>"

// scanner finds the JSON values and YAML documents in a text and passes over what surrounds them, such as prompts and
// code fences. It hands over a list's items one at a time, so that memory does not grow with the size of the text.
type scanner struct {
	*source
	into    *collector
	found   bool         // whether there was an object or a list, even an empty one
	foreign foreignError // what the text is, if nothing is found
	inLogs  bool         // whether this is among the logs that kubectl cluster-info dump adds

	// firstIndent is that of YAML on the very first line. A later document that is outdented from it shows that the
	// text began within an object.
	firstIndent int
	isOutdented bool
}

func (s *scanner) scan() error {
	s.foreign = errEmpty
	for len(s.peek()) > 0 && s.err == nil {
		if err := s.scanNext(); err != nil {
			// A failure to read says more than the syntax error that it caused.
			return cmp.Or(s.err, err)
		}
	}

	if s.err == nil && !s.found {
		return s.foreign
	}
	return s.err
}

// scanNext reads the value or the document that starts on the next line, or else passes over that line.
func (s *scanner) scanNext() error {
	s.skipByteOrderMark()

	ahead := s.peek()
	line := firstLine(ahead)
	text := bytes.TrimLeft(line, marginCharacters)
	margin := line[:len(line)-len(text)]
	if len(text) > 0 && s.foreign == errEmpty {
		s.foreign = errNoObjects
	}

	if s.line == 1 && startsYAML(text) {
		s.firstIndent = len(margin)
	}
	s.isOutdented = len(margin) < s.firstIndent

	switch {
	case s.inLogs || bytes.HasPrefix(line, []byte("==== START logs")):
		s.inLogs = !bytes.Contains(line, []byte("==== END logs"))
	case len(text) == 0, s.foreign == errDescribe && len(margin) > 0:
		// The indented lines of kubectl describe would pass for YAML.
	case jsonStart.Match(ahead):
		return s.scanJSON()
	case startsYAML(text):
		return s.scanYAML(bytes.Clone(margin))
	case describeStart.Match(line):
		s.foreign = errDescribe
	case tableHeader.Match(line) && s.foreign != errDescribe:
		s.foreign = errTable
	}

	_, err := s.readLine()
	return err
}

func startsYAML(text []byte) bool {
	if item, isItem := bytes.CutPrefix(text, []byte("- ")); isItem {
		return topKey(item) != "" || bytes.HasPrefix(item, []byte("&"))
	}

	if flow, isFlow := bytes.CutPrefix(text, []byte("{")); isFlow {
		flow = bytes.TrimSpace(flow)
		return len(flow) == 0 || topKey(flow) != ""
	}
	return topKey(text) != ""
}

// topKey returns the field that a line starts with, if it could be a field of a Kubernetes object.
func topKey(line []byte) string {
	if bytes.HasPrefix(line, []byte(" ")) {
		return "" // Most lines are indented, and the pattern is slow.
	}

	match := yamlKey.FindSubmatch(line)
	if match == nil {
		return ""
	}
	if key := string(match[1]); key != "error" && key != "warning" {
		return key
	}
	return ""
}

// firstLine returns the first line without its end, which may be CRLF.
func firstLine(text []byte) []byte {
	line, _, _ := bytes.Cut(text, []byte("\n"))
	return bytes.TrimRight(line, "\r")
}

func isForeign(err error) bool {
	_, ok := errors.AsType[foreignError](err)
	return ok
}

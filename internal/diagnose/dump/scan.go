package dump

import (
	"bytes"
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

// scanner finds the JSON values and YAML documents in a text and passes over what surrounds them, such as prompts and
// code fences. It hands over a list's items one at a time, so that memory does not grow with the size of the text.
type scanner struct {
	*source
	into    *collector
	found   bool         // whether there was an object or a list, even an empty one
	foreign foreignError // what the text is, if nothing is found
}

func (s *scanner) scan() error {
	s.foreign = errEmpty
	inLogs := false
	for ahead := s.peek(); len(ahead) > 0 && s.err == nil; ahead = s.peek() {
		line := firstLine(ahead)
		text := bytes.TrimLeft(line, " \t>")
		if len(text) > 0 && s.foreign == errEmpty {
			s.foreign = errNoObjects
		}
		var err error
		switch margin := line[:len(line)-len(text)]; {
		case inLogs || bytes.HasPrefix(line, []byte("==== START logs")): // of kubectl cluster-info dump
			inLogs = !bytes.Contains(line, []byte("==== END logs"))
			_, err = s.readLine()
		case len(text) == 0, s.foreign == errDescribe && len(margin) > 0:
			_, err = s.readLine()
		case jsonStart.Match(ahead):
			err = s.scanJSON()
		case startsYAML(text):
			err = s.scanYAML(string(margin))
		default:
			if describeStart.Match(line) {
				s.foreign = errDescribe
			} else if tableHeader.Match(line) && s.foreign != errDescribe {
				s.foreign = errTable
			}
			_, err = s.readLine()
		}
		if err != nil {
			return errOr(s.err, err)
		}
	}
	if s.err == nil && !s.found {
		return s.foreign
	}
	return s.err
}

func startsYAML(text []byte) bool {
	if item, ok := bytes.CutPrefix(text, []byte("- ")); ok {
		return topKey(item) != "" || bytes.HasPrefix(item, []byte("&"))
	}
	flow, ok := bytes.CutPrefix(text, []byte("{"))
	if flow = bytes.TrimSpace(flow); ok {
		return len(flow) == 0 || topKey(flow) != ""
	}
	return topKey(text) != ""
}

// topKey returns the field that a line starts with, if it could be a field of a Kubernetes object.
func topKey(line []byte) string {
	match := yamlKey.FindSubmatch(line)
	if match == nil {
		return ""
	}
	if key := string(match[1]); key != "error" && key != "warning" {
		return key
	}
	return ""
}

func firstLine(text []byte) []byte {
	line, _, _ := bytes.Cut(text, []byte("\n"))
	return line
}

// errOr prefers a failure to read to the syntax error that it caused.
func errOr(read, syntax error) error {
	if read != nil {
		return read
	}
	return syntax
}

func isForeign(err error) bool {
	_, ok := errors.AsType[foreignError](err)
	return ok
}

package redact

import (
	"regexp"
	"strings"
)

// YAML in a log or a message may be cut off or have other text around it, so it is read by its indentation and not
// by a parser.
var (
	blockStart = regexp.MustCompile(`^[ \t]*(?:- )?(?:` + key + `|value): +[|>][+\d-]*$`)
	secretKind = regexp.MustCompile(`^(?:- )?"?kind"?: "?Secret"?,?$`)
	secretData = regexp.MustCompile(`^(?:- )?"?(?:data|stringData)"?:`)
	flowValue  = regexp.MustCompile(`([{,] *"?[\w.-]+"?: *)(?:` + quoted + `|[^,}\n]+)`)
)

// hideBlocks hides, in place, the YAML values that span lines: block scalars with a sensitive name, and a Secret's data.
func hideBlocks(lines []string) {
	for i, line := range lines {
		isSensitive := sensitive(line)
		followsSensitive := i > 0 && sensitive(lines[i-1])
		if !isSensitive && !followsSensitive {
			continue
		}

		switch text := strings.TrimSpace(line); {
		case blockStart.MatchString(text):
			for j := i + 1; j < len(lines) && isUnder(lines[j], line); j++ {
				lines[j] = hideFrom(lines[j], indent(lines[j]))
			}
		case isSensitive && secretKind.MatchString(text):
			hideSecretData(lines, i)
		}
	}
}

// hideSecretData hides the data of the mapping that the given "kind: Secret" line belongs to.
func hideSecretData(lines []string, kind int) {
	first, end := mappingAround(lines, kind)

	for i := first; i < end; i++ {
		if indent(lines[i]) == indent(lines[kind]) && secretData.MatchString(strings.TrimSpace(lines[i])) {
			hideEntries(lines[i:])
		}
	}
}

// mappingAround returns the range of the lines of the mapping that the given "kind: Secret" line belongs to.
func mappingAround(lines []string, kind int) (first, end int) {
	depth := indent(lines[kind])
	startsItem := func(line string) bool {
		return indent(line) == depth && strings.HasPrefix(strings.TrimSpace(line), "- ")
	}
	belongs := func(line string) bool {
		text := strings.TrimSpace(line)
		if text == "" || indent(line) > depth {
			return true
		}
		return indent(line) == depth && text != "---" && !secretKind.MatchString(text)
	}

	first = kind
	for first > 0 && !startsItem(lines[first]) && belongs(lines[first-1]) {
		first--
	}

	end = kind + 1
	for end < len(lines) && belongs(lines[end]) && !startsItem(lines[end]) {
		end++
	}
	return first, end
}

// hideEntries hides the values of the mapping whose key is on the first line, and keeps their names.
func hideEntries(lines []string) {
	lines[0] = flowValue.ReplaceAllString(lines[0], keepLead)

	for i := 1; i < len(lines) && isUnder(lines[i], lines[0]); i++ {
		if continuesValue := indent(lines[i]) > indent(lines[1]); continuesValue {
			lines[i] = hideFrom(lines[i], indent(lines[i]))
		} else if colon := strings.Index(lines[i], ": "); colon >= 0 {
			lines[i] = hideFrom(lines[i], colon+len(": "))
		}
	}
}

func hideFrom(line string, from int) string {
	value := strings.TrimRight(line[from:], "\n")
	return line[:from] + maskLiteral(value) + line[from+len(value):]
}

func isUnder(line, parent string) bool {
	return strings.TrimSpace(line) == "" || indent(line) > indent(parent)
}

// indent counts a list item's dash as indentation.
func indent(line string) int {
	return len(line) - len(strings.TrimPrefix(strings.TrimLeft(line, " \t"), "- "))
}

package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/report/timeline"
)

// How much is shown of a thing, in characters or in items.
const (
	nameLimit      = 40
	lineLimit      = 160
	sentenceLimit  = 400
	paragraphLimit = 4 * sentenceLimit

	maxFindings = 5
	maxRows     = 20
)

func seconds(d time.Duration) string { return fmt.Sprintf("%.3fs", d.Seconds()) }

// lineText is a timeline line's text on one line, with its count.
func lineText(l timeline.Line, width int) string {
	if l.Mark == timeline.Violation {
		width = max(width, sentenceLimit)
	}

	text := clip(plain.Line(l.Text), width)
	if l.Times > 1 {
		return fmt.Sprintf("%s (%d times)", text, l.Times)
	}
	return text
}

// clip shortens s to n characters.
func clip(s string, n int) string {
	if runes := []rune(s); len(runes) > n {
		return string(runes[:n-3]) + "..."
	}
	return s
}

// first returns the first n items, and then one that counts the rest.
func first(n int, items []string) []string {
	if len(items) <= n+1 {
		return items
	}
	return append(slices.Clone(items[:n]), fmt.Sprintf("and %d more", len(items)-n))
}

func firstLine(s string) string {
	line, _, _ := strings.Cut(s, "\n")
	return line
}

// generatedID matches a UUID, or the id that Spark puts in the names of its objects.
var generatedID = regexp.MustCompile(`\b([0-9a-f]{4})(?:[0-9a-f]{12}|[0-9a-f]{4}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b`)

// abridge shortens generated ids, which would push the end of a line off the screen. The folds have them whole.
func abridge(s string) string { return generatedID.ReplaceAllString(s, "$1…") }

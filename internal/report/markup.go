package report

import (
	"html"
	"regexp"
	"strings"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
)

// markup is the language of an issue tracker. The methods that take raw text keep it text; the others take markup.
type markup interface {
	// text and code put raw text on one line.
	text(raw string) string
	code(raw string) string
	// block puts raw text in a box, and fold puts that box out of the way.
	block(language, raw string) string
	fold(rawTitle, language, raw string) string

	bold(s string) string
	heading(s string) string
	table(rows [][]string) string
	// limit is the most characters that the tracker takes in one post.
	limit() int
}

// markdown is GitHub's.
type markdown struct{}

var (
	// These match what GitHub would format; turn into a mention, a reference, an emoji or a link; or start a block with.
	markdownActive = regexp.MustCompile("[\\\\`*_\\[\\]<>|~$&]")
	markdownLinked = regexp.MustCompile(`(?i)\S*(?:@\w|#\d|gh-\d|://|www\.|:[\w+-]+:)\S*`)
	markdownLead   = regexp.MustCompile(`^(\d+)([.)](?:\s|$))|^([#+=-])`)
	backticks      = regexp.MustCompile("`+")
)

func (m markdown) text(raw string) string {
	raw = strings.TrimSpace(plain.Line(raw))
	escape := func(s string) string { return markdownActive.ReplaceAllString(s, `\$0`) }

	var out strings.Builder
	done := 0
	// A backslash does not stop a mention or a bare link, and a code span does.
	for _, at := range markdownLinked.FindAllStringIndex(raw, -1) {
		out.WriteString(escape(raw[done:at[0]]) + m.code(raw[at[0]:at[1]]))
		done = at[1]
	}
	out.WriteString(escape(raw[done:]))

	return markdownLead.ReplaceAllString(out.String(), `$1\$2$3`)
}

func (markdown) code(raw string) string {
	raw = plain.Line(raw)
	if strings.Contains(raw, "`") {
		raw = " " + raw + " "
	}

	fence := fenceFor(raw, 1)
	return fence + raw + fence
}

func fenceFor(raw string, least int) string {
	for _, run := range backticks.FindAllString(raw, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

func (markdown) block(language, raw string) string {
	fence := fenceFor(raw, 3)
	return fence + language + "\n" + strings.TrimRight(plain.Text(raw), "\n") + "\n" + fence
}

func (m markdown) fold(rawTitle, language, raw string) string {
	title := html.EscapeString(plain.Line(rawTitle))
	return "<details><summary><code>" + title + "</code></summary>\n\n" + m.block(language, raw) + "\n\n</details>"
}

func (markdown) bold(s string) string    { return "**" + s + "**" }
func (markdown) heading(s string) string { return "### " + s }
func (markdown) limit() int              { return 65536 }

var barePipe = regexp.MustCompile(`\\?\|`)

func (markdown) table(rows [][]string) string {
	var lines []string
	for i, row := range rows {
		line := "|"
		for _, cell := range row {
			line += " " + barePipe.ReplaceAllString(cell, `\|`) + " |" // A pipe ends a cell even within a code span.
		}
		lines = append(lines, line)

		if i == 0 {
			lines = append(lines, strings.Repeat("|---", len(row))+"|")
		}
	}
	return strings.Join(lines, "\n")
}

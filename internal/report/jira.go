package report

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
)

// jira is the wiki markup of Apache's JIRA.
type jira struct{}

var (
	// jiraActive matches markup, and the first character of what would become an emoticon, a link or a heading.
	// A hyphen within a word is no markup, and is matched only to be passed over.
	jiraActive = regexp.MustCompile(`\b-\b|[\\&<>*_+^~?{}\[\]|!#-]|\((?:[ynix/]|on|off|flag|flagoff)\)|://|[:;][()PpD]|^(?:h[1-6]|bq)\.`)
	noformat   = regexp.MustCompile(`(?i)\{(noformat)`)
)

func (jira) text(raw string) string {
	raw = strings.TrimSpace(plain.Line(raw))

	var out strings.Builder
	done := 0
	for _, match := range jiraActive.FindAllStringIndex(raw, -1) {
		at := match[0]
		out.WriteString(raw[done:at])
		out.WriteString(jiraEscape(raw, at))
		done = at + 1
	}
	return out.String() + raw[done:]
}

// jiraEscape returns what stands for the character at an index.
func jiraEscape(raw string, at int) string {
	c := raw[at]
	isWithinWord := at > 0 && at+1 < len(raw) && alphanumeric(raw[at-1]) && alphanumeric(raw[at+1])

	switch {
	case c == '-' && isWithinWord:
		return "-"
	case strings.IndexByte(`*_+^~?{}[]!#-`, c) >= 0:
		return `\` + string(c)
	}
	// The others have no escape, or one that a table does not heed.
	return fmt.Sprintf("&#%d;", c)
}

func alphanumeric(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

func (j jira) code(raw string) string { return "{{" + j.text(raw) + "}}" }

// block parts the one word that would end it from its brace, since nothing can be escaped inside.
func (jira) block(_, raw string) string {
	content := strings.TrimRight(plain.Text(raw), "\n")
	return "{noformat}\n" + noformat.ReplaceAllString(content, "{ $1") + "\n{noformat}"
}

// fold only titles the block: JIRA cannot collapse one.
func (j jira) fold(rawTitle, language, raw string) string {
	return "h5. " + j.text(rawTitle) + "\n" + j.block(language, raw)
}

func (jira) bold(s string) string    { return "*" + s + "*" }
func (jira) heading(s string) string { return "h3. " + s }
func (jira) limit() int              { return 32767 }

func (jira) table(rows [][]string) string {
	var lines []string
	for i, row := range rows {
		bar := "|"
		if i == 0 {
			bar = "||"
		}
		lines = append(lines, bar+" "+strings.Join(row, " "+bar+" ")+" "+bar)
	}
	return strings.Join(lines, "\n")
}

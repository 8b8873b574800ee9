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
	for _, at := range jiraActive.FindAllStringIndex(raw, -1) {
		i := at[0]
		out.WriteString(raw[done:i])
		switch c := raw[i]; {
		case c == '-' && i > 0 && i+1 < len(raw) && alphanumeric(raw[i-1]) && alphanumeric(raw[i+1]):
			out.WriteByte(c)
		case strings.IndexByte(`*_+^~?{}[]!#-`, c) >= 0:
			out.WriteString(`\` + string(c))
		default: // These have no escape, or one that a table does not heed.
			fmt.Fprintf(&out, "&#%d;", c)
		}
		done = i + 1
	}
	return out.String() + raw[done:]
}

func alphanumeric(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' }

func (j jira) code(raw string) string { return "{{" + j.text(raw) + "}}" }

// block parts the one word that would end it from its brace, since nothing can be escaped inside.
func (jira) block(_, raw string) string {
	return "{noformat}\n" + noformat.ReplaceAllString(strings.TrimRight(plain.Text(raw), "\n"), "{ $1") + "\n{noformat}"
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
	for bar := "||"; len(rows) > 0; bar, rows = "|", rows[1:] {
		lines = append(lines, bar+" "+strings.Join(rows[0], " "+bar+" ")+" "+bar)
	}
	return strings.Join(lines, "\n")
}

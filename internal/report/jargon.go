package report

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// jargon has sparkgap's own words, each with one that a reader of a post knows.
var jargon = []struct {
	word  *regexp.Regexp
	plain string
}{
	{regexp.MustCompile(`\b([Aa])n (arm|SLO|adopter|observer)\b`), "$1 $2"},
	{regexp.MustCompile(`\barm(s?)\b`), "case$1"},
	{regexp.MustCompile(`\bSLO(s?)\b`), "time limit$1"},
	{regexp.MustCompile(`\b(?:adopter|observer|reaper)\b`), "workaround"},
}

// plainly rewords what a scenario or the harness says, for somebody who has never heard of sparkgap.
func plainly(text string) string {
	for _, term := range jargon {
		text = term.word.ReplaceAllString(text, term.plain)
	}
	return text
}

// titleLimit leaves room for a prefix such as "[Bug] " in a title of under 80 characters.
const titleLimit = 72

// clauseEnd matches where a sentence can be cut.
var clauseEnd = regexp.MustCompile(`[;:,.] | (?:when|while|although|so|and) `)

// titleOf returns as many of a sentence's clauses as fit a title, or else as many words.
func titleOf(sentence string) string {
	title := strings.TrimSuffix(strings.Join(strings.Fields(sentence), " "), ".")
	if utf8.RuneCountInString(title) <= titleLimit {
		return title
	}

	head := string([]rune(title)[:titleLimit-len("...")])
	if ends := clauseEnd.FindAllStringIndex(head, -1); ends != nil && ends[len(ends)-1][0] > titleLimit/3 {
		return strings.TrimRight(head[:ends[len(ends)-1][0]], ";:,")
	}
	if space := strings.LastIndexByte(head, ' '); space > 0 {
		head = head[:space]
	}
	return head + "..."
}

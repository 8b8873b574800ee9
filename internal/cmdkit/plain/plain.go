// Package plain keeps other people's text plain: it decodes files as editors save them, and shows what a terminal
// would obey as visible escapes.
package plain

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text makes s safe to print. Control characters, bidirectional overrides and invalid UTF-8 are shown as Go escapes,
// such as \x1b. Newlines and tabs stay, and CRLF becomes LF.
func Text(s string) string {
	s = strings.ReplaceAll(s, "\r\n", "\n")
	if utf8.ValidString(s) && !strings.ContainsFunc(s, needsEscape) {
		return s
	}

	var out strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		character := s[:size]
		s = s[size:]

		isInvalid := r == utf8.RuneError && size == 1
		if isInvalid || needsEscape(r) {
			character = strings.Trim(strconv.QuoteToASCII(character), `"`)
		}
		out.WriteString(character)
	}
	return out.String()
}

// Line is Text for one line or table cell: each run of newlines and tabs becomes a space, or nothing at either end.
func Line(s string) string {
	return strings.Join(strings.FieldsFunc(Text(s), isNewlineOrTab), " ")
}

func isNewlineOrTab(r rune) bool { return r == '\n' || r == '\t' }

func needsEscape(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r) && !isNewlineOrTab(r)
	}
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

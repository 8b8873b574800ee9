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
	if utf8.ValidString(s) && !strings.ContainsFunc(s, obeyed) {
		return s
	}
	var out strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if obeyed(r) || r == utf8.RuneError && size == 1 {
			quoted := strconv.QuoteToASCII(s[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		} else {
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}

// Line is Text for one line or table cell: each run of newlines and tabs becomes a space, or nothing at either end.
func Line(s string) string {
	return strings.Join(strings.FieldsFunc(Text(s), layout), " ")
}

func layout(r rune) bool { return r == '\n' || r == '\t' }

func obeyed(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r) && !layout(r)
	}
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

package redact

import (
	"regexp"
	"strings"
)

// The pieces of the patterns.
var (
	word = anyOf(sensitiveWords)
	key  = `[\w.-]*` + word + `[\w.-]*`
)

const (
	quoted = `"(?:[^"\\\n]|\\.)*"|\\"(?:[^"\\\n]|\\[^"])*\\"|'[^'\n]*'`
	value  = `(` + quoted + `|["']?[^\s"']+)`
	// property is a dotted name with its separator. It takes neither "java.io.IOException: " nor "main.go:12".
	property = `spark\.[\w.-]+[ \t=:]+|[a-z]+(?:\.[\w-]+)+\.[a-z][\w-]*[ \t=:]+|[a-z]+\.[\w.-]+[ \t]*=[ \t]*`
)

// forms are the ways to write a setting. Group 1 is all that leads up to the value, and group 2 is the value.
var forms = []*regexp.Regexp{
	// A line of a properties file, spark-defaults.conf, an env file or YAML.
	regexp.MustCompile(`(?m)^([ \t]*(?:- |export )?` + key + `(?:[ \t]*=[ \t]*|:[ \t]+))(\S.*)`),
	regexp.MustCompile(`(?m)^([ \t]*[a-z]+\.` + key + `[ \t]+)([^\s=:].*)`),
	regexp.MustCompile(`(?m)^([ \t]*(?:` + property + `))(.*` + word + `.*)`),

	// Within a line: a quoted argument, key=value, a flag, JSON, a log message, and spark-submit --verbose.
	regexp.MustCompile(`("` + key + `=)((?:[^"\\\n]|\\[^"])+)\\?"`),
	regexp.MustCompile(`('` + key + `=)([^'\n]+)'`),
	regexp.MustCompile(`(` + key + `(?:=| = | -> ))` + value),
	regexp.MustCompile(`((?:^|\s)--?` + key + ` +)(` + quoted + `|[^\s"'-][^\s"']*)`),
	regexp.MustCompile(`(` + key + `\\?["'] ?: ?)(` + quoted + `)`),
	regexp.MustCompile(`((?:^|[\s,{(\[])(?:(?:fetch )?[\w.-]*` + word + `(?i:[._-]?key)?: ?|[\w-]+\.` + key + `: ))` + value),
	regexp.MustCompile(`(\([\w-]+\.` + key + `,)(.+)\)`),

	// A name and a value side by side: a container's env, and Hadoop's XML.
	regexp.MustCompile(`(name: ["']?` + key + `["']?[ \t]*\n[ \t]*value: +)(.+)`),
	regexp.MustCompile(`(name\\?["']?: ?\\?["']?` + key + `\\?["']?,\s*\\?["']?value\\?["']?: ?)(` + quoted + `|[^\s,}]+)`),
	regexp.MustCompile(`(?s)(<name>\s*` + key + `\s*</name>\s*<value>)(.*?)</value>`),
}

// reference matches what names a Secret or a token, and holds neither. The last is from a kubelet's message.
var reference = regexp.MustCompile(`(?:(?:^|[^\w.-])` +
	`(?:secret(?:Name|Type|Ref|KeyRef)|imagePullSecrets|automountServiceAccountToken|serviceAccountToken)` +
	`|fetch token)\\?["']? ?: *$`)

// hideSettings hides the value of each setting with a sensitive name. The patterns are slow, so they see only the
// lines that have a sensitive word, each with the two after it.
func hideSettings(s string) string {
	lines := strings.SplitAfter(s, "\n")
	hideBlocks(lines)

	var out strings.Builder
	for len(lines) > 0 {
		if !sensitive(lines[0]) {
			out.WriteString(lines[0])
			lines = lines[1:]
			continue
		}

		length := passageLength(lines)
		passage := strings.Join(lines[:length], "")
		for _, form := range forms {
			passage = hideValues(form, passage)
		}
		out.WriteString(passage)
		lines = lines[length:]
	}
	return out.String()
}

// passageLength counts the lines from the first, which is sensitive, until two in a row have not been.
func passageLength(lines []string) int {
	const following = 2

	length := 1 + following
	for i := 1; i < min(length, len(lines)); i++ {
		if sensitive(lines[i]) {
			length = i + 1 + following
		}
	}
	return min(length, len(lines))
}

func hideValues(form *regexp.Regexp, s string) string {
	var out strings.Builder
	done := 0
	for _, match := range form.FindAllStringSubmatchIndex(s, -1) {
		lead, valueStart, valueEnd := s[match[2]:match[3]], match[4], match[5]
		if reference.MatchString(lead) {
			continue
		}

		out.WriteString(s[done:valueStart])
		out.WriteString(maskLiteral(s[valueStart:valueEnd]))
		done = valueEnd
	}
	return out.String() + s[done:]
}

// maskLiteral hides a value and keeps the syntax around it.
func maskLiteral(literal string) string {
	value := strings.TrimRight(literal, ",\r")
	end := literal[len(value):]

	switch value {
	case "", "true", "false", "null", "{", "[", "{}", "[]", `""`, "''", "|", "|-", "|+", ">", ">-", ">+":
		return literal
	}
	isMasked := strings.TrimRight(value, `\})]`) == Mask
	if isMasked || strings.HasPrefix(value, "{secretName:") {
		return literal
	}

	for _, quote := range []string{`"`, `\"`, "'"} {
		if len(value) > len(quote) && strings.HasPrefix(value, quote) && strings.HasSuffix(value, quote) {
			return quote + Mask + quote + end
		}
	}
	return Mask + end
}

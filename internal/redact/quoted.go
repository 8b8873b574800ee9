package redact

import (
	"regexp"
	"strings"
)

// quotation is a way in which a log or a message quotes a setting. Its pattern has the groups key and value, and runs
// only on text that has its hint.
type quotation struct {
	hint    string
	pattern *regexp.Regexp
}

// quote builds a quotation from a pattern in which <q> is a quotation mark, <key> the name of an environment variable
// or a flag, <property> a dotted name, <quoted> a value in quotation marks, and <bare> one that may be without them.
func quote(hint, pattern string) quotation {
	expand := strings.NewReplacer(
		"(?P<key>", "(?P<key>", // It is a group that is written out.
		"<q>", `\\?["']`,
		"<key>", `(?P<key>[\w./-]+)`,
		"<property>", `(?P<key>(?:spark|fs|hadoop|hive)(?:\.[\w/-]+)+)`,
		"<quoted>", `(?P<value>`+quoted+`)`,
		"<bare>", `(?P<value>`+quoted+`|[^\s"']+)`,
	)
	return quotation{hint, regexp.MustCompile(expand.Replace(pattern))}
}

var quotations = []quotation{
	// A name and a value side by side, in either order: from fabric8, in YAML, in JSON or Python, and in Hadoop's XML.
	quote("value=", `\bname=<key>, value=(?P<value>.*?)(?:, valueFrom=|, additionalProperties=|\)(?:[\s,\]]|$))`),
	quote("Value:", `\bName:<key>,Value:(?P<value>.*?),ValueFrom:`),
	quote("value:", `(?m)^[ \t-]*name: ["']?<key>["']?[ \t\r]*\n[ \t]*value: +(?P<value>[^\r\n]+)`),
	quote("value:", `(?m)^[ \t-]*value: +(?P<value>[^\r\n]+)\r?\n[ \t]*name: ["']?<key>`),
	quote("value", `name(?:<q>)?: ?(?:<q>)?<key>(?:<q>)?,\s*(?:<q>)?value(?:<q>)?: ?(?P<value>`+quoted+`|[^\s,}]+)`),
	quote("value", `value(?:<q>)?: ?(?P<value>`+quoted+`|[^\s,}]+),\s*(?:<q>)?name(?:<q>)?: ?(?:<q>)?<key>`),
	quote("</value>", `(?:<name>\s*<key>\s*</name>\s*)?<value>(?P<value>[^<]+|<!\[CDATA\[(?s:.*?)\]\]>)</value>`),

	// Pairs, as Python and spark-submit --verbose print them, and the keys of a mapping.
	quote("(", `\(<q><key><q>, ?<quoted>\)`),
	quote("(", `(?m)\(<property>,(?P<value>.+)\)\r?$`),
	quote(":", `(?:^|[\s{,"'])<property>(?:<q>: ?|: )<bare>`),
	quote(":", `(?:^|[\s{,"'])(?P<key>(?i:[\w.-]*(?:passwd|passphrase|pwd|credentials?|[_.]pass|[_.]key)))(?:<q>: ?|: )<bare>`),

	// Arguments: in a list, and on a command line. A plain word after a flag is more likely to go on with a sentence.
	quote("-", `<q>(?P<key>--?[a-zA-Z][\w.-]*)<q>, ?(?P<value>"[^"=\n-][^"=\n]*=*"|'[^'=\n-][^'=\n]*=*')`),
	quote("-", `(?:^|\s)(?P<key>--[a-zA-Z][\w.-]*|-p) +(?P<value>`+quoted+`|[^\s"'-][^\s"']*)`),

	// key=value, where the key is a property, an environment variable, a flag or a parameter of a URL.
	quote("=", `(?:^|[\s"',(\[{=])(?:-D)?(?P<key>[a-z][\w-]*(?:\.[\w-]+)+|[A-Z][A-Z0-9_]+|--[a-zA-Z][\w.-]*|(?i:\w*(?:pass|passwd|pwd)))=<bare>`),
	quote("=", `[?&;](?P<key>[a-zA-Z][\w.-]*)=(?P<value>[^\s"'&;]+)`),
}

// hideQuoted hides the values of the settings in a text, unless they are harmless.
func (r *Redactor) hideQuoted(text string) string {
	if !strings.ContainsAny(text, " =,<") {
		return text
	}

	for _, q := range quotations {
		if strings.Contains(text, q.hint) {
			text = r.hideQuotation(q.pattern, text)
		}
	}
	return text
}

func (r *Redactor) hideQuotation(pattern *regexp.Regexp, text string) string {
	keyGroup, valueGroup := 2*pattern.SubexpIndex("key"), 2*pattern.SubexpIndex("value")

	var out strings.Builder
	done := 0
	for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
		key := text[max(0, match[keyGroup]):max(0, match[keyGroup+1])]
		start, end := match[valueGroup], match[valueGroup+1]
		isAfterFlag := strings.HasPrefix(key, "-") && text[start-1] == ' ' && text[start-2] != ','

		out.WriteString(text[done:start])
		out.WriteString(r.redactLiteral(key, text[start:end], isAfterFlag))
		done = end
	}
	return out.String() + text[done:]
}

// redactLiteral keeps the quotation marks around a value, and the punctuation that follows it in a sentence.
func (r *Redactor) redactLiteral(key, literal string, isAfterFlag bool) string {
	bare := strings.TrimRight(literal, `.,:;)]}\`+"`")
	if strings.HasSuffix(literal, "}}") {
		bare = literal // It ends in a placeholder.
	}
	value := strings.Trim(bare, `\"'`)

	isWord := plainWord.MatchString(value) && !sensitive(key) && !suspectKey.MatchString(key)
	if isAfterFlag && isWord || r.isHarmless(key, value) {
		return literal
	}

	kept := Mask
	if inner, innerValue, isSetting := strings.Cut(value, "="); isSetting && nestingFlag.MatchString(key) {
		kept = inner + "=" + r.redactLiteral(inner, innerValue, false)
	}
	return strings.Replace(literal, value, kept, 1)
}

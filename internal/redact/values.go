package redact

import (
	"encoding/base64"
	"encoding/json"
	"index/suffixarray"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// minValue is the shortest value that is looked for on its own. Shorter ones are too likely to be a part of a word.
const minValue = 6

// valueSet finds dropped values in other text.
type valueSet struct {
	values map[string]bool
	// lengths holds, for the first bytes of each value, the lengths of the values that start so, in ascending order.
	lengths map[string][]int
}

// vocabulary is what reports say in any case. To remove one of these words would hide nothing, and spoil them.
const vocabulary = "driver executor cluster client default kubernetes kubelet operator submitter sparkgap ConfigMap " +
	"Secret Service Pending Running Succeeded Failed " + Mask

// newValueSet takes each value whole, in pieces, and as programs encode it. It leaves out what is a part of one of
// the names, which are shown anyway.
func newValueSet(values []string, names map[string]bool) *valueSet {
	shown := suffixarray.New([]byte(vocabulary + " " + strings.Join(slices.Collect(maps.Keys(names)), " ")))
	isWorthHiding := func(value string) bool {
		return len(value) >= minValue && !looksLikeName(value) && shown.Lookup([]byte(value), 1) == nil
	}

	set := &valueSet{values: map[string]bool{}, lengths: map[string][]int{}}
	for _, value := range values {
		for _, form := range readingsOf(strings.TrimSpace(value)) {
			if isWorthHiding(form) {
				set.add(encodingsOf(form)...)
			}
		}
	}
	return set
}

func (s *valueSet) add(values ...string) {
	for _, value := range values {
		s.values[value] = true

		start := value[:minValue]
		if at, known := slices.BinarySearch(s.lengths[start], len(value)); !known {
			s.lengths[start] = slices.Insert(s.lengths[start], at, len(value))
		}
	}
}

// readingsOf returns a value with its pieces and, if it is text in base64 as a Secret's is, that text with its pieces.
func readingsOf(value string) []string {
	readings := append(pieces(value), value)

	decoded, err := base64.StdEncoding.Strict().DecodeString(value)
	isText := !slices.ContainsFunc(decoded, func(c byte) bool { return (c < ' ' || c > '~') && c != '\n' })
	if text := strings.TrimSpace(string(decoded)); err == nil && isText {
		readings = append(append(readings, text), pieces(text)...)
	}
	return readings
}

var escapeProperty = strings.NewReplacer(`\`, `\\`, ":", `\:`, "=", `\=`, "#", `\#`, "!", `\!`)

// encodingsOf returns a value as it is, in base64, in a URL, in JSON and in a properties file.
func encodingsOf(value string) []string {
	quoted, _ := json.Marshal(value) // A string can always be marshalled.

	return []string{
		value,
		base64.StdEncoding.EncodeToString([]byte(value)),
		url.QueryEscape(value),
		string(quoted[1 : len(quoted)-1]),
		escapeProperty.Replace(value),
	}
}

var (
	// piece is what stands between the punctuation of URLs, command lines, XML, JSON and YAML.
	piece     = regexp.MustCompile("[^\\s=;,&?\"'`:@<>(){}\\[\\]\\\\]+")
	plainWord = regexp.MustCompile(`^(?:[A-Z]?[a-z]{1,12}|[A-Z]{1,12})$`)
	// wording is a flag, a key, a host or a path: plain words, joined by punctuation or by their capitals.
	wording = regexp.MustCompile(`^[-./$]*` + wordingPart + `(?:[-./_]+` + wordingPart + `)*[./*]*$`)
)

const wordingPart = `(?:[A-Z]?[a-z]{1,13}(?:[A-Z][a-z]{2,12})*|[A-Z]{1,12}|s3[an]?|k8s|v?\d{1,3})`

// pieces returns the parts of a longer value, such as a file or a URL, that may be a secret by themselves: those that
// are not made of words, and a word that is given as the value of a credential.
func pieces(value string) []string {
	var found []string
	for _, at := range piece.FindAllStringIndex(value, -1) {
		text, before, after := value[at[0]:at[1]], value[max(0, at[0]-40):at[0]], value[at[1]:]
		switch {
		case len(text) < minValue:
		case strings.HasPrefix(after, "@"), followsCredential(before):
			found = append(found, text, text[strings.IndexByte(text, '/')+1:]) // Oracle writes user/password@host.
		case !wording.MatchString(text):
			found = append(found, text, strings.Trim(text, "/"))
		}
	}
	return found
}

func followsCredential(before string) bool {
	lead := strings.TrimRight(before, "=:\"' ")
	key := lead[strings.LastIndexAny(lead, " \n;&?,\"'")+1:]
	return lead != before && (sensitive(key) || suspectKey.MatchString(key))
}

// hide masks every byte that belongs to a value, so that values which overlap leave nothing of each other.
//
// A value that is a plain word is removed from sentences only. A text of one word is a state or a name, and may be
// the same by chance.
func (s *valueSet) hide(text string) string {
	if len(s.values) == 0 {
		return text
	}
	isSentence := strings.ContainsAny(text, " \t\n=:")

	var out strings.Builder
	done := 0
	for i := 0; i+minValue <= len(text); i++ {
		value := s.longestAt(text[i:])
		if value == "" || !isSentence && plainWord.MatchString(value) {
			continue
		}

		if i >= done {
			out.WriteString(text[done:i] + Mask)
		}
		done = max(done, i+len(value))
	}
	return out.String() + text[done:]
}

// longestAt returns the longest value that the text starts with, or "".
func (s *valueSet) longestAt(text string) string {
	for _, length := range slices.Backward(s.lengths[text[:minValue]]) {
		if length <= len(text) && s.values[text[:length]] {
			return text[:length]
		}
	}
	return ""
}

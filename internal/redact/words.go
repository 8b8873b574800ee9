package redact

import (
	"regexp"
	"slices"
	"strings"
)

// The words that make a name sensitive. They are those of Spark's (?i)secret|password|token|access[.]?key, widened to
// other spellings and to API and Azure account keys. Every other list and pattern of words is made from these.
var (
	credentialWords = []string{"secret", "password", "token"}
	keyWords        = spellKeys("access", "api", "account")
	sensitiveWords  = slices.Concat(credentialWords, keyWords)
)

func spellKeys(kinds ...string) []string {
	var spellings []string
	for _, kind := range kinds {
		for _, separator := range []string{"", ".", "_", "-"} {
			spellings = append(spellings, kind+separator+"key")
		}
	}
	return spellings
}

// anyOf returns a pattern that matches one of the words, in any case.
func anyOf(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = regexp.QuoteMeta(word)
	}
	return `(?i:` + strings.Join(quoted, "|") + `)`
}

// sensitive reports whether s has one of the words in it. It is much faster than a pattern.
func sensitive(s string) bool {
	s = strings.ToLower(s)
	return slices.ContainsFunc(sensitiveWords, func(word string) bool { return strings.Contains(s, word) })
}

// holdsCredential reports whether a field of any kind of object holds a credential. One that ends in "secret" mostly
// names a Secret instead.
func holdsCredential(field string) bool {
	field = strings.ToLower(field)
	if strings.HasSuffix(field, "secret") {
		return strings.HasSuffix(field, "clientsecret")
	}

	endsField := func(word string) bool { return strings.HasSuffix(field, word) }
	return endsField("secretkey") || slices.ContainsFunc(sensitiveWords, endsField)
}

// suspectKey matches what else people call a credential. Too many harmless keys have these words for patterns to
// remove their values, but a Redactor, which would keep a short number under any other key, does not keep it here.
var suspectKey = regexp.MustCompile(`(?i)pass(?:wd|phrase|code)|credential|(?:pass|pwd|(?:\b|_)(?:key|pin|sas|sig|p))$`)

var credentialName = regexp.MustCompile(`^[a-z.-]*` + anyOf(credentialWords) + `s?$`)

// looksLikeName reports whether a value, such as my-secret, is more likely to name a credential than to be one.
func looksLikeName(value string) bool { return credentialName.MatchString(value) }

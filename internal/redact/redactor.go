package redact

import (
	"regexp"
	"slices"
	"strings"
)

// Redactor redacts what belongs together, such as one job or one run. Let it learn all of that first: it drops a
// value in any case, but can remove it from other places, and heed spark.redaction.regex, only once it has seen them.
//
// The zero value is ready for use. A Redactor is not safe for concurrent use.
type Redactor struct {
	// allowed holds the keys and values that the caller knows to be harmless.
	allowed map[string]bool
	// settings and names hold all that has been learnt, harmless or not.
	settings map[pair]bool
	names    map[string]bool

	// keyRules and textRules are the jobs' own patterns, by their source.
	keyRules, textRules map[string]*regexp.Regexp

	// dropped is made from the rest when it is first needed.
	dropped *valueSet
}

// pair is a setting. An argument that follows no flag has no key.
type pair struct{ key, value string }

// secretKey is the key of a value that is never shown.
const secretKey = "secret"

// Allow makes keys or values harmless, unless the key that a value stands under names a credential.
func (r *Redactor) Allow(words ...string) {
	for _, word := range words {
		if word != "" { // That is the key of every argument that follows no flag.
			note(r, &r.allowed, word)
		}
	}
	r.LearnNames(words...)
}

// LearnNames notes what the caller shows in any case, so that it is not removed from text for being a dropped value too.
func (r *Redactor) LearnNames(names ...string) {
	for _, name := range names {
		note(r, &r.names, name)
	}
}

// Learn notes the values and the names in a Kubernetes object. What is not a JSON object teaches nothing.
func (r *Redactor) Learn(object []byte) {
	if fields, err := decode(object); err == nil {
		walker{learner{r}}.object(fields)
	}
}

// LearnField notes the value of one field, as Field takes it.
func (r *Redactor) LearnField(path, value string) { walker{learner{r}}.leaf(path, value) }

// LearnCommand notes the values on a command line.
func (r *Redactor) LearnCommand(argv []string) { learner{r}.command(argv) }

// Object redacts one Kubernetes object, or a list of them, and drops its managedFields. The result still decodes into
// its Go type. Names, labels, images, owners, states and references to Secrets are kept.
func (r *Redactor) Object(object []byte) ([]byte, error) { return rewrite(object, allowList{r}) }

// Field redacts the value of one field of an object. Its path has dots between the keys, as in spec.sparkConf.spark.a.
func (r *Redactor) Field(path, value string) string { return walker{allowList{r}}.leaf(path, value) }

// Command redacts a program's name and its arguments. It returns a new slice of the same length.
func (r *Redactor) Command(argv []string) []string { return allowList{r}.command(argv) }

// Text redacts a log or a message: the values that were learnt, settings that are written in a shape that it knows,
// and what the patterns find.
func (r *Redactor) Text(text string) string {
	if r.dropped == nil {
		r.dropped = newValueSet(r.Dropped(), r.names)
	}

	text = r.dropped.hide(text)
	for _, rule := range r.textRules {
		text = rule.ReplaceAllString(text, Mask)
	}
	return Text(r.hideQuoted(text))
}

// Dropped lists the learnt values that are not harmless.
func (r *Redactor) Dropped() []string {
	var values []string
	for s := range r.settings {
		if !r.isHarmless(s.key, s.value) {
			values = append(values, s.value)
		}
	}

	slices.Sort(values)
	return slices.Compact(values)
}

// note adds to one of the sets of a Redactor.
func note[T comparable](r *Redactor, set *map[T]bool, item T) {
	if (*set)[item] {
		return
	}

	if *set == nil {
		*set = map[T]bool{}
	}
	(*set)[item] = true
	r.dropped = nil
}

// heed takes up a job's own patterns. Java has syntax that Go lacks: such a pattern for keys matches every key, and
// such a pattern for text is left to the other rules.
func (r *Redactor) heed(key, source string) {
	if !strings.HasPrefix(key, "spark.") || !strings.HasSuffix(key, ".regex") || source == Mask || source == "" {
		return
	}
	if r.keyRules == nil {
		r.keyRules, r.textRules = map[string]*regexp.Regexp{}, map[string]*regexp.Regexp{}
	}

	rule, err := regexp.Compile(source)
	switch key {
	case "spark.redaction.regex", "spark.sql.redaction.options.regex":
		if err != nil {
			rule = regexp.MustCompile(`^spark\.|^[A-Z]`)
		}
		r.keyRules[source] = rule
	case "spark.redaction.string.regex", "spark.sql.redaction.string.regex":
		if err == nil && !rule.MatchString("") {
			r.textRules[source] = rule
		}
	}
}

// learner is the policy that changes nothing, and notes all.
type learner struct{ *Redactor }

func (l learner) setting(key, value string) string {
	if !l.settings[pair{key, value}] {
		l.heed(key, value)
		note(l.Redactor, &l.settings, pair{key, value})
		l.text(value)
	}
	return value
}

func (l learner) secret(value string) string { return l.setting(secretKey, value) }

func (l learner) annotation(key, value string) string { return redactAnnotation(l, key, value) }

func (l learner) file(name, content string) string { return redactFile(l, name, content) }

func (l learner) command(argv []string) []string { return redactCommand(l, argv) }

func (l learner) arguments(args []string) []string { return redactArguments(l, args) }

func (l learner) name(value string) string {
	note(l.Redactor, &l.names, value)
	return value
}

// text notes the credentials in a URL, which may be in any field.
func (l learner) text(value string) string {
	if !strings.Contains(value, ":") || !strings.ContainsAny(value, "@?;") || strings.ContainsAny(value, " \n") {
		return value
	}

	kept := Text(l.hideQuoted(value))
	for _, piece := range pieces(value) {
		if !strings.Contains(kept, piece) {
			note(l.Redactor, &l.settings, pair{secretKey, piece})
		}
	}
	return value
}

// allowList is the policy that keeps only what is known to be harmless.
type allowList struct{ *Redactor }

func (a allowList) setting(key, value string) string {
	if !a.isHarmless(key, value) {
		return mask(value)
	}
	return a.Text(value)
}

func (a allowList) secret(value string) string { return mask(value) }

func (a allowList) annotation(key, value string) string { return redactAnnotation(a, key, value) }

func (a allowList) file(name, content string) string { return redactFile(a, name, content) }

func (a allowList) command(argv []string) []string { return redactCommand(a, argv) }

func (a allowList) arguments(args []string) []string { return redactArguments(a, args) }

func (a allowList) name(value string) string { return value }

func (a allowList) text(value string) string { return a.Text(value) }

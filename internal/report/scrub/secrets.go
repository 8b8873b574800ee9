package scrub

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/internal/redact"
)

// minSecret is the shortest value that is looked for on its own. Shorter ones are too likely to be ordinary words.
const minSecret = 6

var (
	shortWord  = regexp.MustCompile(`^[a-zA-Z]{1,12}$`)
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*":?`)
	// ordinary matches paths, placeholders and truth values, which redaction hides for the sake of their names.
	ordinary = regexp.MustCompile(`^/|\{\{|^(?i:true|false)$`)
)

// secrets are the values that have been hidden so far, longest first.
type secrets []string

// removed returns what redaction took out of a text, if it took one piece, and that is not a user's name.
func removed(before, after string) (piece string, ok bool) {
	lead, trail, masked := strings.Cut(after, redact.Mask)
	isUser := strings.HasSuffix(lead, "/home/") || strings.HasSuffix(lead, "/Users/")
	if !masked || isUser || before == after {
		return "", false
	}

	piece, hasLead := strings.CutPrefix(before, lead)
	piece, hasTrail := strings.CutSuffix(piece, trail)
	return strings.TrimSpace(piece), hasLead && hasTrail
}

// learn remembers what redaction took out of a text, or out of each of its lines.
func (s *secrets) learn(before, after string) {
	value, ok := removed(before, after)
	if !ok {
		s.learnEach(strings.Split(before, "\n"), strings.Split(after, "\n"))
		return
	}

	if len(value) >= minSecret && !ordinary.MatchString(value) && !redact.LooksLikeName(value) {
		s.add(value)
		s.add(base64.StdEncoding.EncodeToString([]byte(value)))
	}

	// The value may itself be in base64, as a Secret's is. If it is not, little or nothing decodes.
	decoded, _ := base64.StdEncoding.Strict().DecodeString(value)
	if text := strings.TrimSpace(string(decoded)); len(text) >= minSecret && isPrintableASCII(text) {
		s.add(text)
	}
}

func isPrintableASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

// learnEach compares two or more texts with what redaction made of them.
func (s *secrets) learnEach(before, after []string) {
	if len(before) != len(after) || len(before) < 2 {
		return
	}

	for i := range before {
		s.learn(before[i], after[i])
	}
}

func (s *secrets) learnArgs(args []string) { s.learnEach(args, redact.Args(args)) }

func (s *secrets) add(value string) {
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }

	if at, known := slices.BinarySearchFunc(*s, value, longestFirst); !known {
		*s = slices.Insert(*s, at, value)
	}
}

func (s *secrets) hide(text string) string {
	for _, secret := range *s {
		text = strings.ReplaceAll(text, secret, redact.Mask)
	}
	return text
}

func (s *secrets) text(text string) string { return s.hide(redact.Text(text)) }

func (s *secrets) args(args []string) []string {
	args = redact.Args(args)
	for i, arg := range args {
		args[i] = s.hide(arg)
	}
	return args
}

// distinct returns the secrets that cannot be mistaken for a part of an object or a scenario, as a short word could
// be, or one that is within one of the names.
func (s *secrets) distinct(names []string) *secrets {
	var kept secrets
	for _, secret := range *s {
		isInName := slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, secret) })
		if !isInName && !shortWord.MatchString(secret) {
			kept = append(kept, secret)
		}
	}
	return &kept
}

// object redacts a Kubernetes object, and hides known values within its strings.
func (s *secrets) object(body []byte) ([]byte, error) {
	body, err := redact.JSON(body)
	if err != nil || len(*s) == 0 {
		return body, err
	}
	return jsonString.ReplaceAllFunc(body, s.hideInLiteral), nil
}

func (s *secrets) hideInLiteral(literal []byte) []byte {
	var text string
	if err := json.Unmarshal(literal, &text); err != nil {
		return literal // It is a key, which is matched with its colon.
	}

	if hidden := s.hide(text); hidden != text {
		literal, _ = json.Marshal(hidden) // A string can always be marshalled.
	}
	return literal
}

// Package redacttest plants random values under random names in every place where a job can hold a secret, and finds
// them again in an output.
package redacttest

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// Planter is a seeded source of secrets.
type Planter struct {
	random *rand.Rand
	// planted holds the text around each value, so that a leak says where it was planted.
	planted map[string]string
	// declared are the values that an object holds, which may therefore appear anywhere with no name.
	declared []string

	pod, application, configMap []byte
}

// New returns a Planter. The same seed and calls give the same secrets.
func New(seed uint64) *Planter {
	p := &Planter{random: rand.New(rand.NewPCG(seed, 0)), planted: map[string]string{}}
	p.pod, p.application, p.configMap = p.object(pod), p.object(application), p.object(configMap)
	return p
}

// Pod returns a driver pod named "planted-driver", as JSON.
func (p *Planter) Pod() []byte { return p.pod }

// Application returns a SparkApplication named "planted", as JSON.
func (p *Planter) Application() []byte { return p.application }

// ConfigMap returns a ConfigMap named "planted", as JSON.
func (p *Planter) ConfigMap() []byte { return p.configMap }

// Log returns new secrets in each shape in which a log quotes a setting, and those of Pod and Application with no name.
func (p *Planter) Log() string {
	return p.fill(log) + "with no name: " + strings.Join(p.declared, " ") + "\n"
}

// Plant fills a text: each $value with a new secret, each $name with a random word, and each $NAME with one in
// capitals. Log then repeats those secrets.
func (p *Planter) Plant(text string) string {
	before := maps.Clone(p.planted)
	text = p.fill(text)

	for _, value := range slices.Sorted(maps.Keys(p.planted)) {
		if before[value] == "" {
			p.declared = append(p.declared, value)
		}
	}
	return text
}

// Leaks describes each planted value that the output holds.
func (p *Planter) Leaks(output string) []string {
	var leaks []string
	for _, value := range slices.Sorted(maps.Keys(p.planted)) {
		if strings.Contains(output, value) {
			leaks = append(leaks, fmt.Sprintf("%s, planted after %q", value, p.planted[value]))
		}
	}
	return leaks
}

func (p *Planter) object(template string) []byte {
	fill := p.Plant
	if template == configMap {
		fill = p.fill // Not every reader of a job's pod and application reads its ConfigMaps.
	}

	object, err := json.Marshal(json.RawMessage(fill(template)))
	if err != nil {
		panic(err) // The templates are ours.
	}
	return object
}

var blank = regexp.MustCompile(`\$(?:value|name|NAME)`)

func (p *Planter) fill(text string) string {
	const lower = "abcdefghijklmnopqrstuvwxyz"

	var out strings.Builder
	done := 0
	for _, at := range blank.FindAllStringIndex(text, -1) {
		out.WriteString(text[done:at[0]])
		done = at[1]

		switch text[at[0]:at[1]] {
		case "$name":
			out.WriteString(p.word(lower, 5))
		case "$NAME":
			out.WriteString(strings.ToUpper(p.word(lower, 5)))
		default:
			value := p.word(lower+strings.ToUpper(lower)+"0123456789", 14)
			p.planted[value] = text[max(0, at[0]-40):at[0]] + "…"
			out.WriteString(value)
		}
	}
	return out.String() + text[done:]
}

// word returns at least that many characters of the alphabet.
func (p *Planter) word(alphabet string, least int) string {
	word := make([]byte, least+p.random.IntN(least))
	for i := range word {
		word[i] = alphabet[p.random.IntN(len(alphabet))]
	}
	return string(word)
}

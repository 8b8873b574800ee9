package scenario

import (
	"encoding/json"
	"regexp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Duration is written with its unit, as in 500ms, 10s or 2m.
type Duration time.Duration

func (d Duration) String() string { return time.Duration(d).String() }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

// Manifest is a Kubernetes object or a patch, as JSON.
type Manifest []byte

// MarshalJSON implements json.Marshaler.
func (m Manifest) MarshalJSON() ([]byte, error) { return json.RawMessage(m).MarshalJSON() }

// Head returns the manifest's type and metadata, as far as they can be read.
func (m Manifest) Head() metav1.PartialObjectMetadata {
	var head metav1.PartialObjectMetadata
	_ = json.Unmarshal(m, &head)
	return head
}

// Placeholder is a word that stands between {{ and }} for something that is known only when an arm runs.
type Placeholder string

// The placeholders. The first five are the arm's, and the others an actor's own.
const (
	Namespace  Placeholder = "namespace"
	Image      Placeholder = "image"
	Node       Placeholder = "node"    // empty in an arm that faults no node
	Webhook    Placeholder = "webhook" // the URL of the arm's webhook
	Port       Placeholder = "port"    // a free port on loopback
	Master     Placeholder = "master"
	Kubeconfig Placeholder = "kubeconfig"
	Scratch    Placeholder = "scratch"
	Sparkgap   Placeholder = "sparkgap"
)

var (
	armPlaceholders   = []Placeholder{Namespace, Image, Node, Webhook, Port}
	actorPlaceholders = slices.Concat(armPlaceholders, []Placeholder{Master, Kubeconfig, Scratch, Sparkgap})
	placeholder       = regexp.MustCompile(`\{\{([a-z]+)\}\}`)
)

// Values gives placeholders their values.
type Values map[Placeholder]string

// Expand replaces the placeholders that have a value, once.
func (v Values) Expand(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		if value, ok := v[Placeholder(match[2:len(match)-2])]; ok {
			return value
		}
		return match
	})
}

// ExpandManifest replaces placeholders inside a manifest's strings.
func (v Values) ExpandManifest(m Manifest) Manifest {
	escaped := Values{}
	for name, value := range v {
		quoted, _ := json.Marshal(value)
		escaped[name] = string(quoted[1 : len(quoted)-1])
	}
	return Manifest(escaped.Expand(string(m)))
}

package yamltree

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v3"
)

func expand(g *WithT, text string) (*yaml.Node, error) {
	var document yaml.Node
	g.Expect(yaml.Unmarshal([]byte(text), &document)).To(Succeed())
	return Expand(document.Content[0], Limits{Nodes: 100, Bytes: 1000, Depth: 10})
}

func TestOwnEntriesWinOverMergedOnesAndEarlierMergesOverLater(t *testing.T) {
	g := NewWithT(t)
	tree, err := expand(g, `
a: &a {x: 1, y: 2026-01-01}
b: &b {<<: *a, y: 0, z: .inf}
c: {<<: [*a, *b], x: true}`)
	g.Expect(err).NotTo(HaveOccurred())

	g.Expect(JSON(Field(tree, "c"), nil)).To(MatchJSON(`{"x": true, "y": "2026-01-01", "z": ".inf"}`))
	g.Expect(Field(tree, "c", "y")).To(BeIdenticalTo(Field(tree, "a", "y")))
	g.Expect(Field(tree, "c", "y", "deeper")).To(BeNil())
}

func TestEachLimitHolds(t *testing.T) {
	for name, text := range map[string]string{
		"nodes":     "a: &a [1,1,1,1,1,1,1,1,1,1]\nb: [" + strings.Repeat("*a,", 10) + "]",
		"bytes":     "a: &a " + strings.Repeat("x", 400) + "\nb: [*a, *a]",
		"depth":     strings.Repeat("[", 11) + strings.Repeat("]", 11),
		"own alias": "a: &a {<<: *a}",
	} {
		g := NewWithT(t)
		g.Expect(expand(g, text)).Error().To(MatchError(ErrTooLarge), name)
	}
}

func TestOnlyAMappingCanBeMerged(t *testing.T) {
	g := NewWithT(t)
	g.Expect(expand(g, "<<: 1")).Error().To(MatchError(ContainSubstring("other than a mapping")))
}

package scenario

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestSlipsAreNamedAndDoNotKeepAFileFromOpening(t *testing.T) {
	const clean = `
formatVersion: 1
name: slips
slo: 5s
actors:
  client: {command: [kubectl, get, pods, -n, "{{namespace}}", "{{ ds }}"]}
steps:
  - start: client
  - await: {kind: Pod}
  - await: {kind: PodChaos}
  - await: {request: {resource: pods/status}}
  - await: {request: {resource: widgets}}
arms:
  control: {use: [client]}
`
	g := NewWithT(t)
	g.Expect(mustParse(t, clean).Slips()).To(Succeed())

	for _, test := range []struct{ right, wrong, want string }{
		{"kind: Pod}", "kind: Pdo}", `:9: steps.2.await.kind: unknown kind "Pdo": did you mean "Pod"?`},
		{"pods/status", "pod/status", `unknown resource "pod": did you mean "pods"?`},
		{"{{namespace}}", "{{ namespace }}", "write {{namespace}}, with no spaces"},
	} {
		s := mustParse(t, strings.Replace(clean, test.right, test.wrong, 1))
		g.Expect(s.Slips()).To(MatchError(ContainSubstring(test.want)))
	}
}

func TestTheCatalogueHasNoSlips(t *testing.T) {
	g := NewWithT(t)
	all, err := LoadAll(Names())
	g.Expect(err).NotTo(HaveOccurred())
	for _, s := range all {
		g.Expect(s.Slips()).To(Succeed())
	}
}

//go:build !unit

// These tests take inputs that are too large for the race detector.

package dump

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestBadInputNamesItsCause(t *testing.T) {
	text, items := wedged()

	bomb := "kind: Pod\na0: &a0 [x,x,x,x,x,x,x,x,x]\n"
	for i := range 20 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}

	for name, test := range map[string]struct{ text, want string }{
		"empty":            {" \n", "the input is empty"},
		"prose":            {"hello\n", "no Kubernetes object"},
		"other JSON":       {`{"a":1}`, "no Kubernetes object"},
		"describe":         {"$ kubectl describe pod\nName:         a\nLabels:  a=b\n    memory: 1\n", "kubectl describe.*" + Command},
		"table":            {"NAME   READY   STATUS\na   0/1   Pending\n", "table output.*" + Command},
		"binary":           {"\x7fELF\x00\x00", "no Kubernetes object"},
		"zip":              {"PK\x03\x04", "archive is damaged"},
		"cut YAML":         {strings.Split(text, "- action")[0], "cut short"},
		"cut JSON":         {items[0][:200], "cut short"},
		"cut gzip":         {zipped(text)[:900], "gzip.*cut short"},
		"stray line":       {strings.Replace(text, "- action", "--More--\n- action", 1), "stray line"},
		"bad YAML":         {strings.Replace(text, "generation: 1", "generation: 1: 2", 1), "line 7: invalid YAML"},
		"wrong type":       {strings.Replace(text, "nodeName: n2", "nodeName: [n2]", 1), `Pod "pi-crash.*spec.nodeName`},
		"mistyped kind":    {strings.Replace(text, "kind: ConfigMap", "kind: Configmap", 1), `write "ConfigMap"`},
		"aliases":          {bomb, "aliases expand past the limit"},
		"own alias":        {"kind: Pod\na: &a [*a]\n", "limit"},
		"deep YAML":        {"kind: Pod\na: " + strings.Repeat("[", 2*maxDepth), "max depth of 10000"},
		"deep JSON":        {`{"a":` + strings.Repeat("[", 2*maxDepth), "max depth"},
		"deep lists":       {strings.Repeat(`{"kind":"List","items":[`, 9) + strings.Repeat("]}", 9), "limit of 4"},
		"many JSON values": {`{"kind":"Pod","spec":{"containers":[` + strings.Repeat("{},", maxObjectValues) + "{}]}}", "limit of 250000"},
		"many YAML values": {"kind: Pod\na: [" + strings.Repeat("a,", maxDocumentValues) + "]", "limit of 2000000"},
		"items twice":      {`{"items":[],"items":[],"kind":"List"}`, "items twice"},
		"endless line":     {zipped(strings.Repeat("a", maxObjectBytes+1)), "limit of 16 MiB"},
		"endless JSON":     {`{"a":"` + strings.Repeat("a", maxObjectBytes), "limit of 16 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(judge(test.text)).Error().To(MatchError(MatchRegexp(test.want)))
		})
	}
}

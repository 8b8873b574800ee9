package suggest

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestCheck(t *testing.T) {
	g := NewWithT(t)
	valid := []string{"local", "kind", "existing"}
	g.Expect(Check("cluster", "kind", valid)).To(Succeed())
	g.Expect(Check("cluster", "lokal", valid)).To(MatchError(`unknown cluster "lokal": did you mean "local"? (valid: local, kind, existing)`))
	g.Expect(Check("cluster", "exist", valid)).To(MatchError(ContainSubstring(`did you mean "existing"?`)))
	g.Expect(Check("cluster", "minikube", valid)).To(MatchError(`unknown cluster "minikube": (valid: local, kind, existing)`))
	g.Expect(Check("node", "a", nil)).To(MatchError(ContainSubstring("none to choose from")))
}

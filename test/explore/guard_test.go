package explore_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/explore"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify"
)

func TestNoFaultAtItsOwnWritesMakesTheGuardActWrongly(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	s, err := scenario.Load("testdata/guard.yaml")
	g.Expect(err).NotTo(HaveOccurred())

	x := explored(t, explore.Input{Scenario: s, Actors: []string{"guard"}}, explore.Options{})

	g.Expect(x.Plans).To(HaveEach(HaveField("Verdict", verify.Pass)))
	g.Expect(x.Plans).To(ContainElements(
		HaveField("Write", HavePrefix("delete pods wedged")),
		HaveField("Write", ContainSubstring("sparkapplications/status lost")),
		HaveField("Write", ContainSubstring("pods/status rejected-0-driver")),
	), "each remedy's write is faulted")
}

package guard_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	gt "github.com/sparkgap/sparkgap/internal/remedy/guardtest"
	"github.com/sparkgap/sparkgap/internal/remedy/journal"
)

// Pods that fall due together share a list of events. Each must still be judged by its own, and audited with them.
func TestPodsDueTogetherKeepTheirOwnEvents(t *testing.T) {
	r := newRig(t)
	g := r.guard().start("--apply", "--grace", "8s")
	pulling := sequence("pulling", 2)
	for _, name := range pulling {
		r.submit(name, gt.Annotation("sparkgap.dev/pull", "hold"))
		r.wedge("beside-" + name)
	}
	for _, name := range pulling {
		r.Eventually(r.events).WithArguments(name).Should(ContainElement(HaveField("Reason", "Pulling")))
		r.uncomplete(name)
	}
	r.Eventually(r.alive).Should(ConsistOf(pulling))
	intents := slices.DeleteFunc(g.records(), func(record journal.Record) bool { return record.Step != journal.Intent })
	r.Expect(intents).NotTo(BeEmpty())
	for _, intent := range intents {
		r.Expect(intent.Name).To(HavePrefix("beside-"))
		r.Expect(intent.Events).To(HaveEach(ContainSubstring(string(intent.UID))))
	}
}

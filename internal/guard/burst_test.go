//go:build !unit

package guard_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	gt "github.com/sparkgap/sparkgap/internal/remedy/guardtest"
	"github.com/sparkgap/sparkgap/internal/remedy/journal"
)

// The first list is held until every worker wants one, so that the count does not depend on the machine's speed.
func TestABurstDoesNotListEventsForEachPod(t *testing.T) {
	r := newRig(t)
	const burst = 8
	for _, name := range sequence("etl", burst) {
		r.wedge(name, gt.Gated)
	}

	g := r.guard()
	hold := g.inject(apiproxy.Hold, "list", "events")
	g.start("--apply", "--grace", "2s")
	r.Eventually(r.count).WithArguments("get", "namespaces").Should(BeNumerically(">", burst))

	hold.Release()

	r.Eventually(r.alive).Should(BeEmpty())
	r.Expect(r.count("list", "events")).To(BeNumerically("<=", burst/2))
}

// count is how many such requests the guards have made.
func (r *rig) count(verb, resource string) int {
	n := 0
	for _, request := range r.requests() {
		if request.Verb == verb && request.Resource == resource {
			n++
		}
	}
	return n
}

// Pods that fall due together share a list of events. Each must still be judged by its own, and audited with them.
func TestPodsDueTogetherKeepTheirOwnEvents(t *testing.T) {
	r := newRig(t)
	pulling := sequence("pulling", 2)
	for _, name := range pulling {
		r.submit(name, gt.Annotation("sparkgap.dev/pull", "hold"))
		r.wedge("beside-" + name)
	}

	// The guard starts only once every event is there, however long the kubelet takes.
	for _, name := range pulling {
		r.Eventually(r.events).WithArguments(name).Should(ContainElement(HaveField("Reason", "Pulling")))
		r.Eventually(r.events).WithArguments("beside-" + name).ShouldNot(BeEmpty())
		r.uncomplete(name)
	}

	g := r.guard().start("--apply", "--grace", "2s")
	r.Eventually(r.alive).Should(ConsistOf(pulling))

	intents := slices.DeleteFunc(g.records(), func(record journal.Record) bool { return record.Step != journal.Intent })
	r.Expect(intents).NotTo(BeEmpty())

	for _, intent := range intents {
		r.Expect(intent.Name).To(HavePrefix("beside-"))
		r.Expect(intent.Events).To(HaveEach(ContainSubstring(string(intent.UID))))
	}
}

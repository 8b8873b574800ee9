//go:build real

package explore_test

import (
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/explore"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/testenv"
)

func TestRealSparkWedgesItsDriver(t *testing.T) {
	for _, version := range []string{"3.5.3", "4.1.2"} {
		t.Run(version, func(t *testing.T) {
			home := testenv.Spark(t, version)
			t.Setenv("SPARK_HOME", home)

			in := explore.Input{Command: submit(filepath.Join(home, "bin", "spark-submit"))}
			x := explored(t, in, explore.Options{Faults: []explore.Fault{explore.CrashBefore}})

			expectTheWedge(t, x.Result, 1)
			x.expectReplays(t)
		})
	}
}

func TestRealKubeflowLosesItsStatusWriteByEndStateAlone(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	s, err := scenario.Load("lost-status-write")
	g.Expect(err).NotTo(HaveOccurred())

	in := explore.Input{Scenario: s, Ignore: []string{explore.AllInvariants}}
	x := explored(t, in, explore.Options{Faults: []explore.Fault{explore.CrashBefore}})

	g.Expect(x.Plans).To(ContainElement(And(
		HaveField("Name", "crash-before-pi-to-submitted"),
		HaveField("Finding", BeNumerically(">", 0)),
		HaveField("Violations", And(
			HaveEach(HaveField("Invariant", explore.SameEndState)),
			ContainElement(HaveField("Message", ContainSubstring("state is 'FAILED', and after a clean run it is 'COMPLETED'"))),
		)),
	)))
	x.expectReplays(t)
}

func TestRealKubeflowMissesAnEditWhileItIsDown(t *testing.T) {
	t.Parallel()
	in := explore.Input{System: "kubeflow", Workloads: []string{"run"}}
	x := explored(t, in, explore.Options{Faults: []explore.Fault{explore.EditWhileDown}, SLO: 10 * time.Second})

	NewWithT(t).Expect(x.Findings).To(ContainElement(And(
		HaveField("Title", HavePrefix("The job's newest spec never runs when its spec is edited while the operator is down")),
		HaveField("Plans", ContainElement("run-edit-while-down-pi-submitted-to-running")),
	)))
}

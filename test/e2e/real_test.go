//go:build real

package e2e_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/host/engine"
	"github.com/sparkgap/sparkgap/internal/testenv"
	"github.com/sparkgap/sparkgap/verify/history"
)

func TestRealSpark(t *testing.T) {
	g := NewWithT(t)
	for version, names := range map[string][]string{"3.5.3": {"crash-after-pod", "lost-status-write"}, "4.1.2": {"crash-after-pod"}} {
		// The remedy shares the CPUs with the JVMs of the other arms, which the 5s of crash-after-pod do not allow for.
		o := run(t, append(names, "--spark", version, "--slo", "10s")...)
		g.Expect(o).To(exitWith(0))
		g.Expect(o.saved(t, names[0]).Result.Environment.Parts).To(ContainElement(rundir.Part{Name: "spark-submit", Version: version, Note: "unmodified"}))
	}
}

func TestTheKubeflowFindingsOutsideTheCatalogue(t *testing.T) {
	g := NewWithT(t)
	files, err := filepath.Glob("../../scenarios/findings/kubeflow/*.yaml")
	g.Expect(err).NotTo(HaveOccurred())

	g.Expect(run(t, files...)).To(exitWith(0, fmt.Sprintf("%d as expected", len(files))))
}

// driverStatus is what the two clusters must agree on.
type driverStatus struct {
	Phase, Reason        string
	Conditions, Warnings []string
	HasStatuses          bool
}

func lastDriverStatus(g Gomega, h *history.History) (status driverStatus) {
	for _, e := range h.Entries {
		if e.Object != nil && e.Object.Kind == "Pod" {
			var pod corev1.Pod
			g.Expect(json.Unmarshal(e.Object.Body, &pod)).To(Succeed())
			status.Phase, status.Reason, status.Conditions = string(pod.Status.Phase), pod.Status.Reason, nil
			status.HasStatuses = len(pod.Status.ContainerStatuses) > 0
			for _, c := range pod.Status.Conditions {
				status.Conditions = append(status.Conditions, fmt.Sprint(c.Type, "=", c.Status, " ", c.Reason))
			}
		}
		if e.Object != nil && e.Object.Kind == "Event" {
			var event corev1.Event
			g.Expect(json.Unmarshal(e.Object.Body, &event)).To(Succeed())
			if event.Type == corev1.EventTypeWarning && event.InvolvedObject.Kind == "Pod" {
				status.Warnings = append(status.Warnings, event.Reason)
			}
		}
	}
	slices.Sort(status.Conditions)
	slices.Sort(status.Warnings)
	status.Warnings = slices.Compact(status.Warnings)
	return status
}

func leftovers(g Gomega, t *testing.T) string {
	found, err := engine.Find(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	listing := ""
	for _, args := range [][]string{{"ps", "--all", "--quiet"}, {"network", "ls", "--quiet"}, {"volume", "ls", "--quiet"}} {
		out, err := exec.Command(string(found), args...).Output()
		g.Expect(err).NotTo(HaveOccurred())
		listing += string(out)
	}
	return listing
}

func TestFidelityOnKind(t *testing.T) {
	g := NewWithT(t)
	before := leftovers(g, t)
	compared := []string{"crash-after-pod", "node-deleted-before-start", "disk-pressure-before-start"}
	// What is compared is the outcome, not the speed, so crash-after-pod gets the others' SLO.
	args := append([]string{"--arm", "control,fault,remedy", "--slo", "10s"}, compared...)
	onKind := run(t, append(args, "lost-status-write", "--cluster", "kind", "--kind-image", testenv.KindImage(t))...)
	g.Expect(onKind).To(exitWith(0, "4 as expected"))
	g.Expect(onKind.Output).NotTo(ContainSubstring("warning"))
	g.Expect(leftovers(g, t)).To(Equal(before))

	onLocal := run(t, args...)
	g.Expect(onLocal).To(exitWith(0))
	for _, name := range compared {
		for _, arm := range []string{"control", "fault", "remedy"} {
			g.Expect(onLocal.arm(t, name, arm).Verdict).To(Equal(onKind.arm(t, name, arm).Verdict))
		}
		want := lastDriverStatus(g, onKind.history(t, name, "fault"))
		t.Logf("%s: %+v", name, want)
		g.Expect(want.Phase).NotTo(BeEmpty())
		g.Expect(lastDriverStatus(g, onLocal.history(t, name, "fault"))).To(Equal(want), name)
	}
}

func TestMissingImageOnKind(t *testing.T) {
	g := NewWithT(t)
	before := leftovers(g, t)
	g.Expect(run(t, "crash-after-pod", "--cluster", "kind", "--kind-image", "localhost/absent:1")).To(exitWith(3, "does not have the node image", "make kind-image"))
	g.Expect(leftovers(g, t)).To(Equal(before))
}

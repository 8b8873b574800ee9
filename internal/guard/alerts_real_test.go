//go:build real

package guard_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"
)

func TestAlertsFireWhenTheyShould(t *testing.T) {
	g := NewWithT(t)
	manifests, err := render("--namespace", "ops", "--set", "apply=true,monitoring.enabled=true",
		"--show-only", "templates/monitoring.yaml")
	g.Expect(err).NotTo(HaveOccurred())

	// The spec of the last object, the PrometheusRule, is a file of rules.
	var rule struct{ Spec runtime.RawExtension }
	g.Expect(yaml.Unmarshal(manifests[strings.LastIndex(string(manifests), "\n---"):], &rule)).To(Succeed())

	cases, err := os.ReadFile("testdata/alerts.yaml")
	g.Expect(err).NotTo(HaveOccurred())

	dir := t.TempDir()
	g.Expect(os.WriteFile(filepath.Join(dir, "rules.yaml"), rule.Spec.Raw, 0o600)).To(Succeed())
	g.Expect(os.WriteFile(filepath.Join(dir, "alerts.yaml"), cases, 0o600)).To(Succeed())

	out, err := exec.Command("promtool", "test", "rules", filepath.Join(dir, "alerts.yaml")).CombinedOutput()
	g.Expect(err).NotTo(HaveOccurred(), "promtool, which .ci/run shows how to get, said:\n%s", out)
}

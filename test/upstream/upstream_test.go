//go:build upstream

// Package upstream_test runs the catalogue and the other findings on the real Apache operator and the real Kyuubi,
// whichever builds the environment names. docs/real-programs.md describes the variables.
package upstream_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// subject is one build of a system, and the flags that choose it.
type subject struct {
	system, name string
	flags        []string
}

// subjects reads the variables. Each is a list with commas.
func subjects() []subject {
	list := func(variable string) []string {
		return strings.FieldsFunc(os.Getenv(variable), func(r rune) bool { return r == ',' })
	}

	var all []subject
	for _, version := range list("APACHE_VERSIONS") {
		all = append(all, subject{"apache", "apache-" + version, []string{"--apache", version}})
	}
	for _, dir := range list("APACHE_BUILDS") {
		jar, crds := filepath.Join(dir, "spark-kubernetes-operator.jar"), filepath.Join(dir, "crds")
		all = append(all, subject{"apache", filepath.Base(dir), []string{"--apache-jar", jar, "--apache-crds", crds}})
	}
	for _, version := range list("KYUUBI_VERSIONS") {
		all = append(all, subject{"kyuubi", "kyuubi-" + version, []string{"--kyuubi", version}})
	}
	for _, home := range list("KYUUBI_HOMES") {
		all = append(all, subject{"kyuubi", filepath.Base(home), []string{"--kyuubi-home", home}})
	}
	return all
}

func TestTheCatalogueOnTheRealPrograms(t *testing.T) {
	all := subjects()
	if len(all) == 0 {
		t.Fatal("name the programs in APACHE_VERSIONS, APACHE_BUILDS, KYUUBI_VERSIONS or KYUUBI_HOMES")
	}
	for _, s := range all {
		t.Run(s.name, s.test)
	}
}

func (s subject) test(t *testing.T) {
	g := NewWithT(t)
	catalogue, err := scenario.LoadAll(scenario.Names())
	g.Expect(err).NotTo(HaveOccurred())

	names, err := filepath.Glob(filepath.Join("../../scenarios/findings", s.system, "*.yaml"))
	g.Expect(err).NotTo(HaveOccurred())
	for _, entry := range catalogue {
		if slices.Contains(scenario.Systems(entry), s.system) {
			names = append(names, entry.Name)
		}
	}

	out := filepath.Join(cmp.Or(os.Getenv("OUT"), t.TempDir()), s.name)
	repeat := cmp.Or(os.Getenv("REPEAT"), "5")
	args := slices.Concat([]string{"run", "--out", out, "--repeat", repeat}, s.flags, strings.Fields(os.Getenv("ARGS")), names)
	output, runErr := exec.Command(testenv.Binary(t), args...).CombinedOutput()

	_, summary, _ := strings.Cut(string(output), "\n\n")
	t.Log(summary)
	g.Expect(runErr).NotTo(HaveOccurred(), string(output))

	// A green that came from the model would mean nothing.
	runs, err := rundir.OpenAll(out)
	g.Expect(err).NotTo(HaveOccurred())
	for _, run := range runs {
		if !run.Result.Skipped() {
			g.Expect(run.Result.Environment.Parts).To(ContainElement(And(
				HaveField("Name", MatchRegexp("(?i)"+s.system)), HaveField("StandIn", false))), run.Result.Scenario)
		}
	}
}

package diagnose

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
)

// A finding's scenario is its cause's, or one that a check names in its place.
func TestEveryScenarioNamedIsInTheCatalogue(t *testing.T) {
	g := NewWithT(t)
	files, err := filepath.Glob("*.go")
	g.Expect(err).NotTo(HaveOccurred())

	override := regexp.MustCompile(`(?:\bsee\(|\bScenario(?: =|:))\s*"([^"]+)"`)
	var named []string
	for _, file := range files {
		if strings.HasSuffix(file, "_test.go") {
			continue
		}

		source, err := os.ReadFile(file)
		g.Expect(err).NotTo(HaveOccurred())
		for _, match := range override.FindAllSubmatch(source, -1) {
			named = append(named, string(match[1]))
		}
	}
	g.Expect(named).To(ContainElements("kyuubi-crash", "drain-during-submit"), "both forms of override are found")

	for _, help := range helps {
		if help.Scenario != "" {
			named = append(named, help.Scenario)
		}
	}

	for _, name := range named {
		g.Expect(scenario.Names()).To(ContainElement(name))
	}
}

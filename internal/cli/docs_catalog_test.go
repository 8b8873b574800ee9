package cli

import (
	"fmt"
	"path"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
)

const catalogHeader = `# The catalogue

An arm in **bold** is expected to violate an [invariant](scenarios.md#invariants), so a known bug passes while it
reproduces. Each command links to its scenario, which has the arms in full, the SLO and notes on what it leaves out.

The Kubeflow operator is the real one. The Apache operator and Kyuubi are [models](models.md), and spark-submit is
[fakesubmit](fakesubmit.md), unless you ask for [the real programs](real-programs.md).

| What happens | Upstream | Command | Arms |
|---|---|---|---|
`

func catalogPage(g *WithT) string {
	all, err := scenario.LoadAll(scenario.Names())
	g.Expect(err).NotTo(HaveOccurred())

	var rows strings.Builder
	for _, s := range all {
		rows.WriteString(catalogRow(s))
	}
	return catalogHeader + rows.String()
}

func catalogRow(s *scenario.Scenario) string {
	var links, arms []string
	for _, url := range s.Upstream {
		links = append(links, fmt.Sprintf("[%s](%s)", upstreamTitle(url), url))
	}
	for _, name := range s.ArmNames() {
		if len(s.Arms[name].Violates) > 0 {
			name = "**" + name + "**"
		}
		arms = append(arms, name)
	}

	command := fmt.Sprintf("[`sparkgap run %s`](../scenarios/catalog/%[1]s.yaml)", s.Name)
	return fmt.Sprintf("| %s | %s | %s | %s |\n", markdownText(s.Summary), strings.Join(links, ", "), command, strings.Join(arms, ", "))
}

func upstreamTitle(url string) string {
	parts := strings.Split(strings.TrimPrefix(url, "https://"), "/")
	switch {
	case parts[0] == "github.com" && len(parts) == 5:
		return parts[2] + "#" + parts[4]
	case parts[0] == "issues.apache.org":
		return path.Base(url)
	}
	return parts[0]
}

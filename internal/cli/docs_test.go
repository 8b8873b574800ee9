package cli

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/systems"
	"github.com/sparkgap/sparkgap/verify"
)

var updateDocs = flag.Bool("update", false, "rewrite the generated pages of the manual")

const manual = "../../docs/"

func TestGeneratedDocs(t *testing.T) {
	for name, generate := range map[string]func(*WithT) string{"catalog.md": catalogPage, "commands.md": commandsPage} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			page := "<!-- Written by make generate. Do not edit. -->\n\n" + generate(g)
			if *updateDocs {
				g.Expect(os.WriteFile(manual+name, []byte(page), 0o644)).To(Succeed())
			}
			stored, err := os.ReadFile(manual + name)
			g.Expect(err).NotTo(HaveOccurred(), "run make generate")
			g.Expect(strings.ReplaceAll(string(stored), "\r\n", "\n")).To(Equal(page), "docs/%s is out of date: run make generate", name)
		})
	}
}

func TestEveryCommandHasASummaryAndAnExample(t *testing.T) {
	for _, cmd := range visibleCommands(Root()) {
		t.Run(cmd.CommandPath(), func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(cmd.Short).NotTo(BeEmpty())
			// A command that parses its own flags also writes its own help, so the help is what is searched.
			_, examples, _ := strings.Cut(helpOf(g, cmd), "\nExamples:\n")
			g.Expect(examples).To(ContainSubstring(cmd.CommandPath()))
		})
	}
}

func TestCompletionOffersTheScenarios(t *testing.T) {
	g := NewWithT(t)
	offered := func(args ...string) []string {
		return strings.Fields(printedBy(g, slices.Concat([]string{cobra.ShellCompRequestCmd}, args, []string{""})...))
	}
	for _, command := range []string{"run", "explore", "validate"} {
		g.Expect(offered(command)).To(And(ContainElement("crash-after-pod"), ContainElements(scenario.Names())), command)
	}
	g.Expect(offered("run", "crash-after-pod")).To(And(ContainElement("lost-status-write"), Not(ContainElement("crash-after-pod"))))
}

func TestTheScenarioManualParsesAndIsComplete(t *testing.T) {
	g := NewWithT(t)
	page, err := os.ReadFile(manual + "scenarios.md")
	g.Expect(err).NotTo(HaveOccurred())
	guide, err := os.ReadFile(manual + "writing-scenarios.md")
	g.Expect(err).NotTo(HaveOccurred())

	examples := regexp.MustCompile("(?s)```yaml(.*?)```").FindAllSubmatch(slices.Concat(page, guide), -1)
	g.Expect(examples).NotTo(BeEmpty())
	for i, example := range examples {
		g.Expect(scenario.Parse(fmt.Sprint("example ", i+1), example[1])).Error().NotTo(HaveOccurred())
	}

	words := append(formatKeys(reflect.TypeFor[scenario.Scenario]()), verify.Invariants()...)
	words = append(words, systems.BuiltinNames()...)
	for _, kind := range scenario.FaultKinds {
		words = append(words, formatKeys(reflect.TypeOf(kind.New()))...)
	}
	missing := slices.DeleteFunc(words, func(word string) bool { return strings.Contains(string(page), "`"+word+"`") })
	g.Expect(missing).To(BeEmpty(), "describe these in docs/scenarios.md")
}

func formatKeys(t reflect.Type) (keys []string) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return formatKeys(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
				keys = append(append(keys, key), formatKeys(field.Type)...)
			}
		}
	}
	return keys
}

func printedBy(g *WithT, args ...string) string {
	var stdout, stderr strings.Builder
	g.Expect(exit.Main(Root(), args, strings.NewReader(""), &stdout, &stderr)).To(Equal(exit.OK), stderr.String)
	return stdout.String()
}

func helpOf(g *WithT, cmd *cobra.Command) string {
	return printedBy(g, append(strings.Fields(cmd.CommandPath())[1:], "--help")...)
}

func visibleCommands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			all = append(all, visibleCommands(sub)...)
		}
	}
	return all
}

var markdownText = strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`, "$", `\$`).Replace

func commandsPage(g *WithT) string {
	var index, sections strings.Builder
	for _, cmd := range visibleCommands(Root())[1:] {
		if cmd.HasAvailableSubCommands() && !cmd.HasAvailableLocalFlags() {
			continue // It only holds others.
		}
		name := cmd.CommandPath()
		fmt.Fprintf(&index, "| [`%s`](#%s) | %s |\n", name, strings.ReplaceAll(name, " ", "-"), markdownText(cmd.Short))
		fmt.Fprintf(&sections, "\n## %s\n\n", name)
		if cmd.DisableFlagParsing {
			fmt.Fprintf(&sections, "```text\n%s\n```\n", strings.TrimSpace(helpOf(g, cmd)))
			continue
		}
		fmt.Fprintf(&sections, "`%s`\n\n%s\n\n```sh\n%s\n```\n", cmd.UseLine(), markdownText(cmp.Or(cmd.Long, cmd.Short+".")),
			regexp.MustCompile(`(?m)^  `).ReplaceAllString(cmd.Example, ""))
		if cmd.HasAvailableLocalFlags() {
			sections.WriteString("\n| Flag | Default | Meaning |\n|---|---|---|\n")
			cmd.LocalFlags().VisitAll(func(f *pflag.Flag) { sections.WriteString(flagRow(f)) })
		}
	}
	return "# Commands\n\n| Command | Does |\n|---|---|\n" + index.String() + `
| Exit code | Meaning |
|---|---|
| 0 | Everything came out as expected |
| 1 | Something did not, or diagnose or explore found something wrong |
| 2 | Bad usage or input |
| 3 | Inconclusive: set-up failed, a fault never fired, or everything was skipped |
` + sections.String()
}

func flagRow(f *pflag.Flag) string {
	if f.Hidden {
		return ""
	}
	value, usage := pflag.UnquoteUsage(f)
	name := strings.TrimSpace("--" + f.Name + " " + value)
	if f.Shorthand != "" {
		name = "-" + f.Shorthand + ", " + name
	}
	fallback := "`" + strings.Trim(f.DefValue, "[]") + "`"
	switch {
	case f.Name == "cluster": // Its default is that of the platform that runs this test.
		fallback = "`local` on Linux, else `kind`"
	case slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue):
		fallback = ""
	}
	return fmt.Sprintf("| `%s` | %s | %s |\n", name, fallback, markdownText(usage))
}

func catalogPage(g *WithT) string {
	all, err := scenario.LoadAll(scenario.Names())
	g.Expect(err).NotTo(HaveOccurred())
	var index, sections strings.Builder
	for _, s := range all {
		var links, arms []string
		for _, url := range s.Upstream {
			links = append(links, fmt.Sprintf("[%s](%s)", upstreamTitle(url), url))
		}
		fmt.Fprintf(&sections, "\n## %s\n\n%s\n\n", s.Name, markdownText(strings.TrimSpace(s.Summary+" "+s.Notes)))
		if s.Only != nil && len(s.Only.Clusters) > 0 {
			fmt.Fprintf(&sections, "It needs `--cluster %s`: %s.\n\n", strings.Join(s.Only.Clusters, "` or `"), markdownText(s.Only.Because))
		}
		sections.WriteString("| Arm | Uses | Violates |\n|---|---|---|\n")
		for _, name := range s.ArmNames() {
			arm, shown := s.Arms[name], name
			if len(arm.Violates) > 0 {
				shown = "**" + name + "**"
			}
			arms = append(arms, shown)
			fmt.Fprintf(&sections, "| `%s` | %s | %s |\n", name, strings.Join(arm.Use, ", "), cmp.Or(strings.Join(arm.Violates, ", "), "nothing"))
		}
		fmt.Fprintf(&sections, "\nSLO %s. [The scenario](../scenarios/catalog/%s.yaml).\n", s.SLO, s.Name)
		fmt.Fprintf(&index, "| %s [More](#%s) | %s | `sparkgap run %[2]s` | %[4]s |\n",
			markdownText(s.Summary), s.Name, strings.Join(links, ", "), strings.Join(arms, ", "))
	}
	return `# The catalogue

An arm in **bold** is expected to violate an [invariant](scenarios.md#invariants), so a known bug passes while it
reproduces. The Kubeflow operator is the real one. The Apache operator and Kyuubi are [models](models.md), and
spark-submit is [fakesubmit](fakesubmit.md), unless you ask for [the real programs](real-programs.md).

| What happens | Upstream | Command | Arms |
|---|---|---|---|
` + index.String() + sections.String()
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

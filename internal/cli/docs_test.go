package cli

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"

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

func TestEachFindingsFileIsValidAndInTheTable(t *testing.T) {
	g := NewWithT(t)
	page, err := os.ReadFile(manual + "findings.md")
	g.Expect(err).NotTo(HaveOccurred())
	files, err := filepath.Glob("../../scenarios/findings/*/*.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(scenario.LoadAll(files)).NotTo(BeEmpty())

	var linked []string
	for _, link := range regexp.MustCompile(`\.\./scenarios/findings/\S+\.yaml`).FindAllString(string(page), -1) {
		linked = append(linked, "../"+link)
	}
	g.Expect(linked).To(ConsistOf(files))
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

package cli

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	// minSharing is how many commands must have a flag for it to be listed once, at the end of the page.
	minSharing  = 3
	flagsHeader = "\n| Flag | Default | Meaning |\n|---|---|---|\n"
	exitCodes   = `
| Exit code | Meaning |
|---|---|
| 0 | Everything came out as expected |
| 1 | Something did not, or diagnose or explore found something wrong |
| 2 | Bad usage or input |
| 3 | Inconclusive: set-up failed, a fault never fired, or everything was skipped |
`
)

var markdownText = strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`, "$", `\$`).Replace

func commandsPage(g *WithT) string {
	onlyHoldsOthers := func(cmd *cobra.Command) bool { return cmd.HasAvailableSubCommands() && !cmd.HasAvailableLocalFlags() }
	commands := slices.DeleteFunc(visibleCommands(Root())[1:], onlyHoldsOthers)
	shared := sharedFlags(commands)

	var index, sections strings.Builder
	for _, cmd := range commands {
		name := cmd.CommandPath()
		fmt.Fprintf(&index, "| [`%s`](#%s) | %s |\n", name, strings.ReplaceAll(name, " ", "-"), markdownText(cmd.Short))
		fmt.Fprintf(&sections, "\n## %s\n\n%s", name, commandSection(g, cmd, shared))
	}
	return "# Commands\n\n| Command | Does |\n|---|---|\n" + index.String() + exitCodes + sections.String() + sharedSection(shared)
}

func commandSection(g *WithT, cmd *cobra.Command, shared map[string][]string) string {
	if cmd.DisableFlagParsing {
		return fmt.Sprintf("```text\n%s\n```\n", strings.TrimSpace(helpOf(g, cmd)))
	}

	examples := regexp.MustCompile(`(?m)^  `).ReplaceAllString(cmd.Example, "")
	section := fmt.Sprintf("`%s`\n\n%s\n\n```sh\n%s\n```\n", cmd.UseLine(), markdownText(cmp.Or(cmd.Long, cmd.Short+".")), examples)

	rows := flagRows(cmd)
	own := slices.DeleteFunc(slices.Clone(rows), func(row string) bool { return shared[row] != nil })
	if len(own) > 0 {
		section += flagsHeader + strings.Join(own, "")
	}
	if len(own) < len(rows) {
		section += "\nIt also takes [shared flags](#shared-flags).\n"
	}
	return section
}

// sharedFlags maps the row of each shared flag to the commands that have it.
func sharedFlags(commands []*cobra.Command) map[string][]string {
	users := map[string][]string{}
	for _, cmd := range commands {
		for _, row := range flagRows(cmd) {
			users[row] = append(users[row], strings.TrimPrefix(cmd.CommandPath(), "sparkgap "))
		}
	}

	maps.DeleteFunc(users, func(_ string, names []string) bool { return len(names) < minSharing })
	return users
}

func sharedSection(shared map[string][]string) string {
	tables := map[string]string{}
	for _, row := range slices.Sorted(maps.Keys(shared)) {
		tables[strings.Join(shared[row], "`, `")] += row
	}

	var section strings.Builder
	for _, users := range slices.Sorted(maps.Keys(tables)) {
		fmt.Fprintf(&section, "\nFor `%s`:\n%s%s", users, flagsHeader, tables[users])
	}
	return "\n## Shared flags\n" + section.String()
}

func flagRows(cmd *cobra.Command) (rows []string) {
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			rows = append(rows, flagRow(f))
		}
	})
	return rows
}

func flagRow(f *pflag.Flag) string {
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

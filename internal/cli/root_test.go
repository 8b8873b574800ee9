package cli

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
)

func execute(args string) (code int, stdout, stderr string) {
	var out, errs strings.Builder
	code = exit.Main(Root(), strings.Fields(args), strings.NewReader(""), &out, &errs)
	return code, out.String(), errs.String()
}

func TestAWrongNameIsBadUsageAndPrintsNothingToStdout(t *testing.T) {
	t.Chdir(t.TempDir())
	for args, says := range map[string]string{
		"rn":             "run",
		"help rn":        `unknown command "rn"`,
		"completion":     "name one shell",
		"completion bsh": `did you mean "bash"`,
		"cluster upp":    `did you mean "up"`,
		"model kyubi":    `did you mean "kyuubi"`,
		"run lost-status-write --operator-bin . --operator-crds .": "--operator-bin",
	} {
		g := NewWithT(t)
		code, stdout, stderr := execute(args)
		g.Expect(code).To(Equal(exit.Usage), args)
		g.Expect(stdout).To(BeEmpty(), args)
		g.Expect(stderr).To(ContainSubstring(says), args)
	}
}

func TestEachShellGetsACompletionScript(t *testing.T) {
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		g := NewWithT(t)
		g.Expect(printedBy(g, "completion", shell)).To(And(ContainSubstring(shell+" completion"), ContainSubstring("__complete")), shell)
	}
}

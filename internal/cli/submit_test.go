package cli

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
)

func TestSubmitHelpAndUsageErrors(t *testing.T) {
	for _, c := range []struct {
		args           string
		code           int
		stdout, stderr string
	}{
		{args: "submit --help", stdout: "after-configmap"},
		{args: "help submit", stdout: "after-configmap"},
		{args: "submit --version", stderr: "version 3.5.3"},
		{args: "submit", code: exit.Usage, stderr: "missing application resource"},
		{args: "submit local:///etl.jar", code: exit.Usage, stderr: "pass --master"},
		{args: "submit local:///etl.jar --crash-at afterpod", code: exit.Usage, stderr: `did you mean "after-pod"`},
		{args: "submit --order aply local:///etl.jar", code: exit.Usage, stderr: `did you mean "apply"`},
	} {
		t.Run(c.args, func(t *testing.T) {
			t.Setenv("SPARK_CONF_DIR", t.TempDir())
			g := NewWithT(t)
			var stdout, stderr strings.Builder
			g.Expect(exit.Main(Root(), strings.Fields(c.args), strings.NewReader(""), &stdout, &stderr)).To(Equal(c.code))
			g.Expect(stdout.String()).To(ContainSubstring(c.stdout))
			g.Expect(stderr.String()).To(ContainSubstring(c.stderr))
		})
	}
}

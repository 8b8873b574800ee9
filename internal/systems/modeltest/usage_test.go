//go:build !unit

package modeltest_test

import (
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/testenv"
)

func TestBadUsageNamesItsCause(t *testing.T) {
	g := NewWithT(t)
	for args, cause := range map[string]string{
		"kyubi":         `did you mean "kyuubi"`,
		"pr2932":        "--namespace must name",
		"pr2932 -n etl": "KUBECONFIG is not set",
		"apache-operator -n etl --reconcile-interval=0s": "--reconcile-interval must be more than 0",
		"kyuubi -n etl":                                "the batch is missing",
		"kyuubi -n etl -- a.jar":                       "SPARK_HOME is not set",
		"kyuubi -n etl --batch=../b -- a.jar":          "cannot be a tag",
		"kyuubi -n etl --cleanup-kind=all -- a.jar":    `did you mean "ALL"`,
		"kyuubi -n etl --sweeper-threshold=0 -- a.jar": "at least 1",
	} {
		cmd := exec.Command(testenv.Binary(t), strings.Fields("model "+args)...)
		cmd.Env = []string{"HOME=" + t.TempDir()}
		output, _ := cmd.CombinedOutput()

		g.Expect(string(output)).To(ContainSubstring(cause), args)
		g.Expect(cmd.ProcessState.ExitCode()).To(Equal(exit.Usage), args)
	}
}

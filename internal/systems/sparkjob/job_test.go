package sparkjob

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/systems/system"
)

func TestTheUsersJobTakesThePlaceOfTheBuiltInOne(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	g.Expect(os.WriteFile(filepath.Join(dir, "a.py"), nil, 0o600)).To(Succeed())
	line := func(args ...string) (string, error) {
		all, err := submitArgs(system.Actor{Args: args, Dir: dir})
		return strings.Join(all, " "), err
	}

	g.Expect(line("--name", "n")).To(HaveSuffix("--name n spark-internal /opt/sparkgap/ShuffleJob.java ShuffleJob"))
	g.Expect(line("--", "local:///a.jar", "1")).To(And(HaveSuffix(" local:///a.jar 1"), Not(ContainSubstring("hostPath"))))
	g.Expect(line("--name", "n", "--", "a.py", "1")).To(And(
		ContainSubstring("executor.volumes.hostPath.job.options.path="+filepath.Join(dir, "a.py")),
		HaveSuffix("--name n local:///opt/job/a.py 1"),
		Not(ContainSubstring("answer"))))

	_, err := line("--")
	g.Expect(err).To(MatchError(ContainSubstring("name a jar or a Python file")))
	_, err = line("--", "absent.jar")
	g.Expect(err).To(MatchError(ContainSubstring("starts at the scenario file's directory")))
}

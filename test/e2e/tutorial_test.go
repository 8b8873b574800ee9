package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/testenv"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

var _ = Describe("The tutorial", long, func() {
	It("can be followed to its end", func() {
		t := GinkgoT()
		page, err := os.ReadFile("../../docs/tutorial.md")
		Expect(err).NotTo(HaveOccurred())

		dir, installed := t.TempDir(), t.TempDir()
		Expect(os.Symlink(testenv.Binary(t), filepath.Join(installed, "sparkgap"))).To(Succeed())

		var printed strings.Builder
		for _, block := range shellBlock.FindAllStringSubmatch(string(page), -1) {
			cmd := exec.Command("sh", "-ec", block[1])
			cmd.Dir, cmd.Env = dir, append(os.Environ(), "PATH="+installed+":"+os.Getenv("PATH"))

			code := 0
			if strings.Contains(block[1], "# exits with 1") {
				code = 1
			}
			o := finish(t, cmd)
			Expect(o).To(exitWith(code), block[1])
			printed.WriteString(o.Output)
		}

		Expect(printed.String()).To(MatchRegexp(`(?s)FailedMount.*valid.*no-pod-wedged.*was cleared.*Finding 1.*Still open:.*must be fixed`))
		Expect(filepath.Glob(filepath.Join(dir, "search", "findings", "*.yaml"))).To(HaveLen(1))
	})
})

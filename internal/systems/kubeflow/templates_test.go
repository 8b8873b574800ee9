package kubeflow

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestTheOperatorsDirectoryIsLeftOpenToTheNextUser(t *testing.T) {
	g := NewWithT(t)
	dir := filepath.Join(t.TempDir(), "spark")

	g.Expect(shareDir(dir)).To(Succeed())
	g.Expect(shareDir(dir)).To(Succeed())
	g.Expect(os.Stat(dir)).To(HaveField("Mode()", fs.ModeDir|fs.ModeSticky|0o777))
}

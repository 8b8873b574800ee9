package actors

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
)

func TestEveryBuiltinCanBeStarted(t *testing.T) {
	NewWithT(t).Expect(slices.Collect(maps.Keys(builtins))).To(ConsistOf(scenario.Builtins))
}

func TestTheOperatorsDirectoryIsLeftOpenToTheNextUser(t *testing.T) {
	g, dir := NewWithT(t), filepath.Join(t.TempDir(), "spark")
	g.Expect(shareDir(dir)).To(Succeed())
	g.Expect(shareDir(dir)).To(Succeed())
	g.Expect(os.Stat(dir)).To(HaveField("Mode()", fs.ModeDir|fs.ModeSticky|0o777))
}

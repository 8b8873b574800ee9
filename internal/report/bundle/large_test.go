//go:build !unit

// These tests take inputs that are too large for the race detector.

package bundle

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestABadArchiveIsRefusedAndLeavesNothing(t *testing.T) {
	g, temp, path := NewWithT(t), t.TempDir(), filepath.Join(t.TempDir(), "bundle")
	t.Setenv("TMPDIR", temp)
	good := archive(g, storedEntries(g, "run/")...)
	half := strings.Repeat("{}\n", maxHistoryLines/2)
	flipped := bytes.Clone(good)
	flipped[len(flipped)-6] ^= 1

	for name, c := range map[string]struct {
		data    []byte
		message string
	}{
		"parent":      {archive(g, file("../a.log", "x")), "leads outside"},
		"deep parent": {archive(g, file("run/../../a.log", "x")), "leads outside"},
		"absolute":    {archive(g, file(filepath.Join(temp, "a.log"), "x")), "leads outside"},
		"symlink":     {archive(g, entry{Header: tar.Header{Name: "run", Typeflag: tar.TypeSymlink, Linkname: temp}}, file("run/a.log", "x")), "is a link"},
		"hard link":   {archive(g, entry{Header: tar.Header{Name: "a.log", Typeflag: tar.TypeLink, Linkname: path}}), "is a link"},
		"twice":       {archive(g, file("a.log", "x"), file("./a.log", "y")), "twice"},
		"two runs":    {archive(g, append(storedEntries(g, "a/"), storedEntries(g, "b/")...)...), "holds 2 runs"},
		"newer":       {archive(g, file("run/result.json", `{"formatVersion": 2}`)), "format version 2 and this sparkgap reads up to 1: upgrade"},
		"many lines":  {archive(g, file("a/1/history.jsonl", half), file("a/2/history.jsonl", half+"{}\n")), "more lines than the limit"},
		"truncated":   {good[:len(good)/2], "truncated or damaged"},
		"checksum":    {flipped, "truncated or damaged"},
		"foreign tar": {archive(g, file("README", "x")), "not a sparkgap bundle"},
		"no tar":      {zip(g, bytes.Repeat([]byte("text\n"), 500)), "not a sparkgap bundle"},
		"no gzip":     {[]byte("just some text"), "not a sparkgap bundle"},
	} {
		g.Expect(os.WriteFile(path, c.data, 0o644)).To(Succeed())
		_, _, err := Open(path)
		g.Expect(err).To(MatchError(And(HavePrefix(path+": "), ContainSubstring(c.message))), name)
		g.Expect(os.ReadDir(temp)).To(BeEmpty(), name)
	}
}

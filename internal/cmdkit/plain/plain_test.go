package plain

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestTextShowsWhatATerminalWouldObey(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Text("a\x1b[2J\rb\u009b\u202e\xff\x7f")).To(Equal(`a\x1b[2J\rb\u009b\u202e\xff\x7f`))
	g.Expect(Text("é 日本\t\\n\r\nb\n")).To(Equal("é 日本\t\\n\nb\n"))
	g.Expect(Line("\na\r\n\n\tb\a\n")).To(Equal(`a b\a`))
}

func TestAFileWithAMarkAndCRLFReadsLikeACleanOne(t *testing.T) {
	for name, saved := range map[string]string{
		"clean":    "a:é\nb\n",
		"UTF-8":    "\ufeffa:é\r\nb\r\n",
		"UTF-16LE": "\xff\xfea\x00:\x00\xe9\x00\r\x00\n\x00b\x00\n\x00",
		"UTF-16BE": "\xfe\xff\x00a\x00:\x00\xe9\x00\n\x00b\x00\n",
	} {
		NewWithT(t).Expect(Decode([]byte(saved))).To(BeEquivalentTo("a:é\nb\n"), name)
	}
}

func TestNoEncodingIsGuessed(t *testing.T) {
	g := NewWithT(t)

	g.Expect(Decode([]byte("a:\xe9"))).To(BeEquivalentTo("a:\ufffd"))
	g.Expect(Decode([]byte("a\x00b\x00"))).To(BeEquivalentTo("a\x00b\x00"))
}

func TestReadFileKeepsToItsLimit(t *testing.T) {
	g := NewWithT(t)
	file := filepath.Join(t.TempDir(), "file")
	g.Expect(os.WriteFile(file, make([]byte, 1<<20), 0o600)).To(Succeed())
	g.Expect(ReadFile(file, 1<<20)).To(HaveLen(1 << 20))

	g.Expect(os.Truncate(file, 1<<20+1)).To(Succeed())
	g.Expect(ReadFile(file, 1<<20)).Error().To(MatchError(ErrTooLarge))
}

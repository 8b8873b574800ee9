package plain

import (
	"io"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestTextShowsWhatATerminalWouldObey(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Text("a\x1b[2J\rb\u009b\u202e\xff\x7f")).To(Equal(`a\x1b[2J\rb\u009b\u202e\xff\x7f`))
	g.Expect(Text("é 日本\t\\n\r\nb\n")).To(Equal("é 日本\t\\n\nb\n"))
	g.Expect(Line("\na\r\n\n\tb\a\n")).To(Equal(`a b\a`))
}

func TestDecodeReadsFilesAsPeopleSaveThem(t *testing.T) {
	for name, saved := range map[string]string{
		"clean":             "a:é\nb\n",
		"BOM and CRLF":      "\ufeffa:é\r\nb\r\n",
		"joined":            "\ufeffa:é\n\ufeffb\n",
		"CR":                "a:é\rb\r",
		"Windows-1252":      "a:\xe9\nb\n",
		"UTF-16LE":          "\xff\xfea\x00:\x00\xe9\x00\r\x00\n\x00b\x00\n\x00",
		"UTF-16BE":          "\xfe\xff\x00a\x00:\x00\xe9\x00\n\x00b\x00\n",
		"UTF-16LE, no mark": "a\x00:\x00\xe9\x00\n\x00b\x00\n\x00",
	} {
		NewWithT(t).Expect(Decode([]byte(saved))).To(BeEquivalentTo("a:é\nb\n"), name)
		NewWithT(t).Expect(io.ReadAll(NewReader(strings.NewReader(saved)))).To(BeEquivalentTo("a:é\nb\n"), name)
	}
}

func TestDecodeRefusesWhatIsNotText(t *testing.T) {
	for saved, cause := range map[string]string{"\x7fELF\x00\x00": "binary", "\xff\xfea\x00b": "cut short"} {
		_, err := Decode([]byte(saved))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(cause)))
	}
}

func TestReaderSplitsNoCharacterOrLineEnd(t *testing.T) {
	for shift := range 8 {
		text := strings.Repeat("x", shift) + strings.Repeat("日é\r\n", blockSize/3)
		got, err := io.ReadAll(NewReader(strings.NewReader(text)))
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		NewWithT(t).Expect(string(got) == strings.ReplaceAll(text, "\r", "")).To(BeTrue(), "shifted by %d", shift)
	}
}

package proc

import (
	"io"
	"os"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

const (
	tailLines = 12
	tailBytes = 4096
)

// Quote gives a command line that can be pasted into a shell.
func Quote(argv ...string) string { return shellescape.QuoteCommand(argv) }

// Tail returns the last lines of a log, indented.
func Tail(path string) string {
	f, err := os.Open(path)
	if err != nil {
		return "    (no log)"
	}
	defer f.Close()

	_, _ = f.Seek(-tailBytes, io.SeekEnd) // A shorter file is read from its start.
	data, _ := io.ReadAll(f)
	text := strings.TrimSpace(strings.ToValidUTF8(string(data), ""))
	if text == "" {
		return "    (no output)"
	}

	lines := strings.Split(text, "\n")
	return "    " + strings.Join(lines[max(0, len(lines)-tailLines):], "\n    ")
}

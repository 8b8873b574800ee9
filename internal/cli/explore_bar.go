package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/sparkgap/sparkgap/internal/harness/explore"
	"github.com/sparkgap/sparkgap/verify"
)

const planBarWidth = 30

// planBar shows how far an exploration is: as a bar on a terminal, and as a line for each plan anywhere else.
type planBar struct {
	*progress
	terminal   bool
	violations int
}

func newPlanBar(out io.Writer) *planBar {
	file, isFile := out.(*os.File)
	terminal := isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"

	return &planBar{progress: newProgress(out), terminal: terminal}
}

func (b *planBar) done(p explore.Plan, done, total int) {
	if !b.terminal {
		b.say(fmt.Sprintf("[%d/%d] %s: %s", done, total, p.Name, p.Verdict))
		return
	}

	if p.Verdict == verify.Violated {
		b.violations++
	}

	filled := planBarWidth * done / total
	bar := strings.Repeat("#", filled) + strings.Repeat(".", planBarWidth-filled)
	fmt.Fprintf(b.out, "\r        [%s] %d/%d plans, violations: %d", bar, done, total, b.violations)

	if done == total {
		fmt.Fprintln(b.out)
	}
}

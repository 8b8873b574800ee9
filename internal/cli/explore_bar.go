package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/sparkgap/sparkgap/internal/harness/explore"
	"github.com/sparkgap/sparkgap/verify"
)

const (
	planBarWidth = 30
	// minPaced is how many plans must have ended before their pace says anything.
	minPaced = 5
	// clearLine takes a terminal's cursor back over the bar, and erases that.
	clearLine = "\r\x1b[K"
)

// planBar shows how far an exploration is: as a bar on a terminal, and as a line for each plan anywhere else.
type planBar struct {
	*progress
	terminal   bool
	violations int
	// firstDone is when the first plan ended.
	firstDone time.Time
}

func newPlanBar(out io.Writer) *planBar {
	file, isFile := out.(*os.File)
	terminal := isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"

	return &planBar{progress: newProgress(out), terminal: terminal}
}

// say prints a line in the bar's place. The next plan draws the bar again.
func (b *planBar) say(text string) {
	if b.terminal {
		fmt.Fprint(b.out, clearLine)
	}
	b.progress.say(text)
}

func (b *planBar) done(p explore.Plan, done, total int) {
	if done == 1 {
		b.firstDone = time.Now()
	}

	left := ""
	if p.Verdict != explore.Skipped {
		left = timeLeft(time.Since(b.firstDone), done, total)
	}

	if !b.terminal {
		b.say(fmt.Sprintf("[%d/%d] %s: %s%s", done, total, p.Name, p.Verdict, left))
		return
	}

	if p.Verdict == verify.Violated {
		b.violations++
	}

	filled := planBarWidth * done / total
	bar := strings.Repeat("#", filled) + strings.Repeat(".", planBarWidth-filled)
	fmt.Fprintf(b.out, "%s        [%s] %d/%d plans, violations: %d%s", clearLine, bar, done, total, b.violations, left)

	if done == total {
		fmt.Fprintln(b.out)
	}
}

// timeLeft ends a line of progress. It goes by the pace since the first plan ended, which was that long ago.
func timeLeft(sinceFirst time.Duration, done, total int) string {
	if done < minPaced || done == total {
		return ""
	}

	left := sinceFirst / time.Duration(done-1) * time.Duration(total-done)
	return fmt.Sprintf(", about %s left", max(time.Second, left.Round(time.Second)))
}

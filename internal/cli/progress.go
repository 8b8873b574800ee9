package cli

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/runner"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/internal/report/timeline"
	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

// progress prints what happens, a line at a time, with the time since the command began.
type progress struct {
	mu    sync.Mutex
	out   io.Writer
	began time.Time
	// told holds the lines that each arm has printed, so that a repeated warning is printed once.
	told        map[string]bool
	done, total int
}

func newProgress(out io.Writer) *progress {
	return &progress{out: out, began: time.Now(), told: map[string]bool{}}
}

func (p *progress) say(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintf(p.out, "%5.1fs  %s\n", time.Since(p.began).Seconds(), plain.Text(text))
}

func (p *progress) warn(err error) { p.say("warning: " + err.Error()) }

// observe tells of faults, warnings, remedies' writes, and the states of pods and applications.
func (p *progress) observe(id runner.TrialID, e history.Entry) {
	text := news(e)
	if text == "" {
		return
	}
	text = fmt.Sprintf("%-8s %s", id.Arm, plain.Line(redact.Text(text)))

	p.mu.Lock()
	repeated := p.told[text]
	p.told[text] = true
	p.mu.Unlock()

	if !repeated {
		p.say(text)
	}
}

// news words an entry that is worth telling while the run goes on, or returns "".
func news(e history.Entry) string {
	if o := e.Object; o != nil && o.Kind != "Event" {
		state, _ := timeline.State(*o)
		if state == "" || o.Kind != "Pod" && !spark.IsApplicationKind(o.Kind) {
			return ""
		}
		return fmt.Sprintf("%s %s: %s", o.Kind, o.Name, state)
	}

	alwaysTold := e.Owner != nil || e.Request != nil && e.Request.Verb == "delete"
	var text string
	for _, line := range timeline.Of(&history.History{Entries: []history.Entry{e}}, nil, &scenario.Scenario{}) {
		if line.Mark != "" || alwaysTold {
			text = line.Who + ": " + line.Text
		}
	}
	return text
}

func outcome(id runner.TrialID, t rundir.Trial) string {
	// In a regression test a violation is no surprise: the bug may be a known one.
	if id.Run.Result.Expect == rundir.ExpectFixed {
		return string(t.Verdict)
	}

	if t.OK && t.Verdict == verify.Violated {
		return strings.Join(append([]string{"bug reproduced"}, t.Notes...), "; ")
	}
	if t.OK {
		return strings.Join(append([]string{string(t.Verdict) + ", as expected"}, t.Notes...), "; ")
	}
	return string(t.Verdict) + ", NOT as expected"
}

// judgedOne reports a verdict when a single scenario runs once, and judgedMany in every other case.
func (p *progress) judgedOne(id runner.TrialID, t rundir.Trial) {
	p.say(fmt.Sprintf("%-8s %s", id.Arm, outcome(id, t)))
}

func (p *progress) judgedMany(id runner.TrialID, t rundir.Trial) {
	p.mu.Lock()
	p.done++
	done := p.done
	p.mu.Unlock()

	t.Notes = nil
	p.say(fmt.Sprintf("[%d/%d] %s %s: %s", done, p.total, id.Run.Scenario.Name, id.Arm, outcome(id, t)))
}

package timeline

import (
	"fmt"
	"strings"
	"time"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify/history"
)

// requestActions word what each action does to a target (1) and a request (2).
var requestActions = map[apiproxy.Action]string{
	apiproxy.KillBefore:    "%[1]s killed before %[2]s",
	apiproxy.KillAfter:     "%[1]s killed after %[2]s, before the reply",
	apiproxy.Sigterm:       "%[1]s sent SIGTERM during %[2]s",
	apiproxy.Answer:        "%[1]s's %[2]s refused",
	apiproxy.DropReply:     "%[1]s's %[2]s applied, and the reply lost",
	apiproxy.WithholdReply: "%[1]s's %[2]s applied, and the reply withheld",
	apiproxy.FakeSuccess:   "%[1]s's %[2]s answered with success, and not applied",
	apiproxy.Hold:          "%[1]s's %[2]s held back",
	apiproxy.FreezeWatch:   "%[1]s's %[2]s frozen",
	apiproxy.ExpireWatch:   "%[1]s's %[2]s expired",
}

// participles word the actions that are verbs. Any other reads well as "ACTION on TARGET", so a new kind of fault
// needs no entry.
var participles = map[string]string{
	"kill": "killed", "stop": "stopped", "delete": "deleted", "drain": "drained", "patch": "patched",
}

func (b *builder) addFault(at time.Duration, f *history.Fault) {
	line := Line{At: at, Lane: b.laneOfFault(f), Who: harness}

	switch f.State {
	case history.Fired:
		line.Mark, line.Who, line.weight = Fault, "FAULT", essential
		line.Text = b.describeFault(f)
		if strings.HasPrefix(f.Action, "kill") {
			b.killed[f.Target] = true
		}
	case history.Missed:
		line.Mark, line.weight = Warning, essential
		line.Text = because("the fault "+f.Name+" missed", f.Reason)
	case history.Released:
		line.weight = notable
		line.Text = "released the fault " + f.Name
	default:
		return
	}
	b.add(line)
}

func (b *builder) laneOfFault(f *history.Fault) Lane {
	_, isActor := b.roles[f.Target]
	switch {
	case isActor, f.Request != nil:
		return b.laneOf(f.Target)
	case f.Target == "", f.Action == "patch", f.Action == "delete":
		return API
	}
	return Kubelet
}

func (b *builder) describeFault(f *history.Fault) string {
	if participle, isVerb := participles[f.Action]; isVerb {
		return because(strings.TrimSpace(f.Target)+" "+participle, b.mergeOf(f.Name))
	}

	action := apiproxy.Action(f.Action)
	wording, known := requestActions[action]
	if !known || f.Request == nil {
		return strings.TrimSuffix(f.Action+" on "+f.Target, " on ")
	}

	request := f.Request.String()
	if f.Request.Actor != f.Target {
		request = f.Request.Actor + "'s " + request
	}

	text := fmt.Sprintf(wording, f.Target, request)
	if code, answered := b.answers[idOf(f.Request)]; answered && action == apiproxy.Answer {
		text += " with " + statusText(code)
	}
	return text
}

// mergeOf returns what a fault patches an object with, or "".
func (b *builder) mergeOf(fault string) string {
	if contained, ok := b.scenario.Faults[fault].(scenario.Contained); ok {
		if patch, _ := contained.Changes(); patch != nil {
			return string(patch.Merge)
		}
	}
	return ""
}

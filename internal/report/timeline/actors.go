package timeline

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/verify/history"
)

// housekeeping are the resources whose writes tell nothing about a job.
var housekeeping = []string{"events", "leases", "selfsubjectaccessreviews", "selfsubjectreviews", "subjectaccessreviews", "tokenreviews"}

func (b *builder) laneOf(actor string) Lane {
	if parent, _, _ := strings.Cut(actor, "/"); b.roles[parent] == history.Remedy {
		return Remedy
	}
	return Subject
}

func (b *builder) request(at time.Duration, r history.Request) {
	if r.Fault == "" && (!r.IsWrite() || slices.Contains(housekeeping, r.Resource)) || b.firedOn(r) {
		return
	}
	line := Line{At: at, Lane: b.laneOf(r.Actor), Who: r.Actor, Text: r.String() + ": " + outcome(r), weight: routine}
	switch {
	case r.Applied() && line.Lane == Remedy && (r.Resource == "pods" || r.Resource == "sparkapplications"):
		line.weight = essential
	case r.Applied() && r.Resource == "pods" && (r.Verb == "delete" || r.Subresource == "eviction"):
		line.weight = ending
	case r.Resource == "pods" && r.Verb == "create":
		if line.weight = key; !r.Applied() {
			line.Mark = Warning
		}
	case r.Code == http.StatusConflict && r.Verb != "create", r.Code == http.StatusNotFound:
		line.weight = detail // Controllers meet these all day.
	case !r.Applied():
		line.weight, line.Mark = notable, Warning
	case r.Resource == "sparkapplications":
		line.weight = detail // The state that it wrote has a line of its own.
	}
	if r.Fault == "" {
		line.At = r.Sent // A watch can tell of a write's effect before its answer is recorded.
	}
	b.add(line)
}

// firedOn reports whether the line of a fault tells all there is to say about the request.
func (b *builder) firedOn(r history.Request) bool {
	return r.Fault != "" && slices.ContainsFunc(b.history.Entries, func(e history.Entry) bool {
		f := e.Fault
		if f == nil || f.Request == nil || f.Request.Sent != r.Sent || f.Request.Actor != r.Actor {
			return false
		}
		action := apiproxy.Action(f.Action)
		return action != apiproxy.Hold && action != apiproxy.Sigterm
	})
}

func outcome(r history.Request) string {
	switch {
	case r.Answered != 0:
		return status(r.Answered) + ", from the fault"
	case r.Code == 0:
		return "no answer"
	}
	return status(r.Code)
}

func status(code int) string { return strings.TrimSpace(fmt.Sprint(code, " ", http.StatusText(code))) }

// effects word what each action does to a target (1) and a request (2).
var effects = map[apiproxy.Action]string{
	apiproxy.KillBefore:  "%[1]s killed before %[2]s",
	apiproxy.KillAfter:   "%[1]s killed after %[2]s, before the reply",
	apiproxy.Sigterm:     "%[1]s sent SIGTERM during %[2]s",
	apiproxy.Answer:      "%[1]s's %[2]s refused",
	apiproxy.DropReply:   "%[1]s's %[2]s applied, and the reply lost",
	apiproxy.FakeSuccess: "%[1]s's %[2]s answered with success, and not applied",
	apiproxy.Hold:        "%[1]s's %[2]s held back",
	apiproxy.FreezeWatch: "%[1]s's %[2]s frozen",
	apiproxy.ExpireWatch: "%[1]s's %[2]s expired",
}

// done words the faults that need no request.
var done = map[string]string{"kill": "killed", "stop": "stopped", "delete": "deleted", "drain": "drained", "patch": "patched"}

func (b *builder) fault(at time.Duration, f history.Fault) {
	line := Line{At: at, Lane: b.laneOf(f.Target), Mark: Fault, Who: "FAULT", Text: f.Action + " on " + f.Target, weight: essential}
	if _, isActor := b.roles[f.Target]; !isActor && f.Request == nil {
		line.Lane = Kubelet
		if f.Action == "patch" || f.Action == "delete" {
			line.Lane = API
		}
	}
	switch effect, known := effects[apiproxy.Action(f.Action)]; {
	case f.State == history.Armed:
		return
	case f.State == history.Released:
		line.Mark, line.Who, line.Text, line.weight = "", "sparkgap", "released the fault "+f.Name, notable
	case done[f.Action] != "":
		line.Text = strings.TrimSpace(f.Target) + " " + done[f.Action]
	case f.Request != nil && known:
		line.Text = fmt.Sprintf(effect, f.Target, f.Request)
		if f.Request.Actor != f.Target {
			line.Text = fmt.Sprintf(effect, f.Target, f.Request.Actor+"'s "+f.Request.String())
		}
		for _, e := range b.history.Entries {
			if r := e.Request; r != nil && r.Sent == f.Request.Sent && f.Action == string(apiproxy.Answer) {
				line.Text += " with " + status(r.Answered)
			}
		}
	}
	if f.State == history.Fired && strings.HasPrefix(f.Action, "kill") {
		b.killed[f.Target] = true
	}
	b.add(line)
}

func (b *builder) process(at time.Duration, p history.Process) {
	b.roles[p.Actor] = p.Role
	line := Line{At: at, Lane: b.laneOf(p.Actor), Who: p.Actor, Text: string(p.State)}
	switch p.State {
	case history.Started:
		b.killed[p.Actor] = false
		if b.starts[p.Actor]++; b.starts[p.Actor] > 1 {
			line.Text, line.weight = "started again", key
		}
	case history.Exited:
		line.Text = "ended (" + p.Exit + ")"
		if p.Exit != "exit status 0" && !b.killed[p.Actor] {
			line.Mark, line.weight = Warning, notable
		}
	}
	b.add(line)
}

func (b *builder) owner(at time.Duration, o history.Owner) {
	if job := "job " + o.Job; b.changed(job, o.State) {
		b.add(Line{At: at, Lane: b.laneOf(o.Actor), Who: o.Actor, Text: because(job+" is "+o.State, o.Message), weight: key, about: job})
	}
}

// step tells of the steps that leave no other trace of who did them.
func (b *builder) step(at time.Duration, s history.Step) {
	switch verb, _, _ := strings.Cut(s.Text, " "); verb {
	case "patch", "delete":
		b.add(Line{At: at, Lane: API, Who: "scenario", Text: s.Text, weight: key})
	case "apply":
		b.add(Line{At: at, Lane: API, Who: "scenario", Text: s.Text, weight: routine})
	case "finish":
		b.add(Line{At: at, Lane: API, Who: "scenario", Text: s.Text})
	}
}

func because(what, why string) string {
	if why == "" {
		return what
	}
	return what + ": " + why
}

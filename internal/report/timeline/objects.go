package timeline

import (
	"cmp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

// The parties that change objects.
const (
	apiServer = "API server"
	kubelet   = "kubelet"
)

func (b *builder) addObject(at time.Duration, o history.Object) {
	if o.Kind == "Event" {
		b.addEvent(at, o)
		return
	}

	before, now := b.states[o.UID], stateOf(o)
	if now.name == "" || now.name == before.name {
		return
	}
	b.states[o.UID] = now

	text := because(o.Kind+" "+o.Name+" is "+now.name, now.message)
	line := Line{At: at, Lane: API, Who: apiServer, Text: text, about: o.UID}
	switch {
	case now.appPhase == spark.PhaseReleased, o.Deleted && before.podEnded():
		line.weight = routine // The state before this one says how it ended.
	case spark.DialectOf(o.APIVersion, o.Kind) != nil:
		line.weight = key
	case o.Kind == "Node" && now.name != nodeReady:
		line.weight = notable
	case o.Kind == "Pod":
		b.weighPod(&line, now)
	}
	b.add(line)
}

func (b *builder) weighPod(line *Line, now state) {
	isPending := now.podPhase == corev1.PodPending
	hasRun := now.podPhase == corev1.PodRunning || now.podPhase == corev1.PodSucceeded

	switch {
	case isPending && now.podReason == "":
		line.weight = detail
	case isPending && now.podReason == "ContainerCreating":
		line.Lane, line.Who, line.weight = Kubelet, kubelet, routine
	case isPending:
		line.Lane, line.Who, line.weight = Kubelet, kubelet, notable
	case hasRun && now.podReason == "":
		b.ran[line.about] = true
		line.Lane, line.Who, line.weight = Kubelet, kubelet, notable
	case now.name == terminating:
		line.weight = notable
	default:
		// Many parties fail and delete pods, and an object does not say which did.
		line.weight = key
	}
}

// addEvent gives one line to each warning about an object, however often it recurs.
func (b *builder) addEvent(at time.Duration, o history.Object) {
	e := decode[corev1.Event](o)
	if o.Deleted || e.Type != corev1.EventTypeWarning {
		return
	}

	id := warningID{e.InvolvedObject.Name, e.Reason, e.Message}
	if i, seen := b.warnings[id]; seen {
		b.lines[i].Times = max(b.lines[i].Times, int(e.Count))
		return
	}

	line := Line{
		At:     at,
		Lane:   API,
		Mark:   Warning,
		Who:    cmp.Or(e.Source.Component, e.ReportingController, apiServer),
		Text:   because(e.Reason, e.Message),
		Times:  max(1, int(e.Count)),
		weight: routine,
		about:  string(e.InvolvedObject.UID),
		reason: e.Reason,
	}
	switch {
	case line.Who == kubelet:
		line.Lane, line.weight = Kubelet, key
	case strings.Contains(line.Who, "sparkgap"):
		line.Lane, line.weight = Remedy, detail
	case strings.Contains(line.Who, "spark"):
		line.Lane = Subject
	}

	b.warnings[id] = len(b.lines)
	b.lines = append(b.lines, line)
}

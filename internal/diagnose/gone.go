package diagnose

import (
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/internal/spark"
)

var (
	// submittedDriver is the name that spark-submit makes up.
	submittedDriver = regexp.MustCompile(`-[0-9a-f]{16}-driver$`)
	// operatorDriver is a name that an operator makes of its application's, with or without the number of an attempt.
	operatorDriver = regexp.MustCompile(`^(.+?)(-[0-9]+)?-driver$`)
)

// evictionReasons are those of the kubelet, the scheduler, the taint manager, autoscalers and Volcano.
var evictionReasons = []string{"Evicted", "Evict", "Preempted", "Preempting", "ScaleDown", "TaintManagerEviction"}

// trace is the events of one pod, the oldest first. It is all that is left of a pod that is gone.
type trace struct {
	name   string
	events []Event
}

// lastTrace picks the events of the last pod that had a name.
func lastTrace(name string, events []Event) trace {
	events = slices.Clone(events)
	slices.SortStableFunc(events, func(a, b Event) int { return a.Last.Compare(b.Last) })

	var last types.UID
	seen := map[types.UID]bool{}
	for _, event := range events {
		if !seen[event.About] {
			seen[event.About], last = true, event.About
		}
	}
	return trace{name, slices.DeleteFunc(events, func(e Event) bool { return e.About != last })}
}

func (t trace) find(matches func(Event) bool) (Event, bool) {
	for _, event := range slices.Backward(t.events) {
		if matches(event) {
			return event, true
		}
	}
	return Event{}, false
}

func (t trace) end() time.Time {
	if len(t.events) == 0 {
		return time.Time{}
	}
	return t.events[len(t.events)-1].Last
}

func (t trace) eviction() (Event, bool) {
	event, ok := t.find(hasReason(evictionReasons...))
	return event, ok && !strings.HasPrefix(event.Message, "Cancelling")
}

// kill returns the event with which a kubelet stopped Spark's container. One that ends by itself has none.
func (t trace) kill() (Event, bool) {
	return t.find(func(e Event) bool { return e.Reason == "Killing" && strings.Contains(e.Message, spark.DriverContainer) })
}

// neverStarted goes by a last word that a kubelet says only before the start.
func (t trace) neverStarted() bool {
	_, started := t.find(hasReason("Created", "Started", "Killing"))
	_, tried := t.find(hasReason("Scheduled", "FailedScheduling", "FailedMount", "Pulling", "Failed"))
	return tried && !started
}

func (t trace) isOfDriver() bool {
	_, namesSpark := t.find(func(e Event) bool {
		return strings.Contains(e.Message, spark.DriverContainer) || strings.Contains(e.Message, spark.ConfVolume)
	})
	return namesSpark || submittedDriver.MatchString(t.name)
}

// explain returns how a driver ended, if its events show that it was not by itself.
func (t trace) explain() (Cause, Event, bool) {
	if event, ok := t.eviction(); ok {
		return evicted, event, true
	}
	if event, ok := t.kill(); ok {
		return deleted, event, true
	}
	if t.neverStarted() {
		return failedBeforeStart, t.events[len(t.events)-1], true
	}
	return "", Event{}, false
}

// indexGoneDrivers gives each trace of a driver that was not seen to its application, or else keeps it as ownerless.
func (c *cluster) indexGoneDrivers() {
	byDriver := map[Key]*spark.App{}
	for _, app := range c.Apps {
		byDriver[Key{KindPod, app.Namespace, app.DriverName}] = app
	}

	for key, events := range c.Events {
		if key.Kind != KindPod || c.Pods[key] != nil {
			continue
		}

		t := lastTrace(key.Name, events)
		app, hadApplication := byDriver[key], false
		if app == nil {
			app, hadApplication = c.applicationBehind(key)
		}

		switch {
		case app != nil:
			if t.end().After(c.traces[app].end()) && !t.end().Before(app.CreationTimestamp.Time) {
				c.traces[app] = t
			}
		case !hadApplication && t.isOfDriver():
			c.ownerless[key] = t
		}
	}
}

// applicationBehind finds the application after which a driver is named. One that is gone may have left events.
func (c *cluster) applicationBehind(driver Key) (_ *spark.App, existed bool) {
	match := operatorDriver.FindStringSubmatch(driver.Name)
	if match == nil {
		return nil, false
	}

	for _, dialect := range spark.Operators() {
		// An application that names its driver has been matched by that name.
		if app := c.applicationNamed(dialect, driver.Namespace, match[1]); app != nil && app.DriverName == "" {
			return app, true
		}
		existed = existed || len(c.Events[Key{dialect.Kind, driver.Namespace, match[1] + match[2]}]) > 0
	}
	return nil, existed
}

// findGoneDrivers reports the drivers that no application speaks for, and that did not end by themselves.
func (c *cluster) findGoneDrivers() []Finding {
	var findings []Finding
	for key, t := range c.ownerless {
		cause, event, explained := t.explain()
		if !explained || cause == failedBeforeStart && !c.overdue(event.Last) {
			continue
		}

		f := found(Finished, cause, event.Last, "the pod is gone, and only its events are left")
		if cause == failedBeforeStart && c.Coverage[Scope{KindPod, key.Namespace}] != All {
			f = found(Unknown, driverNotSeen, event.Last, "it has not started, and is either gone or among pods that were not seen")
			f = f.advising("If it is gone, its job never ran, whatever its owner says. See whether it exists.", "$kubectl $in get $pod")
		}

		f.target.pod = key.Name
		object := &metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}
		findings = append(findings, f.withEvent(event).about(podType, object, spark.RoleDriver, key.Name))
	}
	return findings
}

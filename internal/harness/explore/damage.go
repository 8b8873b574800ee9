package explore

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

// damage is the one thing that a violation is grouped by.
type damage struct {
	// key is the same for violations that are taken for one bug. It has no generated name and no measurement.
	key string
	// headline starts a finding's title.
	headline string
	at       time.Duration
	// stuck is set if the job cannot leave a state. That is the fault of the state's own code, whatever led there.
	stuck bool
}

// rootsFirst orders invariants so that what breaks one explains what breaks the later ones. A driver that never starts
// also leaves its application stuck, and a stuck application also has an untrue status. Any other comes last.
var rootsFirst = []string{"no-pod-wedged", "one-driver-per-job", "no-job-stuck", "status-is-true", "newest-spec-runs"}

// lies words the rules of status-is-true.
var lies = map[string]string{
	"driver-dead":      " after its driver has ended",
	"driver-runs":      " while its driver runs",
	"driver-succeeded": " though its driver succeeded",
	"driver-failed":    " though its driver failed",
	"driver-killed":    " though its driver was killed",
	"no-driver-ran":    " though no driver ran",
}

// headlines words the invariants whose damage is told apart by its objects.
var headlines = map[string]string{
	"nothing-leaked":    "An object of Spark's is left behind",
	"spec-is-honoured":  "A driver lacks what its application declares",
	"healthy-untouched": "A remedy touches a healthy driver",
	"answer-is-right":   "The job gives a wrong answer",
}

// rootDamage returns the damage that explains the rest of what the invariants found, if they found any.
func (m *model) rootDamage(found verify.Result, h *history.History) (damage, bool) {
	if slices.Contains(scenario.Violated(found.Violations), scenario.SubjectFailed) {
		return damage{key: "exits", headline: "The program exits", at: h.Length()}, true
	}

	rank := func(d verify.Damage) int {
		if i := slices.Index(rootsFirst, d.Invariant); i >= 0 {
			return i
		}
		return len(rootsFirst)
	}

	root := -1
	for i, d := range found.Damage {
		if d.Invariant != SameEndState && (root < 0 || rank(d) < rank(found.Damage[root])) {
			root = i
		}
	}
	if root < 0 {
		return damage{}, false
	}

	if found.Damage[root].Rule == "two-live" {
		root = untrueEndBefore(root, found, h)
	}

	at := found.Violations[root].At
	d := m.describe(found.Damage[root], upTo(h, at))
	d.at = at
	return d, true
}

// untrueEndBefore returns the index of an untrue end that a job had come to before the violation with that index, or
// else that index. A scheduler that is told of an end does right to start another run.
func untrueEndBefore(index int, found verify.Result, h *history.History) int {
	earlier := upTo(h, found.Violations[index].At)

	for i, d := range found.Damage {
		if job := courseTo(earlier, d.State); d.Invariant == "status-is-true" && job != nil && job.last().phase.Ended() {
			return i
		}
	}
	return index
}

// describe takes the history up to the damage.
func (m *model) describe(d verify.Damage, h *history.History) damage {
	job := courseTo(h, d.State) // It is nil if no job's owner is concerned.

	switch {
	case d.Invariant == "no-job-stuck", d.Invariant == "status-is-true" && job != nil && job.last().passing():
		return stuckIn(cmp.Or(d.State, newState), hasDriver(h))

	case d.Invariant == "status-is-true" && job != nil:
		// An untrue end is told apart by where it came from, since each state has code of its own.
		key := "says " + d.State
		if phase := job.last().phase; phase.Ended() {
			key = fmt.Sprintf("says %s after %s", phase, job.origin())
		}
		return damage{key: key, headline: "The job says " + d.State + lies[d.Rule]}

	case d.Invariant == "no-pod-wedged" && d.Rule == "still-terminating":
		return damage{key: "driver stays terminating", headline: "A driver stays Terminating"}
	case d.Invariant == "no-pod-wedged" && job != nil && job.last().phase.Ended():
		return damage{key: "driver is left wedged", headline: "The job ends and leaves a driver that never starts"}
	case d.Invariant == "no-pod-wedged":
		return damage{key: "driver never starts", headline: "A driver never starts"}
	case d.Invariant == "executors-can-start":
		return damage{key: "executor never starts, " + d.Rule, headline: "An executor never starts"}
	case d.Invariant == "one-driver-per-job" && d.Rule == "two-live":
		return damage{key: "two live drivers", headline: "The job has two drivers at once"}
	case d.Invariant == "one-driver-per-job":
		return damage{key: "runs twice, " + d.Rule, headline: "The job runs twice"}
	case d.Invariant == "newest-spec-runs":
		return damage{key: "edit is lost", headline: "The job's newest spec never runs"}
	case d.Invariant == "no-driver-outlives-app":
		return damage{key: "driver outlives its application", headline: "A driver outlives its application"}
	}

	words := []string{d.Invariant, d.Rule}
	for _, about := range d.About {
		// A kind or a state has capitals, which an object's name cannot.
		if len(validation.IsDNS1123Subdomain(about)) == 0 {
			about = m.names.pattern(about, h.Namespace)
		}
		words = append(words, about)
	}
	return damage{key: strings.Join(words, " "), headline: cmp.Or(headlines[d.Invariant], "The run breaks "+d.Invariant)}
}

// stuckIn tells an owner that waits for its driver to go from one that has not noticed that it went.
func stuckIn(state string, withDriver bool) damage {
	if !withDriver {
		state += " with no driver"
	}
	return damage{key: "stuck in " + state, headline: "The job stays " + state, stuck: true}
}

func hasDriver(h *history.History) bool {
	return slices.ContainsFunc(h.Objects(), func(o history.Object) bool {
		return o.Kind == "Pod" && kube.MetaOf(o.Body).Labels[spark.LabelRole] == spark.RoleDriver
	})
}

// endDamage is the damage of a run that broke no invariant, and did not end as the clean runs did.
func (m *model) endDamage(differences []difference, h *history.History) damage {
	key := differences[0].subject
	if has(differences, missingObject) && differences[0].sort != missingObject {
		key += ", and an object is missing"
	}
	if has(differences, extraObject) && differences[0].sort != extraObject {
		key += ", and an object is left"
	}

	for _, job := range coursesIn(h) {
		switch end := job.last(); {
		case m.endStates[end.state]:
		case end.passing():
			return stuckIn(end.state, hasDriver(h))
		case end.phase.Ended():
			return damage{key: fmt.Sprintf("says %s after %s", end.phase, job.origin()), headline: "The job ends as " + end.state}
		default:
			key += ", in " + end.state
		}
	}
	return damage{key: key, headline: differences[0].headline}
}

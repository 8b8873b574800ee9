package verify

import (
	"crypto/sha256"
	"encoding/json"
	"slices"
	"sort"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// spec is what an application asks for from a time on.
type spec struct {
	spark.Declaration
	at        time.Duration
	suspended bool
	revision  revision

	generation int64
	// whole is a digest of all of the spec.
	whole [sha256.Size]byte
}

// noSpec is that of a job outside Kubernetes, and of an application that the history has yet to show.
var noSpec = &spec{}

// revision is the same for specs that ask for the same run.
type revision struct {
	// digest leaves out the fields that only steer the operator.
	digest [sha256.Size]byte
	// hiddenEdits counts the edits that show only in the generation, since they were to a secret.
	hiddenEdits int
}

// readSpec adds an application's spec to the owner's, if it is a new one.
func (o *owner) readSpec(at time.Duration, app spark.App, body []byte) error {
	var object struct{ Spec map[string]json.RawMessage }
	if err := json.Unmarshal(body, &object); err != nil {
		return err
	}

	next := &spec{Declaration: app.Declared, at: at, suspended: app.Suspended, generation: app.Generation}
	next.whole = digest(object.Spec)
	for _, field := range o.dialect.SteeringFields {
		delete(object.Spec, field)
	}

	last := o.specAt(at)
	next.revision = revision{digest(object.Spec), last.revision.hiddenEdits}

	switch {
	case next.whole != last.whole:
	case next.generation == last.generation || app.DeletionTimestamp != nil: // A deletion counts as a generation.
		return nil
	default:
		next.revision.hiddenEdits++
	}

	o.specs = append(o.specs, next)
	if last != noSpec && o.asksForRerun(last, next) {
		o.reruns = append(o.reruns, at)
	}
	return nil
}

func digest(fields map[string]json.RawMessage) [sha256.Size]byte {
	sorted, _ := json.Marshal(fields) // They have just been read as JSON.
	return sha256.Sum256(sorted)
}

// asksForRerun reports whether a change of the spec tells the operator to end the job's run and make another. To
// suspend a job that is known to have succeeded does not.
func (o *owner) asksForRerun(last, next *spec) bool {
	edited := o.dialect.RerunsOnEdit && next.revision != last.revision
	suspended := next.suspended && !last.suspended && !o.claimAt(next.at).succeeded()
	return edited || suspended
}

// specAt returns the spec at a time, or else the first one.
func (o *owner) specAt(at time.Duration) *spec {
	if len(o.specs) == 0 {
		return noSpec
	}
	return o.specs[o.specIndexAt(at)]
}

func (o *owner) specIndexAt(at time.Duration) int {
	later := sort.Search(len(o.specs), func(i int) bool { return o.specs[i].at > at })
	return max(0, later-1)
}

// assignSpecs gives each of an application's drivers the spec that it was made from. That is the one at its creation,
// unless the pod shows another: an edit can overtake a submission, and the watch of pods that of applications.
func (o *owner) assignSpecs() {
	if len(o.specs) == 0 {
		return
	}

	oldest := 0
	for _, d := range o.drivers {
		current := o.specIndexAt(d.created)
		container := spark.Container(&d.pod)

		d.spec = o.specs[current]
		for _, other := range o.specs[oldest:min(current+2, len(o.specs))] {
			if other.fitsBetter(container, o.specs[current]) {
				d.spec = other
			}
		}
		oldest = current
	}
}

// fitsBetter reports whether a driver's container has the image or the arguments of this spec, and not the other's.
func (s *spec) fitsBetter(container corev1.Container, other *spec) bool {
	endsWith := func(arguments []string) bool {
		return slices.Equal(container.Args[max(0, len(container.Args)-len(arguments)):], arguments)
	}

	byImage := s.Image != "" && container.Image == s.Image && container.Image != other.Image
	byArguments := len(s.Arguments) > 0 && endsWith(s.Arguments) && !endsWith(other.Arguments)
	return byImage || byArguments
}

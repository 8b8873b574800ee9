// Package diagnose says what state each Spark job is in, and why. It is pure: objects in, findings out.
//
// Status decides and events explain, since a healthy driver emits FailedMount too and events outlive their cause. Only
// of a pod that is gone are events all there is. What was not seen is unknown, never missing.
package diagnose

import (
	"cmp"
	"slices"
	"time"
)

// State is how an object is doing. The values are part of the public contract.
type State string

// The states.
const (
	Wedged       State = "wedged"       // cannot recover
	Inconsistent State = "inconsistent" // objects contradict each other
	Blocked      State = "blocked"      // needs somebody, but can recover
	Unknown      State = "unknown"      // what would decide it was not seen
	Waiting      State = "waiting"      // clears by itself
	Healthy      State = "healthy"
	Finished     State = "finished"
)

var byUrgency = []State{Wedged, Inconsistent, Blocked, Unknown, Waiting, Healthy, Finished}

// AtLeast reports whether s is as urgent as other, or more so.
func (s State) AtLeast(other State) bool { return s.compare(other) <= 0 }

func (s State) compare(other State) int {
	return cmp.Compare(slices.Index(byUrgency, s), slices.Index(byUrgency, other))
}

// DefaultMaxWait is long, since a queue or an autoscaler may rightly keep a job for an hour.
const DefaultMaxWait = 2 * time.Hour

// failureLife is how long a job that has failed needs attention.
const failureLife = 24 * time.Hour

// Options are the clock of a diagnosis, and what its commands need to reach the cluster.
type Options struct {
	Now time.Time
	// Grace is how long a submitter, kubelet or operator is given to do its part.
	Grace time.Duration
	// MaxWait is how long anything may be Waiting before it is Blocked. The grace is given in any case.
	MaxWait time.Duration
	// Kubeconfig and Context are empty where kubectl's defaults will do, or nothing better is known.
	Kubeconfig, Context string
}

// Diagnose returns a finding for every object of a Spark job, the most urgent first. Their text is redacted. Apart
// from sorting them, it takes time linear in the size of the snapshot.
func Diagnose(snapshot *Snapshot, options Options) []Finding {
	c := newCluster(snapshot, options)

	findings := []Finding{}
	for _, find := range []func() []Finding{
		c.findPods, c.findApplications, c.findSchedules, c.findConnectServers, c.findGoneDrivers, c.findLeaks,
	} {
		findings = append(findings, find()...)
	}

	for i := range findings {
		c.complete(&findings[i])
	}
	c.redact(findings)

	slices.SortFunc(findings, moreUrgent)
	return findings
}

// complete fills in what follows from the rest of a finding.
func (c *cluster) complete(f *Finding) {
	f.Since = f.Since.UTC()
	var age time.Duration
	if !f.Since.IsZero() {
		age = max(0, c.Now.Sub(f.Since))
	}
	f.ForSeconds = int64(age / time.Second)

	isFreshFailure := f.isFailure() && !f.superseded && age <= failureLife
	f.NeedsAttention = f.State.AtLeast(Unknown) || isFreshFailure

	c.advise(f)
}

// limitWait makes sure that nothing waits for ever, unless it was told to.
func (c *cluster) limitWait(f Finding) Finding {
	limit := max(c.MaxWait, c.Grace)
	if !f.mayTimeOut() || f.Since.IsZero() || c.Now.Sub(f.Since) <= limit {
		return f
	}

	f.State = Blocked
	return f.with("it has waited for %s, and the limit is %s", humane(c.Now.Sub(f.Since)), humane(limit))
}

func moreUrgent(a, b Finding) int {
	return cmp.Or(
		a.State.compare(b.State),
		cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(a.Name, b.Name),
		cmp.Compare(a.APIVersion, b.APIVersion),
		cmp.Compare(a.Kind, b.Kind),
	)
}

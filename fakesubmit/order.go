package fakesubmit

import "time"

// order stands for a release of Spark. It says which objects there are, which precede the pod, and how they are
// written.
type order string

const (
	orderCreate         order = "create"          // Spark 3.3
	orderApply          order = "apply"           // Spark 3.5 to 4.1
	orderApplyPolicy    order = "apply-policy"    // Spark 4.2
	orderConfigMapFirst order = "configmap-first" // the first revision of apache/spark pull request 58187
	orderGated          order = "gated"           // its later revisions
)

var orders = []order{orderCreate, orderApply, orderApplyPolicy, orderConfigMapFirst, orderGated}

func (o order) sparkVersion() string {
	switch o {
	case orderCreate:
		return "3.3.1"
	case orderApplyPolicy:
		return "4.2.0"
	default:
		return "3.5.3"
	}
}

// firstBackoff is how long that release's fabric8 client waits before it first repeats a request.
func (o order) firstBackoff() time.Duration {
	if o == orderCreate {
		return time.Second
	}
	return 100 * time.Millisecond
}

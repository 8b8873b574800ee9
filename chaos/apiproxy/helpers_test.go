package apiproxy_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/verify/history"
)

var (
	creates = apiproxy.Match{Verb: "create", Resource: "configmaps"}
	watches = apiproxy.Match{Verb: "watch", Resource: "configmaps"}
)

// newWithT waits long enough for a busy machine.
func newWithT(t *testing.T) *WithT {
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(2 * time.Minute)
	return g
}

func requestsOf(proxy *apiproxy.Proxy) []history.Request {
	var requests []history.Request
	for _, e := range proxy.History().Entries {
		if e.Request != nil {
			requests = append(requests, *e.Request)
		}
	}
	return requests
}

// outcomesOf returns the entries in which a fault fired or missed.
func outcomesOf(proxy *apiproxy.Proxy) []history.Fault {
	var faults []history.Fault
	for _, e := range proxy.History().Entries {
		if e.Fault != nil && (e.Fault.State == history.Fired || e.Fault.State == history.Missed) {
			faults = append(faults, *e.Fault)
		}
	}
	return faults
}

// haveOnlyMissed matches the outcomes of a fault that missed once, for a reason with that text.
func haveOnlyMissed(reason string) OmegaMatcher {
	return ConsistOf(And(HaveField("State", history.Missed), HaveField("Reason", ContainSubstring(reason))))
}

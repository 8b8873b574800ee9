package trace

import (
	"fmt"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/verify/history"
)

func started(actor string, role history.Role) history.Entry {
	return history.Entry{Process: &history.Process{Actor: actor, Role: role, State: history.Started}}
}

func request(actor, verb, resource string, code int) history.Entry {
	return history.Entry{Request: &history.Request{Actor: actor, Verb: verb, Resource: resource, Name: "x", Code: code}}
}

func application(state string) history.Entry {
	body := fmt.Appendf(nil, `{"status": {"currentState": {"currentStateSummary": %q}}}`, state)
	return history.Entry{Object: &history.Object{APIVersion: "spark.apache.org/v1", Kind: "SparkApplication", Body: body}}
}

func TestATraceKeepsOnlyWhatTheSubjectsAchieved(t *testing.T) {
	g := NewWithT(t)

	trace, err := Of(&history.History{Entries: []history.Entry{
		started("server", history.Subject),
		started("reaper", history.Remedy),
		application(""),
		request("server", "get", "pods", 200),
		request("server", "create", "services", 503),
		request("server/spark-submit", "create", "pods", 201),
		request("server", "update", "leases", 200),
		request("server", "create", "services", 201),
		request("server/spark-submit", "create", "pods", 201),
		application("DriverRequested"),
		{Object: &history.Object{APIVersion: "v1", Kind: "Pod"}},
		application("DriverRequested"),
		request("reaper", "delete", "pods", 200),
		{Owner: &history.Owner{State: "ERROR"}},
		application("DriverRequested"),
	}})

	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(trace).To(Equal(Trace{
		Writes: []string{"create pods x", "create services x"},
		States: []string{"DriverRequested", "ERROR", "DriverRequested"},
	}))
	g.Expect(trace.Without(regexp.MustCompile("ERROR|create pods.*"), regexp.MustCompile(" x$"))).To(Equal(Trace{
		Writes: []string{"create services"},
		States: []string{"DriverRequested"},
	}))
}

func TestAnOwnerIsASubjectWhateverItsRole(t *testing.T) {
	g := NewWithT(t)

	trace, err := Of(&history.History{Entries: []history.Entry{
		started("sweeper", history.Remedy),
		request("sweeper/spark-submit", "create", "pods", 201),
		{Owner: &history.Owner{Actor: "sweeper", State: "RUNNING"}},
		request("sweeper", "delete", "pods", 200),
	}})

	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(trace.Writes).To(HaveExactElements("create pods x", "delete pods x"))
}

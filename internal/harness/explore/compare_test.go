package explore

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

// loggedStates is the end of an application with a log of its states. Those before a | are of a trimmed attempt.
func loggedStates(message, states string) *history.History {
	id := 0
	logOf := func(names string) string {
		var entries []string
		for name := range strings.FieldsSeq(names) {
			entries = append(entries, fmt.Sprintf(`"%d": {"currentStateSummary": %q}`, id, name))
			id++
		}
		return `"stateTransitionHistory": {` + strings.Join(entries, ", ") + "}"
	}

	status := fmt.Sprintf(`"currentState": {"currentStateSummary": "ResourceReleased", "message": %q}`, message)
	if before, after, trimmed := strings.Cut(states, "|"); trimmed {
		status += `, "previousAttemptSummary": {` + logOf(before) + "}"
		states = after
	}
	status += ", " + logOf(states+" ResourceReleased")

	app := object(spark.ApplicationKind, "pi", `{"metadata": {}, "status": {`+status+`}}`)
	app.Object.APIVersion = spark.ApacheDialect.APIVersion()
	return record(app)
}

func TestApplicationsAreComparedByHowEachAttemptEnded(t *testing.T) {
	clean := loggedStates("done", "DriverRequested DriverStarted Failed ScheduledToRestart DriverReady Succeeded")
	end := learnt(t, clean, clean).end

	for states, want := range map[string]string{
		"DriverRequested Failed ScheduledToRestart Succeeded":                           "",
		"DriverRequested Failed ScheduledToRestart DriverRequested Failed Succeeded":    "",
		"DriverRequested Failed | ScheduledToRestart Succeeded":                         "",
		"DriverRequested Failed Succeeded":                                              "'Succeeded'",
		"DriverRequested Failed ScheduledToRestart Failed":                              "'Failed, Failed'",
		"SchedulingFailure | ScheduledToRestart Succeeded":                              "'SchedulingFailure, Succeeded'",
		"Failed ScheduledToRestart DriverRequested Failed ScheduledToRestart Succeeded": "'Failed, Failed, Succeeded'",
	} {
		t.Run(states, func(t *testing.T) {
			g, h := NewWithT(t), loggedStates("in other words", states)
			found := end.compare(h)

			if want == "" {
				g.Expect(found).To(BeEmpty())
				for _, c := range end.conditions() {
					g.Expect(holds(c, h)).To(BeTrue(), c.String())
				}
				return
			}

			g.Expect(found).To(HaveLen(1))
			g.Expect(found[0].message).To(HaveSuffix("attemptEndings is " + want + ", and after a clean run it is 'Failed, Succeeded'"))
			g.Expect(holds(found[0].condition, clean)).To(BeTrue())
			g.Expect(holds(found[0].condition, h)).To(BeFalse())
		})
	}
}

func TestAMessageIsNoDifferenceAndStillReportsAFailure(t *testing.T) {
	g := NewWithT(t)
	tells := func(message string) history.Entry {
		return object("Order", "o", `{"metadata": {}, "status": {"message": "`+message+`"}}`)
	}
	watch, create := wrote("watch", "orders", ""), wrote("create", "secrets", "a")
	secret := object("Secret", "a", `{"metadata": {}}`)

	clean := record(watch, create, secret, tells("billed"))
	m := learnt(t, clean, clean)
	verdict := func(entries ...history.Entry) verify.Verdict {
		return m.requestPlans(Error500)[0].judge(record(entries...), verify.Result{Verdict: verify.Pass}).Verdict
	}

	g.Expect(verdict(create, secret, tells("billed at the second try"))).To(Equal(verify.Pass))
	g.Expect(verdict(tells("could not bill"))).To(Equal(verify.Pass))
	g.Expect(verdict(tells("billed"))).To(Equal(verify.Violated))
}

func TestAWebSocketWatchIsAWatch(t *testing.T) {
	g := NewWithT(t)
	freezes := func(code int) []plan {
		watch := wrote("watch", "pods", "")
		watch.Request.Code = code

		h := record(watch, wrote("create", "pods", "p"))
		return learnt(t, h, h).freezePlans(FrozenWatch)
	}

	g.Expect(freezes(http.StatusSwitchingProtocols)).To(HaveLen(1))
	g.Expect(freezes(http.StatusForbidden)).To(BeEmpty())
}

func TestTheSameDamageToGeneratedNamesHasOneCause(t *testing.T) {
	g := NewWithT(t)
	m := learnt(t, record(wrote("create", "pods", "pi-x7k-driver")), record(wrote("create", "pods", "pi-b9z-driver")))
	cause := func(rule string, about ...string) string {
		return m.describe(verify.Damage{Invariant: "nothing-leaked", Rule: rule, About: about}, record()).key
	}

	first := cause("no-driver", "Pod", "pi-q2w-driver")
	g.Expect(cause("no-driver", "Pod", "pi-m4n-driver")).To(Equal(first))
	g.Expect(cause("no-driver", "Service", "pi-q2w-driver")).NotTo(Equal(first))
	g.Expect(cause("another-rule", "Pod", "pi-q2w-driver")).NotTo(Equal(first))
}

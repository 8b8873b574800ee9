package scenario

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/verify/history"
)

func TestAConditionThatFailsSaysWhatWasSeen(t *testing.T) {
	object := func(apiVersion, kind, name, body string) history.Entry {
		return history.Entry{At: 6 * time.Second, Object: &history.Object{
			APIVersion: apiVersion, Kind: kind, Name: name, UID: name, Body: []byte(body),
		}}
	}
	h := &history.History{Entries: []history.Entry{
		pod(1, "Running", false),
		pod(2, "Running", true),
		object("sparkoperator.k8s.io/v1beta2", "SparkApplication", "pi",
			`{"spec": {"arguments": ["a", "b"]}, "status": {"applicationState": {"state": "FAILED"}, "executionAttempts": 1}}`),
		object("v1", "ConfigMap", "a", `{"data": {"owner": "you", "essay": "`+strings.Repeat("x", 500)+`"}}`),
		object("v1", "ConfigMap", "b", `{}`),
		{At: 7 * time.Second, Owner: &history.Owner{Job: "batch", State: "ERROR", Phase: history.Failed}},
	}}
	application := func(cel string) Condition { return Condition{Kind: "SparkApplication", CEL: cel} }
	long := strings.Repeat("self.spec.arguments.exists(a, a == 'b') && ", 200) + "self.status.executionAttempts == 2"

	for want, c := range map[string]Condition{
		"'COMPLETED': at the end pi was FAILED":              application("self.status.applicationState.state == 'COMPLETED'"),
		"pi was FAILED, and had no status.driverInfo":        application("has(self.status.driverInfo)"),
		"and had 2 entries in spec.arguments":                application("self.spec.arguments.exists(a, a == 'c')"),
		`and had spec.arguments[1] "b"`:                      application("self.spec.arguments[1] == 'c'"),
		`a had data.owner "you"; b had no data.owner`:        {Kind: "ConfigMap", CEL: "self.data.owner == 'me'"},
		"a had another text in data.essay":                   {Kind: "ConfigMap", Name: "a", CEL: "self.data.essay == ''"},
		`batch was ERROR, and had phase "failed"`:            {Kind: OwnerKind, CEL: "self.phase == 'succeeded'"},
		"exactly 1 ConfigMap: at the end there were 2: a, b": {Kind: "ConfigMap", Count: new(1)},
		"every ConfigMap a: at the end there was one: a":     {Kind: "ConfigMap", Name: "a", Gone: true},
		"a Pod: at the end none was left":                    {Kind: "Pod"},
		"a Secret: there never was one":                      {Kind: "Secret"},
		"the exit of submitter":                              {Exited: "submitter"},
	} {
		NewWithT(t).Expect(c.shortfall(h)).To(HaveSuffix(want))
	}

	NewWithT(t).Expect(application(long).shortfall(h)).To(Equal(
		"a SparkApplication as the scenario describes it: at the end pi was FAILED, and had status.executionAttempts 1"))
}

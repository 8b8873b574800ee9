package observer

import (
	"encoding/json"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestOnlyTheCurrentDriverCounts(t *testing.T) {
	restart := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	app := application{name: "etl", uid: "uid", attempt: 1, restarted: restart}

	failed := func(name string, after time.Duration) driver {
		return driver{Observation: Observation{Outcome: Failed}, name: name, owner: "uid", created: restart.Add(after)}
	}
	foreign := failed("etl-1-driver", time.Minute)
	foreign.owner = "earlier"
	visible := failed("etl-1-driver", time.Minute)
	visible.hasStatuses = true

	for name, test := range map[string]struct {
		pods []driver
		want int
	}{
		"this attempt's":             {[]driver{failed("etl-0-driver", -time.Minute), failed("etl-1-driver", 0)}, 1},
		"an earlier attempt's":       {[]driver{failed("etl-0-driver", -time.Minute)}, noDriver},
		"custom name, new":           {[]driver{failed("custom", time.Minute)}, 0},
		"custom name, old":           {[]driver{failed("custom", -time.Minute)}, noDriver},
		"another still lives":        {[]driver{failed("etl-1-driver", 0), {name: "custom", owner: "uid"}}, noDriver},
		"an earlier application's":   {[]driver{foreign}, noDriver},
		"one that the operator sees": {[]driver{visible}, noDriver},
	} {
		got, _ := app.missedDriver(test.pods)
		NewWithT(t).Expect(got).To(Equal(test.want), name)
	}
}

func TestTheTimeoutIsAwaitedOnlyWhereItAloneGivesARetry(t *testing.T) {
	for _, test := range []struct {
		policy, timeouts, state string
		want                    bool
	}{
		{"OnInfrastructureFailure", `{}`, "DriverRequested", true},
		{"OnInfrastructureFailure", `{"driverStartTimeoutMillis": 1}`, "DriverRequested", true},
		{"OnInfrastructureFailure", `{"driverStartTimeoutMillis": 0}`, "DriverRequested", false},
		{"OnInfrastructureFailure", `{"driverStartTimeoutMillis": -1}`, "DriverRequested", false},
		{"OnInfrastructureFailure", `{}`, "DriverStarted", false},
		{"OnFailure", `{}`, "DriverRequested", false},
		{"Never", `{}`, "DriverRequested", false},
	} {
		g := NewWithT(t)
		body := `{"status": {"currentState": {"currentStateSummary": "` + test.state + `"}},
			"spec": {"applicationTolerations": {
				"restartConfig": {"restartPolicy": "` + test.policy + `"},
				"applicationTimeoutConfig": ` + test.timeouts + `}}}`

		var app object
		g.Expect(json.Unmarshal([]byte(body), &app)).To(Succeed())
		g.Expect(app.application().awaitsTimeout).To(Equal(test.want), "%+v", test)
	}
}

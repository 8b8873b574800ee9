package verify

import (
	"encoding/json"
	"fmt"
	"runtime"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/verify/history"
)

// manyDrivers is a healthy history in which drivers run one after another. They share either nothing, or everything
// by which they are looked up: their application, name, selector and ConfigMap.
func manyDrivers(n int, shared bool) *history.History {
	h := &history.History{}
	add := func(e history.Entry) {
		e.At = time.Duration(len(h.Entries)) * time.Millisecond
		if e.Request != nil {
			e.Request.Sent = e.At
		}
		h.Entries = append(h.Entries, e)
	}
	object := func(apiVersion, kind, name, uid, metadata, rest string) history.Entry {
		body := fmt.Sprintf(`{"metadata": {"name": %q, "uid": %q%s}%s}`, name, uid, metadata, rest)
		return history.Entry{Object: &history.Object{APIVersion: apiVersion, Kind: kind, Name: name, Body: json.RawMessage(body)}}
	}

	for i := range n {
		id, job := fmt.Sprint(i), fmt.Sprint("job-", i)
		if shared {
			job = "job"
		}

		application := func(state string) history.Entry {
			status := fmt.Sprintf(`, "status": {"applicationState": {"state": %q}}`, state)
			return object("sparkoperator.k8s.io/v1beta2", "SparkApplication", job, job, "", status)
		}
		labels := fmt.Sprintf(`, "labels": {"spark-role": "driver", "spark-app-selector": %q, "sparkoperator.k8s.io/app-name": %[1]q}`, job)
		driver := func(phase, state string) history.Entry {
			rest := fmt.Sprintf(`, "spec": {"volumes": [{"configMap": {"name": %q}}]},
				"status": {"phase": %q, "containerStatuses": [{"state": {%q: {"exitCode": 1}}}]}`, job, phase, state)
			return object("v1", "Pod", job, "pod-"+id, labels, rest)
		}

		add(application("SUBMITTED"))
		add(request(0, "op", "create", job, 201))
		add(driver("Running", "running"))
		add(object("v1", "ConfigMap", job, "map-"+id, labels, ""))
		add(driver("Failed", "terminated"))
		add(application("FAILED"))
		add(request(0, "op", "delete", job, 200))
		add(gone(driver("Failed", "terminated")))
		add(gone(object("v1", "ConfigMap", job, "map-"+id, labels, "")))
		add(history.Entry{Gap: &history.Gap{Since: h.Length()}})
	}

	add(history.Entry{End: &history.End{}})
	return h
}

// The work is counted in bytes allocated, which catches a copy or a list that is made for each driver. A search that
// allocates nothing shows in BenchmarkJudge.
func TestWorkGrowsInStepWithTheDrivers(t *testing.T) {
	g := NewWithT(t)
	work := func(drivers int, shared bool) uint64 {
		h := manyDrivers(drivers, shared)

		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		result := Judge(h, wholeLifeInFiveSeconds)
		runtime.ReadMemStats(&after)

		g.Expect(result.Verdict).To(Equal(Pass), "%+v", result)
		return (after.TotalAlloc - before.TotalAlloc) / uint64(drivers)
	}

	for _, shared := range []bool{false, true} {
		work(1, shared) // This fills the caches of encoding/json.
		few := work(100, shared)
		g.Expect(work(1000, shared)).To(BeNumerically("<", few+few/4), "bytes for each driver")
	}
}

func BenchmarkJudge(b *testing.B) {
	for _, shared := range []bool{false, true} {
		for _, drivers := range []int{500, 2000, 8000} {
			b.Run(fmt.Sprintf("shared=%t/drivers=%d", shared, drivers), func(b *testing.B) {
				h := manyDrivers(drivers, shared)
				for b.Loop() {
					Judge(h, wholeLifeInFiveSeconds)
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*drivers), "µs/driver")
			})
		}
	}
}

package verify

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/sparkgap/sparkgap/verify/history"
)

// The histories below are judged with an SLO of 5 s. Times are in seconds.
const (
	pending   = `{phase: Pending}`
	running   = `{phase: Running, containerStatuses: [{state: {running: {}}}]}`
	succeeded = `{phase: Succeeded, containerStatuses: [{state: {terminated: {startedAt: "2026-01-01T00:00:00Z"}}}]}`
	crashed   = `{phase: Failed, containerStatuses: [{state: {terminated: {exitCode: 1, startedAt: "2026-01-01T00:00:00Z"}}}]}`
	evicted   = `{phase: Failed, containerStatuses: [{state: {terminated: {exitCode: 137, reason: ContainerStatusUnknown}}}]}`

	ofApp = `ownerReferences: [{kind: SparkApplication, uid: app}]`
)

type entries = []history.Entry

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// changed describes an object. What follows a # in its id tells incarnations of one name apart.
func changed(at float64, apiVersion, kind, id, metadata, rest string) history.Entry {
	name, _, _ := strings.Cut(id, "#")
	body, err := yaml.YAMLToJSON(fmt.Appendf(nil, "metadata: {name: %s, uid: %q, %s}\n%s", name, id, metadata, rest))
	if err != nil {
		panic(err)
	}

	o := history.Object{APIVersion: apiVersion, Kind: kind, Name: name, UID: id, Body: body}
	return history.Entry{At: seconds(at), Object: &o}
}

func pod(at float64, id, status string, metadata ...string) history.Entry {
	metadata = append(metadata, "labels: {spark-role: driver, spark-app-selector: s, kyuubi-unique-tag: "+tagOf(metadata)+"}")
	const spec = "spec: {volumes: [{name: conf, configMap: {name: spark-drv-1-conf-map}}]}"

	return changed(at, "v1", "Pod", id, strings.Join(metadata, ", "), spec+"\nstatus: "+status)
}

func tagOf(metadata []string) string {
	if len(metadata) > 0 && metadata[0] == "namespace: kyuubi" {
		return "batch"
	}
	return `""`
}

func configMap(at float64, name string) history.Entry {
	return changed(at, "v1", "ConfigMap", name, "", "")
}

func kubeflow(at float64, state string, spec ...string) history.Entry {
	return changed(at, "sparkoperator.k8s.io/v1beta2", "SparkApplication", "app", "",
		fmt.Sprintf("spec: {%s}\nstatus: {applicationState: {state: %q}}", strings.Join(spec, ","), state))
}

func apache(at float64, status string) history.Entry {
	return changed(at, "spark.apache.org/v1", "SparkApplication", "app", "", "status: "+status)
}

func gone(e history.Entry) history.Entry {
	e.Object.Deleted = true
	return e
}

func request(at float64, actor, verb, name string, code int) history.Entry {
	r := history.Request{Actor: actor, Verb: verb, Resource: "pods", Name: name, Sent: seconds(at), Code: code}
	return history.Entry{At: seconds(at), Request: &r}
}

func kyuubi(at float64, state string, phase history.Phase) history.Entry {
	return history.Entry{At: seconds(at), Owner: &history.Owner{Actor: "kyuubi", Job: "batch", State: state, Phase: phase}}
}

var reaper = history.Entry{Process: &history.Process{Actor: "reaper", Role: history.Remedy, State: history.Started}}

func until(end float64, list entries) *history.History {
	return &history.History{Entries: append(list, history.Entry{At: seconds(end), End: &history.End{}})}
}

func TestInvariants(t *testing.T) {
	const (
		terminating = "deletionGracePeriodSeconds: 2"
		declares    = "volumes: [{name: %s}, {name: executors-only}], driver: {volumeMounts: [{name: %[1]s, mountPath: /d}]}"
	)
	mounted := changed(1, "v1", "Pod", "d", ofApp+", labels: {spark-role: driver}",
		"spec: {volumes: [{name: data}], containers: [{volumeMounts: [{name: data, mountPath: /d}]}]}")

	for invariant, cases := range map[string][]struct {
		name, want string
		entries    entries
	}{
		"no-pod-wedged": {
			{"never starts", "driver d did not start within 5s: ConfigMap spark-drv-1-conf-map was never created", entries{
				pod(1, "d", pending),
			}},
			{"starts late", "", entries{pod(1, "d", pending), pod(20, "d", running)}},
			{"gone just in time", "", entries{pod(1, "d", pending), gone(pod(6, "d", pending))}},
			{"gone just too late", "cleared only after 5.1s", entries{
				pod(1, "d", pending),
				gone(pod(6.1, "d", pending)),
			}},
			{"a container that never ran is no start", "cleared only after 9s", entries{
				pod(1, "d", pending),
				pod(10, "d", evicted),
			}},
			{"stuck terminating", "still Terminating", entries{
				pod(1, "d", running),
				pod(2, "d", running, terminating),
			}},
			{"the deletion's grace does not count", "", entries{
				pod(1, "d", running),
				pod(2, "d", running, terminating),
				gone(pod(9, "d", running)),
			}},
		},

		"nothing-leaked": {
			{"never had a driver", "ConfigMap spark-drv-1-conf-map was still there", entries{
				configMap(1, "spark-drv-1-conf-map"),
			}},
			{"its driver follows", "", entries{configMap(1, "spark-drv-1-conf-map"), pod(6, "d", succeeded)}},
			{"its driver follows too late", "had no driver", entries{
				configMap(1, "spark-drv-1-conf-map"),
				pod(7, "d", running),
			}},
			{"not Spark's", "", entries{configMap(1, "settings")}},
			{"collected after its driver", "", entries{
				pod(1, "d", running),
				configMap(1, "spark-drv-1-conf-map"),
				gone(pod(9, "d", running)),
				gone(configMap(14, "spark-drv-1-conf-map")),
			}},
			{"an executor outlives its driver", "Pod e was still there", entries{
				pod(1, "d", running),
				changed(2, "v1", "Pod", "e", "labels: {spark-role: executor, spark-app-selector: s}", ""),
				gone(pod(9, "d", running)),
			}},
		},

		"healthy-untouched": {
			{"deletes a started driver", "had started", entries{
				reaper,
				pod(1, "d", running),
				request(2, "reaper", "delete", "d", 200),
			}},
			{"a precondition stops it", "", entries{
				reaper,
				pod(1, "d", running),
				request(2, "reaper", "delete", "d", 409),
			}},
			{"a subject deletes it", "", entries{
				reaper,
				pod(1, "d", running),
				request(2, "operator", "delete", "d", 200),
			}},
			{"deletes one that recovers, before the watch shows it", "would have recovered", entries{
				reaper,
				request(1, "reaper", "delete", "slow", 200),
				pod(2, "slow", pending),
			}},
			{"deletes the wedged namesake of a healthy one", "", entries{
				reaper,
				pod(1, "d#1", running),
				gone(pod(2, "d#1", running)),
				pod(3, "d#2", pending),
				request(4, "reaper", "delete", "d", 200),
			}},
		},

		"status-is-true": {
			{"failed while it runs", "said FAILED while its driver d ran", entries{
				kubeflow(0, ""),
				pod(1, "d", running, ofApp),
				kubeflow(2, "FAILED"),
			}},
			{"failed though it succeeded", "though its driver d succeeded", entries{
				kubeflow(0, ""),
				pod(1, "d", succeeded, ofApp),
				kubeflow(2, "FAILED"),
			}},
			{"another application's driver", "", entries{
				kubeflow(0, "FAILED"),
				pod(1, "d", running, "ownerReferences: [{kind: SparkApplication, uid: old}]"),
			}},
			{"catches up in time", "", entries{
				kubeflow(0, "RUNNING"),
				pod(1, "d", crashed, ofApp),
				kubeflow(6, "FAILED"),
			}},
			{"catches up too late", "said RUNNING while its driver d was dead", entries{
				kubeflow(0, "RUNNING"),
				pod(1, "d", crashed, ofApp),
				kubeflow(7, "FAILED"),
			}},
			{"waits for a dead driver", "said DriverRequested", entries{
				apache(0, "{currentState: {currentStateSummary: DriverRequested}}"),
				pod(1, "d", evicted, ofApp),
			}},
			{"the outcome is in the history", "said Succeeded though no driver ever ran", entries{
				pod(1, "d", evicted, ofApp),
				apache(2, "{currentState: {currentStateSummary: ResourceReleased}, stateTransitionHistory: {1: {currentStateSummary: Succeeded}}}"),
			}},
			{"an outside owner", "kyuubi's job batch said FINISHED", entries{
				gone(pod(1, "d", pending, "namespace: kyuubi")),
				kyuubi(2, "FINISHED", history.Succeeded),
			}},
			{"a truthful outside owner", "", entries{
				pod(1, "d", succeeded, "namespace: kyuubi"),
				kyuubi(2, "FINISHED", history.Succeeded),
			}},
		},

		"one-driver-per-job": {
			{"one submitter, two drivers", "two live drivers", entries{
				request(1, "s", "create", "a", 201),
				pod(1, "a", running),
				request(2, "s", "create", "b", 201),
				pod(2, "b", running),
			}},
			{"two submitters", "", entries{
				request(1, "s", "create", "a", 201),
				pod(1, "a", running),
				request(2, "t", "create", "b", 201),
				pod(2, "b", running),
			}},
			{"a retry after a failure", "", entries{
				kubeflow(0, ""),
				pod(1, "d#1", crashed, ofApp),
				request(2, "op", "delete", "d", 200),
				gone(pod(3, "d#1", crashed, ofApp)),
				pod(4, "d#2", running, ofApp),
			}},
			{"a retry that kills the first", "op deleted the live driver d", entries{
				kubeflow(0, ""),
				pod(1, "d#1", running, ofApp),
				request(2, "op", "delete", "d", 200),
				gone(pod(3, "d#1", crashed, ofApp)),
				pod(4, "d#2", running, ofApp),
			}},
		},

		"spec-is-honoured": {
			{"has them", "", entries{kubeflow(0, "", fmt.Sprintf(declares, "data")), mounted}},
			{"lacks them", "the volume cache, the mount at /d", entries{
				kubeflow(0, "", fmt.Sprintf(declares, "cache")),
				mounted,
			}},
			{"declared afterwards", "", entries{
				kubeflow(0, ""),
				mounted,
				kubeflow(2, "", fmt.Sprintf(declares, "cache")),
			}},
			{"lacks a toleration", "the toleration of gpu", entries{
				kubeflow(0, "", "driver: {tolerations: [{key: gpu}]}"),
				mounted,
			}},
		},
	} {
		for _, c := range cases {
			t.Run(invariant+"/"+c.name, func(t *testing.T) {
				var messages []string
				for _, v := range Judge(until(30, c.entries), Options{SLO: 5 * time.Second, Recovers: []string{"sl*"}}).Violations {
					if v.Invariant == invariant {
						messages = append(messages, v.Message)
					}
				}

				if c.want == "" {
					NewWithT(t).Expect(messages).To(BeEmpty())
				} else {
					NewWithT(t).Expect(messages).To(ConsistOf(ContainSubstring(c.want)))
				}
			})
		}
	}
}

func TestVerdicts(t *testing.T) {
	g := NewWithT(t)
	wedged := until(10, entries{request(1, "s", "create", "d", 201), pod(1, "d", pending)})
	g.Expect(Judge(wedged, Options{SLO: 5 * time.Second}).Verdict).To(Equal(Violated))
	g.Expect(Judge(wedged, Options{SLO: 5 * time.Second, Ignore: []string{"no-pod-wedged"}}).Verdict).To(Equal(Pass))

	short := Judge(wedged, Options{SLO: 5 * time.Second, SLOs: map[string]time.Duration{"no-pod-wedged": time.Minute}})
	expectInconclusive(g, short, "too short")
	g.Expect(short.Open).To(Equal(61 * time.Second))

	unfired := Judge(wedged, Options{SLO: 5 * time.Second, Faults: []string{"crash"}})
	expectInconclusive(g, unfired, "s: create pods d")

	damaged := until(1, entries{{Object: &history.Object{Kind: "Pod", Body: json.RawMessage(`[]`)}}})
	g.Expect(Judge(damaged, Options{}).Verdict).To(Equal(Inconclusive))
}

func TestExpectationsHaveTheSLOAfterTheLastStep(t *testing.T) {
	g := NewWithT(t)
	opts := Options{SLO: 5 * time.Second, Expectations: map[string]func(*history.History) error{
		"done": func(*history.History) error { return errors.New("it is not done") },
	}}
	steps := entries{{At: seconds(3), Step: &history.Step{}}}

	g.Expect(Judge(until(7, steps), opts).Verdict).To(Equal(Inconclusive))
	g.Expect(Judge(until(9, steps), opts).Violations).To(ConsistOf(Violation{"done", "it is not done", seconds(8)}))
}

package diagnose

import (
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// application adds the owner of the driver, with a status in JSON.
func (w *world) application(dialect *spark.Dialect, status string) *spark.App {
	w.pod.OwnerReferences = []metav1.OwnerReference{{Kind: dialect.Kind, Name: "job", UID: "app"}}

	app, err := dialect.Decode(fmt.Appendf(nil,
		`{"metadata": {"name": "job", "namespace": %q, "uid": "app", "creationTimestamp": %q}, "status": %s}`,
		ns, stamp(ago(61).Time), status))
	if err != nil {
		panic(err)
	}

	w.Apps = map[AppKey]*spark.App{{dialect.Resource.Group, Key{dialect.Kind, ns, "job"}}: &app}
	return &app
}

func (w *world) kubeflow(state, message string) *spark.App {
	status := fmt.Sprintf(`{"applicationState": {"state": %q, "errorMessage": %q}}`, state, message)
	return w.application(spark.KubeflowDialect, status)
}

// apache adds an application that has been through the states.
func (w *world) apache(states ...string) {
	var current string
	var history []string
	for i, state := range states {
		current = fmt.Sprintf(`{"currentStateSummary": %q}`, state)
		history = append(history, fmt.Sprintf(`"%d": %s`, i, current))
	}

	status := fmt.Sprintf(`{"currentState": %s, "stateTransitionHistory": {%s}}`, current, strings.Join(history, ","))
	w.application(spark.ApacheDialect, status)
}

func TestKubeflowApplications(t *testing.T) {
	declares := func(w *world) {
		run(w.pod)
		declared := &w.kubeflow("RUNNING", "").Declared
		declared.Volumes = []corev1.Volume{{Name: "data"}, {Name: "unmounted"}}
		declared.Mounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}, {Name: "undeclared", MountPath: "/x"}}
	}

	judgeEach(t, "job", []example{
		{"running", "healthy running", func(w *world) { w.kubeflow("RUNNING", ""); run(w.pod) }},
		{"completed", "finished succeeded", func(w *world) { w.kubeflow("COMPLETED", ""); w.dropDriver() }},
		{"driver wedged", "wedged missing-configmap", func(w *world) {
			w.kubeflow("SUBMITTED", "")
			w.dropConfigMap()
		}},
		{"new beside its driver", "inconsistent lost-status-write", func(w *world) {
			w.kubeflow("", "")
			run(w.pod)
		}},
		{"new and ignored", "blocked not-submitted", func(w *world) { w.kubeflow("", ""); w.dropDriver() }},
		{"failed, and the job succeeded", "inconsistent lost-status-write", func(w *world) {
			w.kubeflow("FAILED", "driver pod already exist")
			exit(w.pod, corev1.PodSucceeded, 0, 9)
		}},
		{"an earlier application's driver", "finished foreign-driver", func(w *world) {
			w.kubeflow("FAILED", "driver pod already exist").UID = "newer"
			w.pod.Labels[spark.LabelKubeflowApp] = "job"
			run(w.pod)
		}},
		{"stale cache", "inconsistent ended-while-running", func(w *world) {
			w.kubeflow("FAILED", "driver pod not found")
			run(w.pod)
		}},
		{"failed, and stopping the driver", "finished failed", func(w *world) {
			w.kubeflow("FAILING", "")
			w.pod.DeletionTimestamp = new(ago(0))
		}},
		{"driver removed early", "finished driver-removed", func(w *world) {
			w.kubeflow("FAILED", "driver pod not found")
			w.dropDriver()
		}},
		{"completed, and the job failed", "inconsistent wrong-outcome", func(w *world) {
			w.kubeflow("COMPLETED", "")
			exit(w.pod, corev1.PodFailed, 1, 9)
		}},
		{"completed, and a sidecar failed", "finished succeeded", func(w *world) {
			w.kubeflow("COMPLETED", "")
			exit(w.pod, corev1.PodFailed, 0, 9)
		}},
		{"driver just ended", "waiting stale-status", func(w *world) {
			w.kubeflow("RUNNING", "")
			exit(w.pod, corev1.PodFailed, 1, 1)
		}},
		{"driver long ended", "inconsistent stale-status", func(w *world) {
			w.kubeflow("RUNNING", "")
			exit(w.pod, corev1.PodFailed, 1, 9)
		}},
		{"driver gone", "inconsistent driver-gone", func(w *world) { w.kubeflow("RUNNING", ""); w.dropDriver() }},
		{"driver not seen", "unknown driver-not-seen", func(w *world) {
			w.kubeflow("RUNNING", "")
			w.dropDriver()
			clear(w.Coverage)
		}},
		{"webhook skipped", "inconsistent spec-not-honoured", declares},
		{"webhook ran", "healthy running", func(w *world) {
			declares(w)
			mount(w.pod, "data", corev1.VolumeSource{})
		}},
		{"about to rerun", "waiting between-attempts", func(w *world) {
			w.kubeflow("PENDING_RERUN", "")
			exit(w.pod, corev1.PodFailed, 1, 9)
		}},
		{"rerun not recorded", "inconsistent stale-status", func(w *world) {
			w.kubeflow("PENDING_RERUN", "")
			run(w.pod)
		}},
		{"about to resume", "waiting between-attempts", func(w *world) { w.kubeflow("SUSPENDED", ""); w.dropDriver() }},
		{"a newer operator", "unknown unknown-state", func(w *world) { w.kubeflow("NAPPING", "") }},
	})
}

func TestApacheApplications(t *testing.T) {
	judgeEach(t, "job", []example{
		{"running", "healthy running", func(w *world) { w.apache("RunningHealthy"); run(w.pod) }},
		{"driver rejected", "inconsistent driver-failure-unobserved", func(w *world) {
			w.apache("DriverRequested")
			w.reject()
		}},
		{"rejection observed", "finished failed", func(w *world) { w.apache("DriverEvicted"); w.reject() }},
		{"outcome in the history", "finished succeeded", func(w *world) {
			w.apache("Succeeded", "ResourceReleased")
			w.dropDriver()
		}},
		{"no history", "finished released", func(w *world) { w.apache("ResourceReleased"); w.dropDriver() }},
		{"failed while running", "inconsistent ended-while-running", func(w *world) {
			w.apache("Failed", "ResourceReleased")
			run(w.pod)
		}},
		{"timed out, driver retained", "finished failed", func(w *world) {
			w.apache("ExecutorsStartTimedOut", "TerminatedWithoutReleaseResources")
			run(w.pod)
		}},
	})
}

func TestTheManualListsEveryCause(t *testing.T) {
	g := NewWithT(t)
	manual, err := os.ReadFile("../../docs/diagnose.md")
	g.Expect(err).NotTo(HaveOccurred())

	for cause := range helps {
		g.Expect(string(manual)).To(ContainSubstring("`%s`", cause))
	}
}

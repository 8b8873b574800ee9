package spark

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
)

// Apache is the group and version of apache/spark-kubernetes-operator's applications.
var Apache = schema.GroupVersion{Group: "spark.apache.org", Version: "v1"}

// Labels that the Apache operator sets.
const (
	LabelApacheOperator = "spark.operator/name"
	LabelApacheApp      = "spark.operator/spark-app-name"
)

// ApacheSummary is a value of .status.currentState.currentStateSummary.
type ApacheSummary string

// The Apache operator's states, in the order starting, running, stopping, final.
const (
	ApacheSubmitted                          ApacheSummary = "Submitted"
	ApacheScheduledToRestart                 ApacheSummary = "ScheduledToRestart"
	ApacheDriverRequested                    ApacheSummary = "DriverRequested"
	ApacheDriverStarted                      ApacheSummary = "DriverStarted"
	ApacheDriverReady                        ApacheSummary = "DriverReady"
	ApacheInitializedBelowThresholdExecutors ApacheSummary = "InitializedBelowThresholdExecutors"

	ApacheRunningHealthy                     ApacheSummary = "RunningHealthy"
	ApacheRunningWithPartialCapacity         ApacheSummary = "RunningWithPartialCapacity"
	ApacheRunningWithBelowThresholdExecutors ApacheSummary = "RunningWithBelowThresholdExecutors"

	ApacheDriverStartTimedOut    ApacheSummary = "DriverStartTimedOut"
	ApacheExecutorsStartTimedOut ApacheSummary = "ExecutorsStartTimedOut"
	ApacheDriverReadyTimedOut    ApacheSummary = "DriverReadyTimedOut"
	ApacheSucceeded              ApacheSummary = "Succeeded"
	ApacheFailed                 ApacheSummary = "Failed"
	ApacheSchedulingFailure      ApacheSummary = "SchedulingFailure"
	ApacheDriverEvicted          ApacheSummary = "DriverEvicted"

	ApacheResourceReleased                  ApacheSummary = "ResourceReleased"
	ApacheTerminatedWithoutReleaseResources ApacheSummary = "TerminatedWithoutReleaseResources"
)

var apachePhases = map[ApacheSummary]Phase{
	"":                       PhaseNew,
	ApacheSubmitted:          PhaseNew,
	ApacheScheduledToRestart: PhaseBetween,
	ApacheDriverRequested:    PhaseRequested,

	ApacheDriverStarted:                      PhaseRunning,
	ApacheDriverReady:                        PhaseRunning,
	ApacheInitializedBelowThresholdExecutors: PhaseRunning,
	ApacheRunningHealthy:                     PhaseRunning,
	ApacheRunningWithPartialCapacity:         PhaseRunning,
	ApacheRunningWithBelowThresholdExecutors: PhaseRunning,

	ApacheSucceeded: PhaseSucceeded,

	ApacheFailed:            PhaseFailed,
	ApacheSchedulingFailure: PhaseFailed,
	ApacheDriverEvicted:     PhaseFailed,

	ApacheDriverStartTimedOut:    PhaseTimedOut,
	ApacheDriverReadyTimedOut:    PhaseTimedOut,
	ApacheExecutorsStartTimedOut: PhaseTimedOut,

	ApacheResourceReleased:                  PhaseReleased,
	ApacheTerminatedWithoutReleaseResources: PhaseReleased,
}

// ApacheDialect reads apache/spark-kubernetes-operator.
var ApacheDialect = &Dialect{
	Name:          "Apache",
	JobLabel:      LabelApacheApp,
	Resource:      Apache.WithResource(applicationResource),
	Kind:          ApplicationKind,
	StateField:    "status.currentState.currentStateSummary",
	OlderVersions: []string{"v1beta1", "v1alpha1"},
	Read:          readApache,
	Phases:        byName(apachePhases),
	Remedy:        "observer",
	EndingsCEL:    apacheEndingsCEL(),
	TimingFields: []string{
		"status.stateTransitionHistory",
		"status.currentState.lastObservedDriverStatus",
		"status.currentAttemptSummary.stateTransitionHistory",
		"status.previousAttemptSummary.stateTransitionHistory",
	},

	SteeringFields: []string{"suspend", "applicationTolerations"},
	Passing: stateNames(ApacheScheduledToRestart, ApacheSucceeded, ApacheFailed, ApacheSchedulingFailure,
		ApacheDriverEvicted, ApacheDriverStartTimedOut, ApacheDriverReadyTimedOut, ApacheExecutorsStartTimedOut),

	// Its AppInitStep gets or creates the pod and each of its resources, and only then records DriverRequested.
	ResumesSubmission: true,
}

func readApache(body []byte) (App, error) {
	var app struct {
		Spec struct {
			Suspend                bool
			SparkConf              map[string]string
			DriverSpec             struct{ PodTemplateSpec corev1.PodTemplateSpec }
			DriverArgs             []string
			ApplicationTolerations ApacheTolerations
		}
		Status struct {
			ApacheStatus
			// After a restart the operator may move the last attempt's states here.
			PreviousAttemptSummary struct{ StateTransitionHistory map[int64]ApacheState }
		}
	}
	if err := json.Unmarshal(body, &app); err != nil {
		return App{}, err
	}

	template := app.Spec.DriverSpec.PodTemplateSpec.Spec
	conf, restart := app.Spec.SparkConf, app.Spec.ApplicationTolerations.RestartConfig
	declared := Declaration{
		Image:       cmp.Or(conf["spark.kubernetes.driver.container.image"], conf["spark.kubernetes.container.image"]),
		Arguments:   app.Spec.DriverArgs,
		Volumes:     template.Volumes,
		Tolerations: template.Tolerations,
		Repeats:     restart.RestartPolicy == "Always",
	}
	for _, container := range template.Containers {
		declared.Mounts = append(declared.Mounts, container.VolumeMounts...)
	}

	status := app.Status
	return App{
		Status:    status.Outcome().status(),
		Current:   status.CurrentState.status(),
		Endings:   apacheEndings(status.StateTransitionHistory, status.PreviousAttemptSummary.StateTransitionHistory),
		Declared:  declared,
		Suspended: app.Spec.Suspend,
		Executors: Executors{Allocation: AllocationOf(conf)},
		Backoff:   restart.backoff(status.CurrentState.CurrentStateSummary),

		AwaitsTimeout: app.Spec.ApplicationTolerations.AwaitTimeout(status.CurrentState.CurrentStateSummary),
	}, nil
}

// ApacheOnInfrastructureFailure is the restart policy that retries after DriverStartTimedOut, and not after Failed or
// DriverEvicted.
const ApacheOnInfrastructureFailure = "OnInfrastructureFailure"

// ApacheTolerations is .spec.applicationTolerations.
type ApacheTolerations struct {
	RestartConfig            apacheRestartConfig
	ApplicationTimeoutConfig struct {
		// DriverStartTimeoutMillis is five minutes if it is absent. Zero or less turns the timeout off.
		DriverStartTimeoutMillis *int64
	}
}

// AwaitTimeout is App.AwaitsTimeout for an application in the given state.
func (t ApacheTolerations) AwaitTimeout(state ApacheSummary) bool {
	timeout := t.ApplicationTimeoutConfig.DriverStartTimeoutMillis
	timeoutOn := timeout == nil || *timeout > 0

	return state == ApacheDriverRequested && timeoutOn && t.RestartConfig.RestartPolicy == ApacheOnInfrastructureFailure
}

// apacheRestartConfig is .spec.applicationTolerations.restartConfig.
type apacheRestartConfig struct {
	RestartPolicy                                                            string
	RestartBackoffMillis                                                     *int64
	RestartBackoffMillisForFailure, RestartBackoffMillisForSchedulingFailure int64
}

// apacheBackoffMillis is the operator's default.
const apacheBackoffMillis = 30_000

// backoff is the longest of those for the ways in which an attempt can end.
func (c apacheRestartConfig) backoff(state ApacheSummary) time.Duration {
	if state != ApacheScheduledToRestart {
		return 0
	}

	general := ptr.Deref(c.RestartBackoffMillis, apacheBackoffMillis)
	millis := max(general, c.RestartBackoffMillisForFailure, c.RestartBackoffMillisForSchedulingFailure)
	return time.Duration(millis) * time.Millisecond
}

// stopping reports whether s says how an attempt ended.
func (s ApacheSummary) stopping() bool { return apachePhases[s].Ended() && !s.Final() }

// apacheEndings takes the last of each row of stopping states. For a driver that ends quickly, the operator can write
// Failed and then Succeeded.
func apacheEndings(histories ...map[int64]ApacheState) []string {
	var endings []string
	for _, states := range histories {
		for id, state := range states {
			if state.CurrentStateSummary.stopping() && !states[id+1].CurrentStateSummary.stopping() {
				endings = append(endings, string(state.CurrentStateSummary))
			}
		}
	}

	slices.Sort(endings)
	return endings
}

// apacheEndingsCEL is apacheEndings in CEL.
func apacheEndingsCEL() string {
	var stopping []string
	for _, state := range slices.Sorted(maps.Keys(apachePhases)) {
		if state.stopping() {
			stopping = append(stopping, "'"+string(state)+"'")
		}
	}

	const endings = `(has(PARENT) && has(LOG) ? LOG.filter(k, LOG[k].currentStateSummary in STOPPING && ` +
		`!(NEXT in LOG && LOG[NEXT].currentStateSummary in STOPPING)).map(k, LOG[k].currentStateSummary) : [])`
	under := func(parent string) string {
		return strings.NewReplacer(
			"PARENT", parent,
			"LOG", parent+".stateTransitionHistory",
			"NEXT", "string(int(k) + 1)",
			"STOPPING", "["+strings.Join(stopping, ", ")+"]",
		).Replace(endings)
	}

	return under("self.status") + " + " + under("self.status.previousAttemptSummary")
}

// Final reports whether the operator has finished with the application. A final state does not say how it ended.
func (s ApacheSummary) Final() bool { return apachePhases[s] == PhaseReleased }

// Failure reports whether s is one of the stopping states other than Succeeded.
func (s ApacheSummary) Failure() bool { return apachePhases[s].Failure() }

// ApacheApplication is a partial view of an Apache SparkApplication. Write it only as a patch: an update would drop
// the fields that are left out here.
type ApacheApplication struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Status ApacheStatus `json:"status,omitzero"`
}

// ApacheStatus is the current state and the states before it, keyed by a rising number.
type ApacheStatus struct {
	CurrentState           ApacheState           `json:"currentState,omitzero"`
	StateTransitionHistory map[int64]ApacheState `json:"stateTransitionHistory,omitempty"`
}

// ApacheState is one state of an application.
type ApacheState struct {
	CurrentStateSummary ApacheSummary `json:"currentStateSummary,omitempty"`
	LastTransitionTime  string        `json:"lastTransitionTime,omitempty"`
	Message             string        `json:"message,omitempty"`
}

func (s ApacheState) status() Status {
	// The schema does not hold this field to a format. Without a time, the application's creation will do.
	since, _ := time.Parse(time.RFC3339, s.LastTransitionTime)

	return Status{State: string(s.CurrentStateSummary), Message: s.Message, Since: since}
}

// Outcome returns the newest state that is not final. Failed and Succeeded are transient, so for a finished
// application they are found only in the history.
func (s ApacheStatus) Outcome() ApacheState {
	outcome, newest := s.CurrentState, int64(-1)
	if !outcome.CurrentStateSummary.Final() {
		return outcome
	}

	for id, state := range s.StateTransitionHistory {
		if id > newest && !state.CurrentStateSummary.Final() {
			outcome, newest = state, id
		}
	}
	return outcome
}

package spark

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kubeflow is the group and version of kubeflow/spark-operator's applications.
var Kubeflow = schema.GroupVersion{Group: "sparkoperator.k8s.io", Version: "v1beta2"}

// Labels that the Kubeflow operator has spark-submit set.
const (
	LabelKubeflowApp          = "sparkoperator.k8s.io/app-name"
	LabelKubeflowLaunched     = "sparkoperator.k8s.io/launched-by-spark-operator"
	LabelKubeflowSubmissionID = "sparkoperator.k8s.io/submission-id"
)

// KubeflowState is a value of .status.applicationState.state.
type KubeflowState string

// The Kubeflow operator's states.
const (
	KubeflowNew              KubeflowState = ""
	KubeflowSubmitted        KubeflowState = "SUBMITTED"
	KubeflowRunning          KubeflowState = "RUNNING"
	KubeflowSucceeding       KubeflowState = "SUCCEEDING"
	KubeflowCompleted        KubeflowState = "COMPLETED"
	KubeflowFailing          KubeflowState = "FAILING"
	KubeflowFailed           KubeflowState = "FAILED"
	KubeflowSubmissionFailed KubeflowState = "SUBMISSION_FAILED"
	KubeflowPendingRerun     KubeflowState = "PENDING_RERUN"
	KubeflowInvalidating     KubeflowState = "INVALIDATING"
	KubeflowSuspending       KubeflowState = "SUSPENDING"
	KubeflowSuspended        KubeflowState = "SUSPENDED"
	KubeflowResuming         KubeflowState = "RESUMING"
	KubeflowUnknown          KubeflowState = "UNKNOWN"
)

// KubeflowDialect reads kubeflow/spark-operator.
var KubeflowDialect = &Dialect{
	Name:     "Kubeflow",
	JobLabel: LabelKubeflowApp,
	Resource: Kubeflow.WithResource(applicationResource),
	Kind:     ApplicationKind,
	Read:     readKubeflow,
	Remedy:   "adopter",

	StateField:     "status.applicationState.state",
	RerunsOnEdit:   true,
	CanSuspend:     true,
	SteeringFields: []string{"suspend", "timeToLiveSeconds"},
	TimingFields:   []string{"status.submissionAttempts"},
	Passing: stateNames(KubeflowSucceeding, KubeflowFailing, KubeflowSubmissionFailed,
		KubeflowPendingRerun, KubeflowInvalidating, KubeflowSuspending, KubeflowResuming),

	Phases: byName(map[KubeflowState]Phase{
		KubeflowNew:       PhaseNew,
		KubeflowSubmitted: PhaseRequested,

		KubeflowRunning: PhaseRunning,
		KubeflowUnknown: PhaseRunning, // The driver's phase is Unknown, and the operator goes on watching it.

		KubeflowSucceeding: PhaseSucceeded,
		KubeflowCompleted:  PhaseSucceeded,

		KubeflowFailing:          PhaseFailed,
		KubeflowFailed:           PhaseFailed,
		KubeflowSubmissionFailed: PhaseFailed,

		KubeflowPendingRerun: PhaseBetween,
		KubeflowInvalidating: PhaseBetween,
		KubeflowSuspending:   PhaseBetween,
		KubeflowSuspended:    PhaseBetween,
		KubeflowResuming:     PhaseBetween,
	}),
}

func readKubeflow(body []byte) (App, error) {
	var app KubeflowApplication
	if err := json.Unmarshal(body, &app); err != nil {
		return App{}, err
	}

	declared := app.Spec.declaration(app.Spec.Driver.VolumeMounts, app.Spec.Driver.Tolerations)
	declared.Image, declared.Arguments = cmp.Or(app.Spec.Driver.Image, app.Spec.Image), app.Spec.Arguments

	status := app.Status
	return App{
		Status: Status{
			State:   string(status.ApplicationState.State),
			Message: status.ApplicationState.ErrorMessage,
			Since:   later(status.LastSubmissionAttemptTime.Time, status.TerminationTime.Time),
		},
		DriverName: cmp.Or(status.DriverInfo.PodName, app.Spec.Driver.PodName, app.Name+"-driver"),
		Declared:   declared,
		Backoff:    app.backoff(),
		Suspended:  app.Spec.Suspend,
		Executors:  app.executors(),
	}, nil
}

// kubeflowRetryInterval is the operator's default, in seconds.
const kubeflowRetryInterval = 5

// backoff grows in step with the attempts.
func (a KubeflowApplication) backoff() time.Duration {
	policy, state := a.Spec.RestartPolicy, a.Status.ApplicationState.State
	retries := policy.Type == "OnFailure" || policy.Type == "Always"

	var seconds int64
	switch {
	case retries && state == KubeflowFailing:
		seconds = cmp.Or(policy.OnFailureRetryInterval, kubeflowRetryInterval)
	case retries && state == KubeflowSubmissionFailed:
		seconds = cmp.Or(policy.OnSubmissionFailureRetryInterval, kubeflowRetryInterval)
	}
	return time.Duration(seconds) * time.Second * time.Duration(a.Status.SubmissionAttempts)
}

func (a KubeflowApplication) executors() Executors {
	executors := Executors{
		Allocation: AllocationOf(a.Spec.allocationConf()),
		Declared:   a.Spec.declaration(a.Spec.Executor.VolumeMounts, a.Spec.Executor.Tolerations),
		Seen:       len(a.Status.ExecutorState),
	}

	for _, state := range a.Status.ExecutorState {
		if state == "FAILED" {
			executors.Failed++
		}
	}
	return executors
}

// allocationConf returns sparkConf with the settings that the operator makes of the spec's own fields.
func (s KubeflowSpec) allocationConf() map[string]string {
	conf := map[string]string{}
	maps.Copy(conf, s.SparkConf)

	if instances := s.Executor.Instances; instances != nil {
		conf["spark.executor.instances"] = strconv.Itoa(*instances)
	}
	if s.DynamicAllocation.Enabled {
		conf["spark.dynamicAllocation.enabled"] = "true"
	}
	if least := s.DynamicAllocation.MinExecutors; least != nil {
		conf["spark.dynamicAllocation.minExecutors"] = strconv.Itoa(*least)
	}
	return conf
}

func (s KubeflowSpec) declaration(mounts []corev1.VolumeMount, tolerations []corev1.Toleration) Declaration {
	declared := Declaration{
		Mounts:      mounts,
		Tolerations: tolerations,
		Repeats:     s.RestartPolicy.Type == "Always",
	}

	// Drivers and executors share the list of volumes. A pod's are those that it mounts.
	for _, volume := range s.Volumes {
		if slices.ContainsFunc(declared.Mounts, func(m corev1.VolumeMount) bool { return m.Name == volume.Name }) {
			declared.Volumes = append(declared.Volumes, volume)
		}
	}
	return declared
}

// KubeflowApplication is a partial view of a Kubeflow SparkApplication. Write it only as a patch: an update would
// drop the fields that are left out here.
type KubeflowApplication struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   KubeflowSpec   `json:"spec,omitzero"`
	Status KubeflowStatus `json:"status,omitzero"`
}

// KubeflowSpec is what an application declares for its pods.
type KubeflowSpec struct {
	Image         string                `json:"image,omitempty"`
	Arguments     []string              `json:"arguments,omitempty"`
	Volumes       []corev1.Volume       `json:"volumes,omitempty"`
	Driver        KubeflowDriver        `json:"driver,omitzero"`
	RestartPolicy KubeflowRestartPolicy `json:"restartPolicy,omitzero"`
	Suspend       bool                  `json:"suspend,omitempty"`

	Executor          KubeflowExecutor          `json:"executor,omitzero"`
	DynamicAllocation KubeflowDynamicAllocation `json:"dynamicAllocation,omitzero"`
	SparkConf         map[string]string         `json:"sparkConf,omitempty"`
}

// KubeflowExecutor is .spec.executor.
type KubeflowExecutor struct {
	Instances    *int                 `json:"instances,omitempty"`
	VolumeMounts []corev1.VolumeMount `json:"volumeMounts,omitempty"`
	Tolerations  []corev1.Toleration  `json:"tolerations,omitempty"`
}

// KubeflowDynamicAllocation is .spec.dynamicAllocation.
type KubeflowDynamicAllocation struct {
	Enabled      bool `json:"enabled,omitempty"`
	MinExecutors *int `json:"minExecutors,omitempty"`
}

// KubeflowRestartPolicy is .spec.restartPolicy.
type KubeflowRestartPolicy struct {
	Type string `json:"type,omitempty"`
	// The intervals are in seconds.
	OnFailureRetryInterval           int64 `json:"onFailureRetryInterval,omitempty"`
	OnSubmissionFailureRetryInterval int64 `json:"onSubmissionFailureRetryInterval,omitempty"`
}

// KubeflowDriver is .spec.driver.
type KubeflowDriver struct {
	Image        string               `json:"image,omitempty"`
	PodName      string               `json:"podName,omitempty"`
	VolumeMounts []corev1.VolumeMount `json:"volumeMounts,omitempty"`
	Tolerations  []corev1.Toleration  `json:"tolerations,omitempty"`
}

// KubeflowStatus is what the operator records of a submission.
type KubeflowStatus struct {
	ApplicationState          KubeflowApplicationState `json:"applicationState,omitzero"`
	DriverInfo                KubeflowDriverInfo       `json:"driverInfo"`
	SubmissionID              string                   `json:"submissionID,omitempty"`
	SubmissionAttempts        int32                    `json:"submissionAttempts,omitempty"`
	ExecutionAttempts         int32                    `json:"executionAttempts,omitempty"`
	LastSubmissionAttemptTime metav1.Time              `json:"lastSubmissionAttemptTime,omitzero"`
	TerminationTime           metav1.Time              `json:"terminationTime,omitzero"`
	ExecutorState             map[string]string        `json:"executorState,omitempty"`
}

// KubeflowApplicationState is .status.applicationState.
type KubeflowApplicationState struct {
	State        KubeflowState `json:"state"`
	ErrorMessage string        `json:"errorMessage,omitempty"`
}

// KubeflowDriverInfo is .status.driverInfo.
type KubeflowDriverInfo struct {
	PodName string `json:"podName,omitempty"`
}

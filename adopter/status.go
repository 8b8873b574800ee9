package adopter

import (
	"cmp"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// object is the part of a SparkApplication that is read.
type object struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Suspend        bool   `json:"suspend"`
		BatchScheduler string `json:"batchScheduler"`
		Driver         struct {
			PodName string `json:"podName"`
		} `json:"driver"`
		SparkConf struct {
			PodName string `json:"spark.kubernetes.driver.pod.name"`
		} `json:"sparkConf"`
		RestartPolicy restartPolicy `json:"restartPolicy"`
	} `json:"spec"`
	Status spark.KubeflowStatus `json:"status"`
}

// yuniKorn is the one batch scheduler for which the operator creates no PodGroup.
const yuniKorn = "yunikorn"

func (o *object) application() Application {
	return Application{
		Namespace: o.Namespace,
		Name:      o.Name,
		UID:       o.UID,
		Held:      o.DeletionTimestamp != nil || o.Spec.Suspend || spark.OptsOut(o),

		// A message can be a whole stack trace, and would be kept for every application.
		State:              string(o.Status.ApplicationState.State),
		ErrorMessage:       duplicateError(o.Status.ApplicationState.ErrorMessage),
		SubmissionAttempts: o.Status.SubmissionAttempts,
		ExecutionAttempts:  o.Status.ExecutionAttempts,
		SubmissionID:       o.Status.SubmissionID,

		DriverName:  cmp.Or(o.Spec.Driver.PodName, o.Spec.SparkConf.PodName, o.Name+"-driver"),
		HasPodGroup: o.Spec.BatchScheduler != "" && o.Spec.BatchScheduler != yuniKorn,
		Generation:  o.Generation,
	}
}

// keepSubmittedGeneration notes the generation at which an application is seen to enter a state from which the operator
// submits. If the generation is the same on both sides of that change, no edit can have been missed between them.
func keepSubmittedGeneration(before, now Application) Application {
	now.SubmittedGeneration = submittedGeneration(before)

	entered := submitting(now) && now.State != before.State
	if entered && now.Generation == before.Generation {
		now.SubmittedGeneration = now.Generation
	}
	return now
}

// applicationPatch is a JSON merge patch. The server takes its resource version as a precondition.
type applicationPatch struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Status   statusPatch       `json:"status"`
}

// statusPatch has nil pointers, which remove what a failure left.
type statusPatch struct {
	ApplicationState struct {
		State        spark.KubeflowState `json:"state"`
		ErrorMessage *string             `json:"errorMessage"`
	} `json:"applicationState"`
	DriverInfo                spark.KubeflowDriverInfo `json:"driverInfo"`
	SubmissionID              string                   `json:"submissionID"`
	SubmissionAttempts        int32                    `json:"submissionAttempts"`
	ExecutionAttempts         int32                    `json:"executionAttempts"`
	LastSubmissionAttemptTime metav1.Time              `json:"lastSubmissionAttemptTime"`
	TerminationTime           *metav1.Time             `json:"terminationTime"`
}

// patch records the submission in this version of an application.
func (s Submission) patch(resourceVersion string) ([]byte, error) {
	status := statusPatch{
		DriverInfo:                spark.KubeflowDriverInfo{PodName: s.PodName},
		SubmissionID:              s.SubmissionID,
		SubmissionAttempts:        s.SubmissionAttempts,
		ExecutionAttempts:         s.ExecutionAttempts,
		LastSubmissionAttemptTime: metav1.NewTime(s.Time),
	}
	status.ApplicationState.State = spark.KubeflowSubmitted

	return json.Marshal(applicationPatch{Metadata: metav1.ObjectMeta{ResourceVersion: resourceVersion}, Status: status})
}

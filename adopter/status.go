package adopter

import (
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// object is the part of a SparkApplication that is read.
type object struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Suspend bool `json:"suspend"`
	} `json:"spec"`
	Status spark.KubeflowStatus `json:"status"`
}

func (o *object) application() Application {
	app := Application{
		Namespace:          o.Namespace,
		Name:               o.Name,
		UID:                o.UID,
		Held:               o.DeletionTimestamp != nil || o.Spec.Suspend || spark.OptedOut(o.Annotations),
		State:              string(o.Status.ApplicationState.State),
		SubmissionAttempts: o.Status.SubmissionAttempts,
		ExecutionAttempts:  o.Status.ExecutionAttempts,
	}

	// A message can be a whole stack trace, and is kept for every application.
	if strings.Contains(o.Status.ApplicationState.ErrorMessage, alreadyExists) {
		app.ErrorMessage = alreadyExists
	}
	return app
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

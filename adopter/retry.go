package adopter

import (
	"time"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// retryMargin is the time that a repair may need to reach the operator, with room for a difference between clocks.
const retryMargin = 3 * time.Second

// restartPolicy is the part of .spec.restartPolicy that is about failed submissions.
type restartPolicy struct {
	Type            string `json:"type"`
	Retries         int32  `json:"onSubmissionFailureRetries"`
	IntervalSeconds int64  `json:"onSubmissionFailureRetryInterval"`
}

// aboutToRetry reports whether the operator may be deleting the driver, in order to submit again. That changes nothing
// in the application, so no precondition would stop a repair, and the job would fail where it was going to be run.
func (o *object) aboutToRetry(now time.Time) bool {
	policy, status := o.Spec.RestartPolicy, o.Status

	retries := policy.Type == "Always" || policy.Type == "OnFailure" && status.SubmissionAttempts <= policy.Retries
	if status.ApplicationState.State != spark.KubeflowSubmissionFailed || !retries {
		return false
	}

	backoff := time.Duration(policy.IntervalSeconds) * time.Second * time.Duration(status.SubmissionAttempts)
	return status.LastSubmissionAttemptTime.Add(backoff).Sub(now) < retryMargin
}

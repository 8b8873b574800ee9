// Package adopter gives a Kubeflow SparkApplication back the driver that its operator submitted and then lost track
// of, by dying before the status write (https://github.com/kubeflow/spark-operator/issues/2788).
//
// Decide is the rule, as a pure function that an operator can call before it submits. Reconciler applies it beside an
// unpatched operator.
package adopter

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/internal/remedy/repair"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// alreadyExists is how the operator words a second submission's 409.
const alreadyExists = "driver pod already exist"

// Application is what Decide needs to know of a SparkApplication.
type Application struct {
	Namespace, Name string
	UID             types.UID
	// Held is set if the application is being deleted, is suspended or has opted out.
	Held bool
	// State and ErrorMessage are .status.applicationState. A new application has the empty state.
	State, ErrorMessage                   string
	SubmissionAttempts, ExecutionAttempts int32
}

// Rules says what may be adopted. The driver of a new application always may.
type Rules struct {
	// RepairFailed also revives an application that has failed with "driver pod already exist", while that driver
	// lives. Others may have seen the failure and acted on it.
	RepairFailed bool
}

// Submission is the status that the operator would have written, along with the state SUBMITTED.
type Submission struct {
	PodName, SubmissionID                 string
	SubmissionAttempts, ExecutionAttempts int32
	Time                                  time.Time
}

// Decision is Decide's answer.
type Decision struct {
	Adopt bool
	// Reason is a clause for people.
	Reason string
	// Submission is set if Adopt is.
	Submission Submission
}

// Decide says whether pod is app's own, completely submitted driver. exists must be true only for a ConfigMap that is
// known to exist in their namespace. A driver that lacks one is never adopted: that is the reaper's to clear.
func Decide(app Application, pod *corev1.Pod, exists func(configMap string) bool, rules Rules) Decision {
	return decide(app, summarize(pod), exists, rules)
}

// driver is all that the decision needs from a pod.
type driver struct {
	namespace, name, app, submissionID string
	owner                              types.UID
	created                            time.Time
	configMaps                         []string
	labelled, held, finished           bool
}

func summarize(pod *corev1.Pod) driver {
	d := driver{
		namespace: pod.Namespace, name: pod.Name, created: pod.CreationTimestamp.Time,
		app: pod.Labels[spark.LabelKubeflowApp], submissionID: pod.Labels[spark.LabelKubeflowSubmissionID],
		configMaps: spark.SubmittedConfigMaps(pod),
		held:       pod.DeletionTimestamp != nil || spark.OptedOut(pod.Annotations),
		finished:   pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed,
	}
	_, d.owner = repair.Owner(pod, spark.Kubeflow)
	d.labelled = pod.Labels[spark.LabelRole] == spark.RoleDriver && pod.Labels[spark.LabelKubeflowLaunched] == "true" && d.submissionID != ""
	// A sidecar can keep the pod Running after Spark has exited.
	d.finished = d.finished || spark.ContainerStatus(pod).State.Terminated != nil
	return d
}

func decide(app Application, pod driver, exists func(string) bool, rules Rules) Decision {
	state := spark.KubeflowState(app.State)
	duplicate := (state == spark.KubeflowFailed || state == spark.KubeflowSubmissionFailed) && strings.Contains(app.ErrorMessage, alreadyExists)
	refusal := ""
	switch {
	case state != spark.KubeflowNew && !duplicate:
		refusal = fmt.Sprintf("the application is %q", app.State)
	case duplicate && !rules.RepairFailed:
		refusal = "the application has already failed, and repairing it was not asked for"
	case app.Held:
		refusal = "the application is being deleted, is suspended or has opted out"
	case app.UID == "" || pod.owner != app.UID || pod.namespace != app.Namespace:
		refusal = "the pod does not belong to this application's UID"
	case !pod.labelled || pod.app != app.Name:
		refusal = "the pod lacks the labels of this application's driver"
	case pod.held:
		refusal = "the pod is being deleted or has opted out"
	case duplicate && pod.finished:
		refusal = "the application has failed and its driver no longer lives"
	case len(pod.configMaps) == 0 || slices.ContainsFunc(pod.configMaps, func(name string) bool { return !exists(name) }):
		refusal = "the submission is not known to be complete"
	}
	if refusal != "" {
		return Decision{Reason: refusal}
	}
	submission := Submission{
		PodName: pod.name, SubmissionID: pod.submissionID, Time: pod.created,
		SubmissionAttempts: app.SubmissionAttempts + 1, ExecutionAttempts: app.ExecutionAttempts + 1,
	}
	if duplicate {
		// The attempt that the operator counted stands for the one that it lost.
		submission.SubmissionAttempts = max(app.SubmissionAttempts, 1)
	}
	return Decision{
		Adopt: true, Submission: submission,
		Reason: fmt.Sprintf("driver %q was completely submitted, and the status does not say so", pod.name),
	}
}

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

// duplicateErrors are how the operator words a second submission's 409: from spark-submit, and from its REST submitter.
var duplicateErrors = []string{"driver pod already exist", "DRIVER_POD_ALREADY_EXISTS"}

// What ties a pod to a PodGroup of Volcano, and to one of the scheduler plugins.
const (
	annotationPodGroup = "scheduling.k8s.io/group-name"
	labelPodGroup      = "scheduling.x-k8s.io/pod-group"
)

// Application is what Decide needs to know of a SparkApplication.
type Application struct {
	Namespace, Name string
	UID             types.UID
	// Held is set if the application is being deleted, is suspended or has opted out.
	Held bool
	// State and ErrorMessage are .status.applicationState. A new application has the empty state.
	State, ErrorMessage                   string
	SubmissionAttempts, ExecutionAttempts int32
	// SubmissionID is that of the last submission which the status records.
	SubmissionID string
	// DriverName, if set, is the name that the spec gives the driver.
	DriverName string
	// HasPodGroup is set if the spec names a batch scheduler for which the operator keeps a PodGroup.
	HasPodGroup bool

	// Generation is .metadata.generation, which counts the edits of the spec.
	Generation int64
	// SubmittedGeneration, if known, is what Generation was when the operator set out to submit: when it last wrote
	// RESUMING or PENDING_RERUN. Without it, only an application that was edited no more than its state implies adopts.
	SubmittedGeneration int64
}

// Rules says what may be adopted. The driver of an application that is new, resuming or pending a rerun always may.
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

// Decide says whether pod is app's own driver, completely submitted from its present spec. exists must be true only for
// a ConfigMap that is known to exist in their namespace. A driver that lacks one is never adopted: that is the reaper's
// to clear.
func Decide(app Application, pod *corev1.Pod, exists func(configMap string) bool, rules Rules) Decision {
	return decide(app, summarize(pod), exists, rules)
}

// driver is all that the decision needs from a pod.
type driver struct {
	namespace, name string
	created         time.Time
	owner           types.UID
	configMaps      []string

	// app and submissionID are from its labels. labelled is set if it has all those that the operator gives a driver.
	app, submissionID string
	labelled          bool

	held, finished, inPodGroup bool
}

func summarize(pod *corev1.Pod) driver {
	_, owner := repair.Owner(pod, spark.KubeflowDialect)

	submissionID := pod.Labels[spark.LabelKubeflowSubmissionID]
	isDriver := pod.Labels[spark.LabelRole] == spark.RoleDriver
	launched := pod.Labels[spark.LabelKubeflowLaunched] == "true"

	// A sidecar can keep the pod Running after Spark has exited.
	terminal := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	exited := spark.ContainerStatus(pod).State.Terminated != nil

	return driver{
		namespace:    pod.Namespace,
		name:         pod.Name,
		created:      pod.CreationTimestamp.Time,
		owner:        owner,
		configMaps:   spark.SubmittedConfigMaps(pod),
		app:          pod.Labels[spark.LabelKubeflowApp],
		submissionID: submissionID,
		labelled:     isDriver && launched && submissionID != "",
		held:         pod.DeletionTimestamp != nil || spark.OptsOut(pod),
		finished:     terminal || exited,
		inPodGroup:   pod.Annotations[annotationPodGroup] != "" || pod.Labels[labelPodGroup] != "",
	}
}

func decide(app Application, pod driver, exists func(string) bool, rules Rules) Decision {
	if reason := refusal(app, pod, exists, rules); reason != "" {
		return Decision{Reason: reason}
	}

	submission := Submission{
		PodName:            pod.name,
		SubmissionID:       pod.submissionID,
		Time:               pod.created,
		SubmissionAttempts: app.SubmissionAttempts + 1,
		ExecutionAttempts:  app.ExecutionAttempts + 1,
	}
	if failedAsDuplicate(app) {
		// The attempt that the operator counted stands for the one that it lost.
		submission.SubmissionAttempts = max(app.SubmissionAttempts, 1)
	}

	return Decision{
		Adopt:      true,
		Reason:     fmt.Sprintf("driver %q was completely submitted, and the status does not say so", pod.name),
		Submission: submission,
	}
}

// refusal returns why app may not adopt pod, or "" if it may.
func refusal(app Application, pod driver, exists func(string) bool, rules Rules) string {
	final := spark.KubeflowState(app.State) == spark.KubeflowFailed
	duplicate := failedAsDuplicate(app)
	owned := app.UID != "" && pod.owner == app.UID && pod.namespace == app.Namespace
	missing := func(configMap string) bool { return !exists(configMap) }

	switch {
	case !submitting(app) && !duplicate:
		return fmt.Sprintf("the application is %q", app.State)
	case duplicate && !rules.RepairFailed:
		return "the application has already failed, and repairing it was not asked for"
	case app.Held:
		return "the application is being deleted, is suspended or has opted out"

	case pod.owner == "":
		return "no application owns the pod, so it may be of an earlier one of this name " +
			"(up to release 2.3 the operator sets an owner only through its webhook)"
	case !owned:
		return "the pod does not belong to this application's UID"
	case !pod.labelled || pod.app != app.Name:
		return "the pod lacks the labels of this application's driver"
	case pod.held:
		return "the pod is being deleted or has opted out"
	case duplicate && pod.finished:
		return "the application has failed and its driver no longer lives"
	case final && (pod.inPodGroup || app.HasPodGroup):
		return "the operator removes the PodGroup of a failed application, and without it no executor would be scheduled"

	case recorded(app, pod):
		return "the pod is of a submission that the status has recorded"
	case app.Generation > submittedGeneration(app):
		return "its spec has been edited, and nothing proves that the pod was submitted after that"
	case app.DriverName != "" && app.DriverName != pod.name:
		return fmt.Sprintf("its spec names the driver %q", app.DriverName)

	case len(pod.configMaps) == 0 || slices.ContainsFunc(pod.configMaps, missing):
		return "the submission is not known to be complete"
	default:
		return ""
	}
}

// submitting reports whether app is in a state from which the operator submits.
func submitting(app Application) bool {
	states := []spark.KubeflowState{spark.KubeflowNew, spark.KubeflowResuming, spark.KubeflowPendingRerun}
	return slices.Contains(states, spark.KubeflowState(app.State))
}

// recorded reports whether the operator knows of pod, as it does of the last attempt's driver during a rerun.
func recorded(app Application, pod driver) bool {
	return app.SubmissionID != "" && app.SubmissionID == pod.submissionID
}

// submittedGeneration returns a generation that the spec is proven to have reached before the operator set out to
// submit. A pod does not say which spec it came from, and no timestamp can tell: spark-submit takes seconds, and can
// outlive its operator.
func submittedGeneration(app Application) int64 {
	const created, editedOnce = 1, 2

	// An application resumes only after an edit. It is rerun before it has run only after one, too.
	state := spark.KubeflowState(app.State)
	invalidated := state == spark.KubeflowPendingRerun && app.ExecutionAttempts == 0
	if state == spark.KubeflowResuming || invalidated {
		return max(app.SubmittedGeneration, editedOnce)
	}
	return max(app.SubmittedGeneration, created)
}

// failedAsDuplicate reports whether the operator submitted app a second time, and failed it for that.
func failedAsDuplicate(app Application) bool {
	state := spark.KubeflowState(app.State)
	failed := state == spark.KubeflowFailed || state == spark.KubeflowSubmissionFailed

	return failed && duplicateError(app.ErrorMessage) != ""
}

// duplicateError returns the one of duplicateErrors that is in message, if any.
func duplicateError(message string) string {
	for _, text := range duplicateErrors {
		if strings.Contains(message, text) {
			return text
		}
	}
	return ""
}

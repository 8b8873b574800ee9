package journal

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sparkgap/sparkgap/internal/remedy/control"
)

// Plan is one write, with the evidence for it.
type Plan struct {
	Action  string
	Message string
	// EventReason is the reason of the Kubernetes Event that follows the write.
	EventReason string
	// ResourceVersion is the version of the object that the write is conditional on.
	ResourceVersion string
	// Delayed says that the write takes effect only later.
	Delayed bool

	Patch  json.RawMessage
	Pod    json.RawMessage
	Events []json.RawMessage
	Write  func(context.Context) error
}

// Act records the plan in the audit and then, unless this is a dry run, carries it out. Nothing is written to the
// cluster unless the audit was.
func (j *Journal) Act(ctx context.Context, c *Case, plan Plan) error {
	logger := log.FromContext(ctx).WithValues("action", plan.Action, "reason", plan.Message)
	c.action = plan.Action

	// A write that keeps being refused must not fill the disk with the same evidence.
	firstTry := c.audited != plan.ResourceVersion
	if firstTry {
		if err := j.write(c, j.announcement(plan)); err != nil {
			return err
		}
		c.audited = plan.ResourceVersion
	}

	if !j.options.Apply {
		j.Resume(c, plan.Action, false)
		j.metrics.actions.WithLabelValues(plan.Action, "true").Inc()
		logger.Info("Dry run: would act")
		return nil
	}

	if err := plan.Write(ctx); err != nil {
		if firstTry {
			// A failure of the audit is counted in the metrics. The caller has more use for the write's.
			_ = j.write(c, Record{Step: WriteFailed, Message: err.Error()})
		}
		if !control.Overtaken(err) {
			j.count(OpWrite)
		}
		return fmt.Errorf("%s: %w", plan.Action, err)
	}

	j.Resume(c, plan.Action, plan.Delayed)
	j.metrics.actions.WithLabelValues(plan.Action, "false").Inc()
	auditErr := j.write(c, Record{Step: Acted, Message: plan.Message})
	logger.Info("Acted")

	if err := j.createEvent(ctx, c, plan); err != nil {
		logger.Error(j.Failed(OpEvent, err), "The action stands, but its Event was not created")
	}
	return auditErr
}

// announcement is the record that comes before a write, or in a dry run takes its place.
func (j *Journal) announcement(plan Plan) Record {
	step := WouldAct
	if j.options.Apply {
		step = Intent
	}
	return Record{Step: step, Message: plan.Message, Patch: plan.Patch, Pod: plan.Pod, Events: plan.Events}
}

// Component is the source of the remedy's Kubernetes Events.
func (j *Journal) Component() string { return "sparkgap-" + j.remedy }

// createEvent uses no recorder, since a recorder's queue would be lost at the end of a single pass.
func (j *Journal) createEvent(ctx context.Context, c *Case, plan Plan) error {
	now := metav1.Now()
	event := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{GenerateName: j.Component() + "-"},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: c.APIVersion, Kind: c.Kind, Namespace: c.Namespace, Name: c.Name, UID: c.UID,
		},
		Type:           corev1.EventTypeWarning,
		Reason:         plan.EventReason,
		Message:        plan.Action + ": " + plan.Message,
		Source:         corev1.EventSource{Component: j.Component()},
		FirstTimestamp: now,
		LastTimestamp:  now,
		Count:          1,
	}

	_, err := j.events.Events(c.Namespace).Create(ctx, event, metav1.CreateOptions{})
	return err
}

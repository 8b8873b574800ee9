package journal

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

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
	// ResourceVersion is the version of the subject that the write is conditional on.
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
	c.action = plan.Action
	record := Record{Step: Intent, Message: plan.Message, Patch: plan.Patch, Pod: plan.Pod, Events: plan.Events}
	if !j.options.Apply {
		record.Step = WouldAct
	}
	// A write that keeps being refused must not fill the disk with the same evidence.
	first := c.audited != plan.ResourceVersion
	if first {
		if err := j.write(c, record); err != nil {
			return err
		}
		c.audited = plan.ResourceVersion
	}
	logger := log.FromContext(ctx).WithValues("action", plan.Action, "reason", plan.Message)
	if !j.options.Apply {
		j.Resume(c, plan.Action, false)
		j.metrics.actions.WithLabelValues(plan.Action, "true").Inc()
		logger.Info("Dry run: would act")
		return nil
	}
	if err := plan.Write(ctx); err != nil {
		if first {
			_ = j.write(c, Record{Step: WriteFailed, Message: err.Error()}) // counted in the metrics; err matters more
		}
		if !control.Overtaken(err) {
			j.metrics.errors.WithLabelValues(string(OpWrite)).Inc()
		}
		return fmt.Errorf("%s: %w", plan.Action, err)
	}
	j.Resume(c, plan.Action, plan.Delayed)
	j.metrics.actions.WithLabelValues(plan.Action, "false").Inc()
	err := j.write(c, Record{Step: Acted, Message: plan.Message})
	logger.Info("Acted")
	if err := j.emit(ctx, c, plan); err != nil {
		logger.Error(j.Failed(OpEvent, err), "The action stands, but its Event was not created")
	}
	return err
}

// emit creates the Event itself, since a recorder's queue would be lost at the end of a single pass.
func (j *Journal) emit(ctx context.Context, c *Case, plan Plan) error {
	now, component := metav1.NewTime(time.Now()), "sparkgap-"+j.remedy
	_, err := j.client.Core.Events(c.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: component + "-"},
		InvolvedObject: corev1.ObjectReference{APIVersion: c.APIVersion, Kind: c.Kind, Namespace: c.Namespace, Name: c.Name, UID: c.UID},
		Type:           corev1.EventTypeWarning,
		Reason:         plan.EventReason,
		Message:        plan.Action + ": " + plan.Message,
		Source:         corev1.EventSource{Component: component},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}, metav1.CreateOptions{})
	return err
}

package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sparkgap/sparkgap/internal/remedy/control"
)

// maxEvidenceAge is how long after the last live read a write may still be sent.
const maxEvidenceAge = 250 * time.Millisecond

// Plan is one write, with the evidence for it.
type Plan struct {
	Action  string
	Message string
	// EventReason is the reason of the Kubernetes Event that follows the write.
	EventReason string
	// Owner, if set, gets that Event too. A job's user looks at its application, and the pod may be gone by then.
	Owner *Subject
	// ResourceVersion is the version of the object that the write is conditional on.
	ResourceVersion string
	// Delayed says that the write takes effect only later.
	Delayed bool

	Patch    json.RawMessage
	Evidence Evidence
	Write    func(context.Context) error

	// announcement is the record that comes before the write, or in a dry run takes its place.
	announcement Record
}

// Act records the plan in the audit and then, unless this is a dry run, carries it out. Nothing is written to the
// cluster unless the audit was. Call it straight after the live reads: if the audit is slow, it returns
// control.ErrStale, and the caller must read again.
func (j *Journal) Act(ctx context.Context, c *Case, plan Plan) error {
	announcement, err := plan.redacted()
	if err != nil {
		return err
	}
	plan.Message, plan.announcement = announcement.Message, announcement

	logger := log.FromContext(ctx).WithValues("action", plan.Action, "reason", plan.Message)
	c.action = plan.Action

	if !j.options.Apply {
		if err := j.announce(c, plan); err != nil {
			return err
		}

		j.Resume(c, plan.Action, false)
		j.metrics.actions.WithLabelValues(plan.Action, "true", c.Namespace).Inc()
		logger.Info("Dry run: would act")
		return nil
	}

	started := time.Now()
	if !j.ceiling.take(started) {
		return fmt.Errorf("%w: the ceiling was reached meanwhile", control.ErrStale)
	}
	if err := j.carryOut(ctx, c, plan, started); err != nil {
		j.ceiling.giveBack(started)
		return err
	}

	j.Resume(c, plan.Action, plan.Delayed)
	j.metrics.actions.WithLabelValues(plan.Action, "false", c.Namespace).Inc()
	auditErr := j.write(c, Record{Step: Acted, Message: plan.Message})
	logger.Info("Acted")

	if err := j.createEvents(ctx, c, plan); err != nil {
		logger.Error(j.Failed(OpEvent, c.Namespace, err), "The action stands, but its Event was not created")
	}
	return auditErr
}

// carryOut announces the write and sends it, unless the reads that ended at the given time have grown old.
func (j *Journal) carryOut(ctx context.Context, c *Case, plan Plan, read time.Time) error {
	// The second try has nothing to add to the audit, so even one that is always slow lets it through.
	if err := j.announce(c, plan); err != nil {
		return err
	}
	if age := time.Since(read); age > maxEvidenceAge {
		return fmt.Errorf("%w: the audit took %s", control.ErrStale, age.Round(time.Millisecond))
	}

	err := plan.Write(ctx)
	if err == nil {
		return nil
	}

	if c.refused != plan.ResourceVersion {
		// A failure of the audit is counted in the metrics. The caller has more use for the write's.
		_ = j.write(c, Record{Step: WriteFailed, Message: plan.Evidence.Redact(err.Error())})
		c.refused = plan.ResourceVersion
	}
	if !control.Overtaken(err) {
		j.count(OpWrite, c.Namespace)
	}
	return fmt.Errorf("%s: %w", plan.Action, err)
}

// announce writes the evidence once for each version, so that a write that keeps being refused does not fill the disk.
func (j *Journal) announce(c *Case, plan Plan) error {
	if c.audited == plan.ResourceVersion {
		return nil
	}

	record := plan.announcement
	record.Step = WouldAct
	if j.options.Apply {
		record.Step = Intent
	}

	if err := j.write(c, record); err != nil {
		return err
	}
	c.audited = plan.ResourceVersion
	return nil
}

// Component is the source of the remedy's Kubernetes Events.
func (j *Journal) Component() string { return "sparkgap-" + j.remedy }

func (j *Journal) createEvents(ctx context.Context, c *Case, plan Plan) error {
	subjectErr := j.createEvent(ctx, c.Subject, plan.EventReason, plan.Action+": "+plan.Message)
	if plan.Owner == nil {
		return subjectErr
	}

	message := fmt.Sprintf("%s %s %q: %s", plan.Action, c.Kind, c.Name, plan.Message)
	ownerErr := j.createEvent(ctx, *plan.Owner, plan.EventReason, message)
	return errors.Join(subjectErr, ownerErr)
}

// createEvent uses no recorder, since a recorder's queue would be lost at the end of a single pass.
func (j *Journal) createEvent(ctx context.Context, on Subject, reason, message string) error {
	now := metav1.Now()
	event := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{GenerateName: j.Component() + "-"},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: on.APIVersion, Kind: on.Kind, Namespace: on.Namespace, Name: on.Name, UID: on.UID,
		},
		Type:           corev1.EventTypeWarning,
		Reason:         reason,
		Message:        message,
		Source:         corev1.EventSource{Component: j.Component()},
		FirstTimestamp: now,
		LastTimestamp:  now,
		Count:          1,
	}

	_, err := j.events.Events(on.Namespace).Create(ctx, event, metav1.CreateOptions{})
	return err
}

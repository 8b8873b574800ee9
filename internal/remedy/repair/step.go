package repair

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/remedy/control"
	"github.com/sparkgap/sparkgap/internal/remedy/journal"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// The reasons for which a case ends whatever the Rule.
const (
	removed           = "something else removed it"
	restarted         = "its operator has begun another attempt"
	repaired          = "its status is repaired"
	namespaceOptedOut = "its namespace has the annotation or label " + spark.AnnotationIgnore
)

// Progress is where an application's status stands.
type Progress int

const (
	// Waiting is a state in which the disagreement can arise.
	Waiting Progress = iota
	// Agreed is a state that shows what the repair is meant to bring about.
	Agreed
	// MovedOn is any other state.
	MovedOn
)

// Suspicion is what the mirrors say of an application.
type Suspicion struct {
	// Attempt is the application's current one. A case is about one attempt.
	Attempt  int64
	Progress Progress
	// Driver is the pod that the status disagrees with. It is empty if there is nothing to repair, and Reason says why.
	Driver string
	Reason string
	// PassedOver is a pod that the status disagrees with, and that the rule will not repair it by. If that is still so
	// when the grace ends, Reason is logged.
	PassedOver string
	// Due is when the grace ends.
	Due time.Time
	// Written is set if the driver shows that the repair has been written, perhaps by an earlier process.
	Written bool
}

// Finding is what live reads say of an application.
type Finding struct {
	Reason string
	// Write sends Patch, which is conditional on ResourceVersion. It is nil if there is nothing to repair.
	Write           func(context.Context) error
	Patch           json.RawMessage
	ResourceVersion string
	// Driver goes into the audit as evidence.
	Driver *corev1.Pod

	application json.RawMessage
}

func (f Finding) evidence() journal.Evidence {
	return journal.Evidence{Pod: f.Driver, Application: f.application}
}

// step returns when to look at the application again even if nothing changes. Zero means never.
func (r *Remedy[O, A]) step(ctx context.Context, key control.Key) (time.Duration, error) {
	app := r.apps.Get(key)
	if app == nil {
		return 0, r.journal.Close(key, journal.Closed, removed)
	}

	suspicion := r.rule.Suspect(app)
	if err := r.closeIfOver(app, suspicion); err != nil {
		return 0, err
	}

	if suspicion.Driver == "" && suspicion.PassedOver == "" {
		return 0, nil
	}
	if wait := time.Until(suspicion.Due); wait > 0 {
		return wait, nil
	}
	if suspicion.PassedOver != "" {
		r.journal.LeftAlone(ctx, app.UID, suspicion.Reason)
		return 0, nil
	}

	c := r.open(app, suspicion)
	if c.Done() {
		return 0, nil
	}
	if wait := r.journal.AtCeiling(ctx, c); wait > 0 {
		return wait, nil
	}
	if wait := r.journal.Admit(c); wait > 0 {
		return wait, nil
	}

	finding, err := r.confirm(ctx, app, suspicion)
	if err != nil {
		return 0, r.journal.ReadFailed(key.Namespace, err)
	}
	if finding.Write == nil {
		reason := finding.evidence().Redact(finding.Reason)
		r.journal.LeftAlone(ctx, app.UID, reason)
		return control.Recheck(r.options.Grace), r.journal.Close(key, journal.Closed, reason)
	}

	return 0, r.act(ctx, key, c, finding)
}

// closeIfOver ends the application's case, if it has one and the mirrors show how it came out.
func (r *Remedy[O, A]) closeIfOver(app *control.Entry[A], suspicion Suspicion) error {
	c := r.journal.Find(app.Key)
	if c == nil {
		return nil
	}
	if c.UID != app.UID {
		return r.journal.Close(app.Key, journal.Closed, removed)
	}

	step, reason, over := ending(c.Attempt, c.Pending() != "", suspicion)
	if !over {
		return nil
	}
	return r.journal.Close(app.Key, step, reason)
}

// ending says how a case about the given attempt has come out. One whose write is pending lasts until the operator
// moves, whatever becomes of the driver meanwhile.
func ending(attempt int64, pending bool, now Suspicion) (step journal.Step, reason string, over bool) {
	switch {
	case now.Attempt != attempt && pending:
		return journal.Cleared, restarted, true
	case now.Attempt != attempt:
		return journal.Closed, restarted, true

	case now.Driver != "", pending && now.Progress == Waiting:
		return "", "", false

	case now.Progress == Agreed && pending:
		return journal.Cleared, now.Reason, true
	case now.Progress == Agreed:
		return journal.Recovered, now.Reason, true
	default:
		return journal.Closed, now.Reason, true
	}
}

func (r *Remedy[O, A]) open(app *control.Entry[A], suspicion Suspicion) *journal.Case {
	subject := journal.Subject{
		APIVersion: r.rule.Operator.APIVersion(),
		Kind:       r.rule.Operator.Kind,
		Namespace:  app.Key.Namespace,
		Name:       app.Key.Name,
		UID:        app.UID,
	}

	c := r.journal.Open(subject, r.rule.Cause, suspicion.Due)
	c.Attempt = suspicion.Attempt

	if suspicion.Written {
		r.journal.Resume(c, r.rule.Action, true)
	}
	return c
}

func (r *Remedy[O, A]) confirm(ctx context.Context, cached *control.Entry[A], suspicion Suspicion) (Finding, error) {
	namespace, err := r.Client.Namespace(ctx, cached.Key.Namespace)
	if err != nil {
		return Finding{}, err
	}
	if spark.OptsOut(&namespace) {
		return Finding{Reason: namespaceOptedOut}, nil
	}

	body, err := r.Client.Application(ctx, r.rule.Operator, cached.Key, cached.UID)
	if err != nil {
		return Finding{}, err
	}
	if body == nil {
		return Finding{Reason: removed}, nil
	}

	app, err := r.decode(body)
	if err != nil {
		return Finding{}, err
	}

	finding, err := r.rule.Confirm(ctx, app, cached.Value, suspicion)
	finding.application = body
	return finding, err
}

func (r *Remedy[O, A]) act(ctx context.Context, key control.Key, c *journal.Case, finding Finding) error {
	written := false
	write := func(ctx context.Context) error {
		err := finding.Write(ctx)
		written = err == nil
		return err
	}

	actErr := r.journal.Act(ctx, c, journal.Plan{
		Action:          r.rule.Action,
		Message:         finding.Reason,
		EventReason:     r.rule.EventReason,
		ResourceVersion: finding.ResourceVersion,
		Delayed:         r.rule.NeedsOperator,
		Patch:           finding.Patch,
		Evidence:        finding.evidence(),
		Write:           write,
	})
	if !written || r.rule.NeedsOperator {
		return actErr
	}

	// The write stands even if its record could not be appended to the audit.
	closeErr := r.journal.Close(key, journal.Cleared, repaired)
	return errors.Join(actErr, closeErr)
}

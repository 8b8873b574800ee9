// Package repair is the control loop of the remedies that correct a SparkApplication's status from its driver.
package repair

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/internal/remedy/control"
	"github.com/sparkgap/sparkgap/internal/remedy/journal"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// Suspicion is what the mirrors say of an application.
type Suspicion struct {
	UID types.UID // empty if it is gone
	// Driver is the pod that its status disagrees with. It is empty if there is nothing to repair.
	Driver string
	Due    time.Time
	// Reason says why there is nothing to repair, and Recovered whether that is because the status is right.
	Reason    string
	Recovered bool
}

// Finding is what live reads say of an application.
type Finding struct {
	Reason string
	// Status is the JSON merge patch for .status, or nil if there is nothing to repair.
	Status      any
	Application metav1.Object
	Driver      *corev1.Pod
}

// Remedy is one kind of repair.
type Remedy struct {
	Client  *control.Client
	Journal *journal.Journal
	Version schema.GroupVersion
	// Cause, Action and EventReason name the repair in the audit, the metrics and the Event.
	Cause, Action, EventReason string
	// Grace sets how often a suspicion that live reads did not bear out is checked again, between 1s and a minute.
	Grace time.Duration

	Suspect func(control.Key) Suspicion
	Confirm func(context.Context, control.Key, Suspicion) (Finding, error)
}

// Step is the step of control.Reconcile.
func (r *Remedy) Step(ctx context.Context, key control.Key) (time.Duration, error) {
	s := r.Suspect(key)
	if c := r.Journal.Find(key); c != nil && c.UID != s.UID {
		if err := r.Journal.Close(key, journal.Closed, "something else removed it"); err != nil {
			return 0, err
		}
	}
	switch wait := time.Until(s.Due); {
	case s.Driver == "" && s.Recovered:
		return 0, r.Journal.Close(key, journal.Recovered, s.Reason)
	case s.Driver == "":
		return 0, r.Journal.Close(key, journal.Closed, s.Reason)
	case wait > 0:
		return wait, nil
	}
	c := r.Journal.Open(journal.Subject{
		APIVersion: r.Version.String(), Kind: spark.ApplicationKind, Namespace: key.Namespace, Name: key.Name, UID: s.UID,
	}, r.Cause, s.Due)
	if c.Done() {
		return 0, nil
	}
	if wait := r.Journal.Admit(c); wait > 0 {
		return wait, nil
	}
	found, err := r.confirm(ctx, key, s)
	if err != nil {
		return 0, r.Journal.Failed(journal.OpRead, fmt.Errorf("unknown, so left alone: %w", err))
	}
	if found.Status == nil {
		return min(max(r.Grace, time.Second), time.Minute), r.Journal.Close(key, journal.Closed, found.Reason)
	}
	return 0, r.act(ctx, key, c, found)
}

func (r *Remedy) confirm(ctx context.Context, key control.Key, s Suspicion) (Finding, error) {
	annotations, err := r.Client.NamespaceAnnotations(ctx, key.Namespace)
	if err != nil || spark.OptedOut(annotations) {
		return Finding{Reason: "its namespace has the annotation " + spark.AnnotationIgnore}, err
	}
	return r.Confirm(ctx, key, s)
}

func (r *Remedy) act(ctx context.Context, key control.Key, c *journal.Case, found Finding) error {
	version := found.Application.GetResourceVersion()
	patch, err := json.Marshal(struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Status   any               `json:"status"`
	}{metav1.ObjectMeta{ResourceVersion: version}, found.Status})
	if err != nil {
		return err
	}
	driver, err := journal.Redacted(found.Driver)
	if err != nil {
		return err
	}
	written := false
	err = r.Journal.Act(ctx, c, journal.Plan{
		Action: r.Action, Message: redact.Text(found.Reason), EventReason: r.EventReason, ResourceVersion: version, Patch: patch, Pod: driver,
		Write: func(ctx context.Context) error {
			err := r.Client.PatchApplicationStatus(ctx, r.Version, key, patch)
			written = err == nil
			return err
		},
	})
	if written {
		return errors.Join(err, r.Journal.Close(key, journal.Cleared, "its status is repaired"))
	}
	return err
}

// Once makes a single pass over all applications or, given a pod's name, over the one that disagrees with that pod.
func (r *Remedy) Once(ctx context.Context, loop *control.Loop, pod string) error {
	if err := loop.Load(ctx); err != nil {
		return err
	}
	keys := slices.DeleteFunc(loop.Keys(), func(key control.Key) bool { return pod != "" && r.Suspect(key).Driver != pod })
	err := loop.Each(ctx, keys, r.Journal.Throttled)
	log.FromContext(ctx).Info("Finished one pass", "applications", len(keys))
	return err
}

// Owner returns the name and UID of the application of the given operator that owns pod, if one does.
func Owner(pod *corev1.Pod, operator schema.GroupVersion) (string, types.UID) {
	for _, owner := range pod.OwnerReferences {
		if owner.Kind == spark.ApplicationKind && strings.HasPrefix(owner.APIVersion, operator.Group+"/") {
			return owner.Name, owner.UID
		}
	}
	return "", ""
}

// Package repair is the control loop of the remedies that step in when an application and its driver disagree.
package repair

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/sparkgap/sparkgap/internal/remedy/control"
	"github.com/sparkgap/sparkgap/internal/remedy/journal"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// Rule is what sets one such remedy apart from another. O is what it decodes of an application, and A is what it keeps.
type Rule[O, A any] struct {
	// Name, Cause, Action and EventReason name the repair in the audit, the metrics and the Event.
	Name, Cause, Action, EventReason string
	Operator                         *spark.Dialect
	// NeedsOperator is set if the write has taken effect only once the operator has acted on it.
	NeedsOperator bool

	Summarize func(*O) A
	// Carry, if set, returns what to keep when an application changes, given what was kept of it before.
	Carry func(before, now A) A
	// Suspect judges an application by the mirrors.
	Suspect func(*control.Entry[A]) Suspicion
	// Confirm judges a suspect again, by a live read of it and by whatever else it reads live itself.
	Confirm func(ctx context.Context, app *O, cached A, suspicion Suspicion) (Finding, error)
}

// Options is what a remedy's user chooses.
type Options struct {
	Journal journal.Options
	Scope   control.Scope
	// Grace sets how often a suspicion that live reads did not bear out is checked again.
	Grace time.Duration
}

// Remedy applies a Rule to a cluster.
type Remedy[O, A any] struct {
	Client *control.Client
	// Loop reconciles applications. Add a mirror to it for whatever else the Rule consults.
	Loop *control.Loop

	rule    Rule[O, A]
	options Options
	journal *journal.Journal
	apps    *control.Mirror[*unstructured.Unstructured, A]
}

// New makes no request. Call either Setup or Once on the result.
func New[O, A any](config *rest.Config, rule Rule[O, A], options Options) (*Remedy[O, A], error) {
	client, err := control.Connect(config)
	if err != nil {
		return nil, err
	}

	cases, err := journal.New(rule.Name, client.Core, options.Journal, rule.Cause)
	if err != nil {
		return nil, err
	}

	r := &Remedy[O, A]{Client: client, rule: rule, options: options, journal: cases}
	r.apps = &control.Mirror[*unstructured.Unstructured, A]{
		Source:  client.Applications(rule.Operator, options.Scope),
		Shrink:  r.shrink,
		Carry:   rule.Carry,
		Changed: func(app *control.Entry[A]) { r.Loop.Enqueue(app.Key) },
	}
	r.Loop = &control.Loop{
		Name:        rule.Name,
		Mirrors:     []control.Filler{r.apps},
		Keys:        r.apps.Keys,
		Step:        r.step,
		WatchFailed: cases.WatchFailed,
	}
	return r, nil
}

// Setup checks that the mirrors can be filled, and adds the remedy to mgr.
func (r *Remedy[O, A]) Setup(ctx context.Context, mgr manager.Manager) error {
	if err := r.Loop.Setup(ctx, mgr); err != nil {
		return err
	}
	return r.journal.Publish(mgr)
}

// Once makes a single pass over all applications or, given a pod's name, over the one that disagrees with that pod.
func (r *Remedy[O, A]) Once(ctx context.Context, pod string) error {
	if err := r.Loop.Load(ctx); err != nil {
		return err
	}

	keys := r.apps.Keys()
	if pod != "" {
		keys = slices.DeleteFunc(keys, func(key control.Key) bool {
			suspicion := r.rule.Suspect(r.apps.Get(key))
			return suspicion.Driver != pod && suspicion.PassedOver != pod
		})
	}

	err := r.Loop.Each(ctx, keys, r.journal.Throttled)
	log.FromContext(ctx).Info("Finished one pass", "applications", len(keys))
	return err
}

// Drivers is the source of the operator's driver pods.
func (r *Remedy[O, A]) Drivers() control.Source[*corev1.Pod] {
	selector := spark.LabelRole + "=" + spark.RoleDriver + "," + r.rule.Operator.JobLabel
	return r.Client.Pods(r.options.Scope, selector)
}

// Owner returns the name and UID of the application of the given operator that owns pod, if one does.
func Owner(pod *corev1.Pod, operator *spark.Dialect) (string, types.UID) {
	for _, owner := range pod.OwnerReferences {
		if spark.DialectOf(owner.APIVersion, owner.Kind) == operator {
			return owner.Name, owner.UID
		}
	}
	return "", ""
}

// shrink keeps nothing of an application that cannot be decoded, and counts that as a failed read.
func (r *Remedy[O, A]) shrink(object *unstructured.Unstructured) (summary A, keep bool) {
	body, err := object.MarshalJSON()
	if r.journal.Failed(journal.OpRead, object.GetNamespace(), err) != nil {
		return summary, false
	}

	app, err := r.decode(body)
	if r.journal.Failed(journal.OpRead, object.GetNamespace(), err) != nil {
		return summary, false
	}

	return r.rule.Summarize(app), true
}

func (r *Remedy[O, A]) decode(body []byte) (*O, error) {
	var app O
	if err := json.Unmarshal(body, &app); err != nil {
		return nil, fmt.Errorf("read the %s: %w", r.rule.Operator.Kind, err)
	}
	return &app, nil
}

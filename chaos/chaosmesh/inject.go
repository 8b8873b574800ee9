package chaosmesh

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/chaos-mesh/chaos-mesh/api/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/kube"
)

// Inject creates the experiment and returns once Chaos Mesh has selected a pod and reports AllInjected. Undoing it
// deletes the experiment and waits until Chaos Mesh has recovered its targets. If Inject fails, the experiment has
// been deleted.
func (e *Experiment) Inject(ctx context.Context, config *rest.Config) (clusters.Undo, error) {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return nil, err
	}

	c, err := client.New(config, client.Options{Scheme: scheme})
	if err != nil {
		return nil, err
	}

	created := injection{client: c, object: e.object.DeepCopyObject().(chaosObject)}
	if err := c.Create(ctx, created.object); err != nil {
		return nil, err
	}

	if err := created.awaitInjected(ctx); err != nil {
		return nil, errors.Join(err, created.delete(context.WithoutCancel(ctx)))
	}
	return created.undo, nil
}

// injection is an experiment that exists in a cluster.
type injection struct {
	client client.Client
	object chaosObject
}

func (in injection) awaitInjected(ctx context.Context) error {
	return kube.Until(ctx, func(ctx context.Context) error {
		if err := in.refresh(ctx); err != nil {
			return err
		}
		return checkInjected(in.object.GetStatus())
	})
}

func (in injection) undo(ctx context.Context) error {
	if err := in.delete(ctx); err != nil {
		return err
	}

	// A finalizer keeps the experiment until its targets have recovered.
	return kube.Until(ctx, func(ctx context.Context) error {
		switch err := in.refresh(ctx); {
		case apierrors.IsNotFound(err):
			return nil
		case err != nil:
			return fmt.Errorf("waiting for Chaos Mesh to let go of %s: %w", in.object.GetName(), err)
		default:
			return fmt.Errorf("Chaos Mesh has not let go of %s", in.object.GetName())
		}
	})
}

func (in injection) refresh(ctx context.Context) error {
	return in.client.Get(ctx, client.ObjectKeyFromObject(in.object), in.object)
}

func (in injection) delete(ctx context.Context) error {
	return client.IgnoreNotFound(in.client.Delete(ctx, in.object))
}

// checkInjected returns nil once the experiment has taken hold. AllInjected does not show that by itself: it is true
// of an experiment that has selected nothing, and it lags behind the records of the targets.
func checkInjected(status *v1alpha1.ChaosStatus) error {
	records := status.Experiment.Records
	allInjected := slices.ContainsFunc(status.Conditions, func(c v1alpha1.ChaosCondition) bool {
		return c.Type == v1alpha1.ConditionAllInjected && c.Status == corev1.ConditionTrue
	})
	targetLeftOut := slices.ContainsFunc(records, func(r *v1alpha1.Record) bool { return r.Phase != v1alpha1.Injected })

	text, _ := json.Marshal(status) // It was read from JSON.
	switch {
	case len(records) == 0:
		return fmt.Errorf("Chaos Mesh has selected no pod (is its controller running, and does the selector match?): %s", text)
	case !allInjected || targetLeftOut:
		return fmt.Errorf("Chaos Mesh has not injected the fault into every pod that it selected: %s", text)
	default:
		return nil
	}
}

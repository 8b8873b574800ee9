package system

import (
	"context"
	"fmt"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// NewApplication returns an empty application of a dialect, for a client to read into.
func NewApplication(dialect *spark.Dialect) *unstructured.Unstructured {
	app := &unstructured.Unstructured{}
	app.SetAPIVersion(dialect.APIVersion())
	app.SetKind(dialect.Kind)
	return app
}

// RunController runs the model of an operator until ctx is cancelled. Its reconciler is called for one application
// at a time, whenever that or a pod with its label changes. It opens no port.
func (env ModelEnv) RunController(
	ctx context.Context, dialect *spark.Dialect, newReconciler func(manager.Manager) reconcile.Reconciler,
) error {
	log.SetLogger(logr.FromSlogHandler(env.Log.Handler()))

	mgr, err := env.newManager(ctx, dialect)
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot list the %s applications in namespace %s "+
			"(is their CRD installed, and may this user read them?): %w", dialect.APIVersion(), env.Namespace, err)
	}

	applicationOf := func(_ context.Context, pod client.Object) []reconcile.Request {
		key := client.ObjectKey{Namespace: pod.GetNamespace(), Name: pod.GetLabels()[dialect.JobLabel]}
		return []reconcile.Request{{NamespacedName: key}}
	}
	err = builder.ControllerManagedBy(mgr).
		For(NewApplication(dialect)).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(applicationOf)).
		Complete(newReconciler(mgr))
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func (env ModelEnv) newManager(ctx context.Context, dialect *spark.Dialect) (manager.Manager, error) {
	hasJobLabel, err := labels.Parse(dialect.JobLabel)
	if err != nil {
		return nil, err
	}

	mgr, err := manager.New(env.Config, manager.Options{
		Metrics:                metricsserver.Options{BindAddress: "0"},
		HealthProbeBindAddress: "0",
		Client:                 client.Options{Cache: &client.CacheOptions{Unstructured: true}},
		Cache: cache.Options{
			DefaultNamespaces: map[string]cache.Config{env.Namespace: {}},
			ByObject:          map[client.Object]cache.ByObject{&corev1.Pod{}: {Label: hasJobLabel}},
		},
	})
	if err != nil {
		return nil, err
	}

	// The cache would keep trying for minutes before it gave the cause.
	apps := &unstructured.UnstructuredList{}
	apps.SetAPIVersion(dialect.APIVersion())
	apps.SetKind(dialect.Kind + "List")
	if err := mgr.GetAPIReader().List(ctx, apps, client.InNamespace(env.Namespace), client.Limit(1)); err != nil {
		return nil, err
	}
	return mgr, nil
}

// Package loop is the plumbing that the models share: informers on one namespace, and a work queue of applications.
// It decides nothing.
package loop

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/sparkgap/sparkgap/internal/systems/system"
)

// Env is where a model runs.
type Env = system.ModelEnv

// PodInformer returns an informer, not yet running, on the pods that have the label.
func PodInformer(pods coreclient.PodInterface, label string) cache.SharedInformer {
	return cache.NewSharedInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
			o.LabelSelector = label
			return pods.List(ctx, o)
		},
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			o.LabelSelector = label
			return pods.Watch(ctx, o)
		},
	}, &corev1.Pod{}, 0)
}

// LastState returns the object that an informer's delete notification is about.
func LastState(obj any) any {
	if missed, ok := obj.(cache.DeletedFinalStateUnknown); ok {
		return missed.Obj
	}
	return obj
}

// Reconcile handles one application, which it must not modify. It is called again when the application or one of its
// pods changes, after the duration if that is positive, and with back-off after an error.
type Reconcile func(context.Context, *unstructured.Unstructured) (time.Duration, error)

// Loop watches one group's SparkApplications, and the pods that name one in a label.
type Loop struct {
	Env
	Apps dynamic.ResourceInterface
	Core coreclient.CoreV1Interface

	group    schema.GroupVersion
	appLabel string
	pods     cache.SharedInformer
}

// New makes no request.
func New(env Env, group schema.GroupVersion, appLabel string) (*Loop, error) {
	core, err := coreclient.NewForConfig(env.Config)
	if err != nil {
		return nil, err
	}
	client, err := dynamic.NewForConfig(env.Config)
	if err != nil {
		return nil, err
	}
	return &Loop{
		Env:   env,
		Apps:  client.Resource(group.WithResource("sparkapplications")).Namespace(env.Namespace),
		Core:  core,
		group: group, appLabel: appLabel,
		pods: PodInformer(core.Pods(env.Namespace), appLabel),
	}, nil
}

// Pod returns a pod from the cache, or nil.
func (l *Loop) Pod(name string) *corev1.Pod {
	obj, _, _ := l.pods.GetStore().GetByKey(l.Namespace + "/" + name)
	pod, _ := obj.(*corev1.Pod)
	return pod
}

// Run reconciles one application at a time, and returns nil once ctx is cancelled.
func (l *Loop) Run(ctx context.Context, reconcile Reconcile) error {
	// An informer would retry for ever, and its first watch would pass for readiness.
	if _, err := l.Apps.List(ctx, metav1.ListOptions{Limit: 1}); err != nil && ctx.Err() == nil {
		return fmt.Errorf("cannot list the %s applications in namespace %s (is their CRD installed, and may this user read them?): %w",
			l.group, l.Namespace, err)
	}
	apps := cache.NewSharedInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
			return l.Apps.List(ctx, o)
		},
		WatchFuncWithContext: l.Apps.Watch,
	}, &unstructured.Unstructured{}, 0)

	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[string]())
	defer queue.ShutDown()
	context.AfterFunc(ctx, queue.ShutDown)
	if err := onChange(apps, func(o metav1.Object) { queue.Add(o.GetName()) }); err != nil {
		return err
	}
	if err := onChange(l.pods, func(o metav1.Object) { queue.Add(o.GetLabels()[l.appLabel]) }); err != nil {
		return err
	}
	go apps.RunWithContext(ctx)
	go l.pods.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), apps.HasSynced, l.pods.HasSynced)

	for {
		name, closed := queue.Get()
		if closed || ctx.Err() != nil {
			return nil
		}
		if obj, found, _ := apps.GetStore().GetByKey(l.Namespace + "/" + name); found {
			if after, err := reconcile(ctx, obj.(*unstructured.Unstructured)); err == nil {
				queue.Forget(name)
				if after > 0 {
					queue.AddAfter(name, after)
				}
			} else if ctx.Err() == nil {
				l.Log.Warn("will try again", "application", name, "error", err)
				queue.AddRateLimited(name)
			}
		}
		queue.Done(name)
	}
}

func onChange(informer cache.SharedInformer, do func(metav1.Object)) error {
	changed := func(obj any) {
		if o, ok := LastState(obj).(metav1.Object); ok {
			do(o)
		}
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    changed,
		UpdateFunc: func(_, obj any) { changed(obj) },
		DeleteFunc: changed,
	})
	return err
}

package dump

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/sparkgap/sparkgap/internal/diagnose"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// Live reads one namespace of a cluster, or all of them if namespace is empty. It only gets and lists. Only pods must
// be readable: any other failure becomes a note.
//
// The order keeps a change between two reads from looking like a fault. An application is written after its driver,
// so it is read before; a ConfigMap is created after its pod, so it is read after.
func Live(ctx context.Context, config *rest.Config, namespace string) (*diagnose.Snapshot, error) {
	l, err := newLive(config)
	if err != nil {
		return nil, err
	}
	l.sawTime(time.Now())

	l.readApplications(ctx, namespace)

	sparkPods := metav1.ListOptions{LabelSelector: spark.LabelRole + " in (driver,executor)"}
	if err := l.list(ctx, pods, namespace, sparkPods); err != nil {
		return nil, fmt.Errorf("listing pods: %w", err)
	}
	l.readExecutorOwners(ctx)

	l.explainPendingPods(ctx)
	l.readNodes(ctx)
	return &l.Snapshot, ctx.Err()
}

// resource is a kind, and the name under which it is served.
type resource struct {
	schema.GroupVersionResource
	kind string
}

func coreResource(name, kind string) resource {
	return resource{corev1.SchemeGroupVersion.WithResource(name), kind}
}

var (
	pods       = coreResource("pods", diagnose.KindPod)
	configMaps = coreResource("configmaps", diagnose.KindConfigMap)
	secrets    = coreResource("secrets", diagnose.KindSecret)
	events     = coreResource("events", kindEvent)
	namespaces = coreResource("namespaces", kindNamespace)
	nodes      = coreResource("nodes", kindNode)
)

type live struct {
	*collector
	discovery rest.Interface
	objects   dynamic.Interface
	metadata  metadata.Interface
	// noted holds what a note already says could not be read.
	noted map[string]bool
}

func newLive(config *rest.Config) (*live, error) {
	discoveryClient, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	objects, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	metadataClient, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}

	return &live{
		collector: newCollector(),
		discovery: discoveryClient.RESTClient(),
		objects:   objects,
		metadata:  metadataClient,
		noted:     map[string]bool{},
	}, nil
}

func (l *live) readApplications(ctx context.Context, namespace string) {
	for _, dialect := range spark.Operators() {
		applications, served, err := l.findServed(ctx, dialect)
		if err != nil {
			l.noteUnread("applications", "they are left out", err)
			return
		}
		if !served {
			continue
		}

		if err := l.list(ctx, applications, namespace, metav1.ListOptions{}); !apierrors.IsNotFound(err) {
			l.noteUnread("applications of "+applications.Group, "they are left out", err)
		}
	}
}

// findServed returns the newest version of a dialect's applications that the cluster may serve. A list cannot tell:
// the server refuses an unauthorised user before it looks whether the operator is installed at all.
func (l *live) findServed(ctx context.Context, dialect *spark.Dialect) (_ resource, served bool, _ error) {
	for _, version := range dialect.Versions() {
		applications := resource{dialect.Resource.GroupResource().WithVersion(version), dialect.Kind}
		err := l.discovery.Get().AbsPath("/apis", applications.Group, version).Do(ctx).Error()

		switch {
		case apierrors.IsNotFound(err):
			continue
		case err != nil && apierrors.ReasonForError(err) == metav1.StatusReasonUnknown:
			return resource{}, false, err // The server did not answer.
		}
		return applications, true, nil
	}
	return resource{}, false, nil
}

// readExecutorOwners fetches the owners of executors that have no Spark label, as in client mode. After that, a driver
// that was not seen does not exist.
func (l *live) readExecutorOwners(ctx context.Context) {
	for scope := range maps.Clone(l.Coverage) {
		l.Coverage[diagnose.Scope{Kind: diagnose.KindPod, Namespace: scope.Namespace}] = diagnose.All
	}

	unseen := map[diagnose.Key]bool{}
	for _, pod := range l.Pods {
		if pod.Labels[spark.LabelRole] != spark.RoleExecutor {
			continue
		}
		for _, owner := range pod.OwnerReferences {
			key := diagnose.Key{Kind: owner.Kind, Namespace: pod.Namespace, Name: owner.Name}
			if owner.Kind == diagnose.KindPod && l.Pods[key] == nil {
				unseen[key] = true
			}
		}
	}

	for owner := range unseen {
		err := l.get(ctx, pods, owner.Namespace, owner.Name)
		if err != nil && !apierrors.IsNotFound(err) {
			l.Coverage[diagnose.Scope{Kind: diagnose.KindPod, Namespace: owner.Namespace}] = diagnose.Some
			l.noteUnread("executors' owners", "those executors are unknown", err)
		}
	}
}

// explainPendingPods reads what can hold a pod up, and only in namespaces where one has not started.
func (l *live) explainPendingPods(ctx context.Context) {
	pending, mounted := map[string]bool{}, map[diagnose.Scope]bool{}
	for _, pod := range l.Pods {
		if pod.Status.Phase != corev1.PodPending {
			continue
		}
		pending[pod.Namespace] = true
		for _, ref := range diagnose.Mounts(pod) {
			mounted[diagnose.Scope{Kind: string(ref.Kind), Namespace: pod.Namespace}] = true
		}
	}

	for _, namespace := range slices.Sorted(maps.Keys(pending)) {
		for _, source := range []resource{configMaps, secrets} {
			if mounted[diagnose.Scope{Kind: source.kind, Namespace: namespace}] {
				l.readVolumeSources(ctx, source, namespace)
			}
		}

		err := l.list(ctx, events, namespace, metav1.ListOptions{FieldSelector: "involvedObject.kind=Pod"})
		l.noteUnread("events", "there is less evidence", err)

		err = l.get(ctx, namespaces, "", namespace)
		l.noteUnread("namespaces", "reapable does not heed a namespace's opt-out", err)
	}
}

// readVolumeSources lists only metadata, which keeps the values of ConfigMaps and Secrets on the server.
func (l *live) readVolumeSources(ctx context.Context, source resource, namespace string) {
	client := l.metadata.Resource(source.GroupVersionResource).Namespace(namespace)
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.List(ctx, options)
	})
	err := pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error { return l.take(source, item) })

	coverage := diagnose.All
	if err != nil {
		coverage = diagnose.None
	}
	l.Coverage[diagnose.Scope{Kind: source.kind, Namespace: namespace}] = coverage
	l.noteUnread(source.kind+"s", "a pod that may lack one is unknown", err)
}

func (l *live) readNodes(ctx context.Context) {
	if len(l.Pods) == 0 {
		return
	}

	// Few users may list nodes, and a pod's own conditions show a lost one too.
	if err := l.list(ctx, nodes, "", metav1.ListOptions{}); !apierrors.IsForbidden(err) {
		l.noteUnread("nodes", "there is less evidence", err)
	}
}

// noteUnread notes the first failure to read each thing. The error may be nil.
func (l *live) noteUnread(what, consequence string, err error) {
	if err != nil && !l.noted[what] {
		l.noted[what] = true
		l.notef("could not read %s, so %s: %v", what, consequence, err)
	}
}

func (l *live) get(ctx context.Context, r resource, namespace, name string) error {
	object, err := l.objects.Resource(r.GroupVersionResource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	return l.take(r, object)
}

func (l *live) list(ctx context.Context, r resource, namespace string, options metav1.ListOptions) error {
	client := l.objects.Resource(r.GroupVersionResource).Namespace(namespace)
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.List(ctx, options)
	})
	return pages.EachListItem(ctx, options, func(item runtime.Object) error { return l.take(r, item) })
}

// take gives the collector an object as a dump would, so that both are read by the same code.
func (l *live) take(r resource, object runtime.Object) error {
	text, err := json.Marshal(object)
	if err != nil {
		return err
	}
	return l.add(metav1.TypeMeta{APIVersion: r.GroupVersion().String(), Kind: r.kind}, text)
}

package dump

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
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

// ErrNoNamespace is the cause of the error for a namespace that does not exist.
var ErrNoNamespace = errors.New("there is no namespace")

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

	listed := l.readApplications(ctx, namespace)

	sparkPods := metav1.ListOptions{LabelSelector: spark.LabelRole + " in (" + strings.Join(diagnose.PodRoles, ",") + ")"}
	if err := l.list(ctx, pods, namespace, sparkPods); err != nil {
		return nil, fmt.Errorf("listing pods: %w", err)
	}

	inUse, err := l.namespacesInUse(ctx, namespace)
	if err != nil {
		return nil, err
	}
	for _, name := range inUse {
		l.Coverage[diagnose.Scope{Kind: diagnose.KindPod, Namespace: name}] = diagnose.All
		for _, dialect := range listed {
			l.Coverage[diagnose.ApplicationScope(dialect, name)] = diagnose.All
		}
	}

	l.readExecutorOwners(ctx)
	l.readEvidence(ctx, inUse)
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
	quotas     = coreResource("resourcequotas", kindQuota)

	schedules = resource{diagnose.ScheduleResource, diagnose.KindSchedule}
	connects  = resource{diagnose.ConnectResource, diagnose.KindConnect}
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

// readApplications returns the dialects whose applications were all read.
func (l *live) readApplications(ctx context.Context, namespace string) (listed []*spark.Dialect) {
	for _, dialect := range spark.Operators() {
		var versions []resource
		for _, version := range dialect.Versions() {
			versions = append(versions, resource{dialect.Resource.GroupResource().WithVersion(version), dialect.Kind})
		}

		all, answered := l.readCustom(ctx, namespace, versions...)
		if !answered {
			return listed
		}
		if all {
			listed = append(listed, dialect)
		}
	}

	l.readCustom(ctx, namespace, schedules)
	l.readCustom(ctx, namespace, connects)
	return listed
}

// readCustom lists a custom resource in the first of its versions that is served. It asks discovery first, since the
// server refuses an unauthorised user's list before it looks whether the operator is installed at all.
func (l *live) readCustom(ctx context.Context, namespace string, versions ...resource) (all, answered bool) {
	for _, r := range versions {
		err := l.discovery.Get().AbsPath("/apis", r.Group, r.Version).Do(ctx).Error()
		if apierrors.IsNotFound(err) {
			continue
		}

		answered = err == nil || apierrors.ReasonForError(err) != metav1.StatusReasonUnknown
		if answered {
			err = l.list(ctx, r, namespace, metav1.ListOptions{})
		}
		if err != nil && !apierrors.IsNotFound(err) {
			l.noteUnread(r.GroupResource().String(), "they are left out", err)
			l.Incomplete = true
		}
		return err == nil, answered
	}
	return false, true
}

// namespacesInUse returns the namespace that was asked for, or else those that hold something of Spark's.
func (l *live) namespacesInUse(ctx context.Context, namespace string) ([]string, error) {
	if namespace != metav1.NamespaceAll {
		return []string{namespace}, l.checkNamespace(ctx, namespace)
	}

	// A ConfigMap that has leaked may be all that is left in a namespace.
	err := l.listMetadata(ctx, configMaps, namespace, metav1.ListOptions{LabelSelector: spark.LabelAppSelector})
	l.noteUnread("ConfigMaps of all namespaces", "leaked ones are found only beside jobs", err)

	inUse := map[string]bool{}
	for scope := range l.Coverage {
		inUse[scope.Namespace] = true
	}
	return slices.Sorted(maps.Keys(inUse)), nil
}

// checkNamespace is needed because a list of a namespace that does not exist is empty, and no error.
func (l *live) checkNamespace(ctx context.Context, namespace string) error {
	if len(l.Coverage) > 0 {
		return nil
	}

	err := l.get(ctx, namespaces, "", namespace)
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("%w %q", ErrNoNamespace, namespace)
	}
	l.noteUnread("the namespace", "it may not exist", err)
	return nil
}

// readExecutorOwners fetches the owners of executors that have no Spark label, as in client mode. After that, a driver
// that was not seen does not exist.
func (l *live) readExecutorOwners(ctx context.Context) {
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

// listMetadata keeps the values of ConfigMaps and Secrets on the server.
func (l *live) listMetadata(ctx context.Context, r resource, namespace string, options metav1.ListOptions) error {
	client := l.metadata.Resource(r.GroupVersionResource).Namespace(namespace)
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

package dump

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/sparkgap/sparkgap/internal/diagnose"
	"github.com/sparkgap/sparkgap/internal/spark"
)

const (
	pageSize = "500"
	// metadataOnly keeps the values of ConfigMaps and Secrets on the server.
	metadataOnly = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
)

// Live reads one namespace of a cluster, or all of them if namespace is empty. It only gets and lists. Only pods must
// be readable: any other failure becomes a note.
//
// The order keeps a change between two reads from looking like a fault. An application is written after its driver,
// so it is read before; a ConfigMap is created after its pod, so it is read after.
func Live(ctx context.Context, config *rest.Config, namespace string) (*diagnose.Snapshot, error) {
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	l := live{collector: newCollector(), client: core.RESTClient(), noted: map[string]bool{}}
	l.saw(time.Now())
	l.applications(ctx, namespace)
	pods := query{kind: diagnose.KindPod, resource: "pods", namespace: namespace, labels: spark.LabelRole + " in (driver,executor)"}
	if err := l.list(ctx, pods); err != nil {
		return nil, fmt.Errorf("listing pods: %w", err)
	}
	l.completePods(ctx)
	l.surroundings(ctx)
	return &l.Snapshot, ctx.Err()
}

type live struct {
	*collector
	client rest.Interface
	noted  map[string]bool
}

// query is a list request, or with a name, a get.
type query struct {
	api                             schema.GroupVersion // zero for the core group
	kind, resource, namespace, name string
	labels, fields, accept          string
}

func (q query) typeMeta() metav1.TypeMeta {
	if q.api.Empty() {
		return metav1.TypeMeta{APIVersion: "v1", Kind: q.kind}
	}
	return metav1.TypeMeta{APIVersion: q.api.String(), Kind: q.kind}
}

func (l *live) applications(ctx context.Context, namespace string) {
	// The Apache operator served v1beta1 and v1alpha1 before v1.
	for group, versions := range map[string][]string{
		spark.Kubeflow.Group: {spark.Kubeflow.Version},
		spark.Apache.Group:   {spark.Apache.Version, "v1beta1", "v1alpha1"},
	} {
		for _, version := range versions {
			api := schema.GroupVersion{Group: group, Version: version}
			// The server refuses an unauthorised user before it looks whether the operator is installed at all.
			if err := l.client.Get().AbsPath("/apis", api.String()).Do(ctx).Error(); apierrors.IsNotFound(err) {
				continue
			} else if err != nil && apierrors.ReasonForError(err) == metav1.StatusReasonUnknown {
				l.unread("applications", "they are left out", err)
				return
			}
			err := l.list(ctx, query{api: api, kind: spark.ApplicationKind, resource: "sparkapplications", namespace: namespace})
			if !apierrors.IsNotFound(err) {
				l.unread("applications of "+group, "they are left out", err)
			}
			break
		}
	}
	slices.Sort(l.Notes)
}

// completePods fetches the owners of executors that have no Spark label, as in client mode. After that, a driver that
// was not seen does not exist.
func (l *live) completePods(ctx context.Context) {
	for scope := range maps.Clone(l.Coverage) {
		l.Coverage[diagnose.Scope{Kind: diagnose.KindPod, Namespace: scope.Namespace}] = diagnose.All
	}
	owners := map[diagnose.Key]bool{}
	for _, pod := range l.Pods {
		for _, owner := range pod.OwnerReferences {
			key := diagnose.Key{Kind: owner.Kind, Namespace: pod.Namespace, Name: owner.Name}
			if owner.Kind == diagnose.KindPod && pod.Labels[spark.LabelRole] == spark.RoleExecutor && l.Pods[key] == nil {
				owners[key] = true
			}
		}
	}
	for owner := range owners {
		err := l.get(ctx, query{kind: owner.Kind, resource: "pods", namespace: owner.Namespace, name: owner.Name})
		if err != nil && !apierrors.IsNotFound(err) {
			l.Coverage[diagnose.Scope{Kind: owner.Kind, Namespace: owner.Namespace}] = diagnose.Some
			l.unread("executors' owners", "those executors are unknown", err)
		}
	}
}

// surroundings reads what explains the pods, and only where a pod has not started.
func (l *live) surroundings(ctx context.Context) {
	waiting, mounted := map[string]bool{}, map[diagnose.Scope]bool{}
	for _, pod := range l.Pods {
		if pod.Status.Phase == corev1.PodPending {
			waiting[pod.Namespace] = true
			for _, ref := range diagnose.Mounts(pod) {
				mounted[diagnose.Scope{Kind: string(ref.Kind), Namespace: pod.Namespace}] = true
			}
		}
	}
	resources := map[string]string{diagnose.KindConfigMap: "configmaps", diagnose.KindSecret: "secrets"}
	for _, ns := range slices.Sorted(maps.Keys(waiting)) {
		for _, kind := range slices.Sorted(maps.Keys(resources)) {
			if scope := (diagnose.Scope{Kind: kind, Namespace: ns}); mounted[scope] {
				err := l.list(ctx, query{kind: kind, resource: resources[kind], namespace: ns, accept: metadataOnly})
				if l.Coverage[scope] = diagnose.All; err != nil {
					l.Coverage[scope] = diagnose.None
				}
				l.unread(kind+"s", "a pod that may lack one is unknown", err)
			}
		}
		l.unread("events", "there is less evidence",
			l.list(ctx, query{kind: "Event", resource: "events", namespace: ns, fields: "involvedObject.kind=Pod"}))
		l.unread("namespaces", "reapable does not heed a namespace's opt-out",
			l.get(ctx, query{kind: "Namespace", resource: "namespaces", name: ns}))
	}
	// Few users may list nodes, and a pod's own conditions show a lost one too.
	if len(l.Pods) > 0 {
		if err := l.list(ctx, query{kind: "Node", resource: "nodes"}); !apierrors.IsForbidden(err) {
			l.unread("nodes", "there is less evidence", err)
		}
	}
}

// unread notes the first failure to read each thing.
func (l *live) unread(what, consequence string, err error) {
	if err != nil && !l.noted[what] {
		l.noted[what] = true
		l.note("could not read %s, so %s: %v", what, consequence, err)
	}
}

func (l *live) request(q query) *rest.Request {
	request := l.client.Get().NamespaceIfScoped(q.namespace, q.namespace != "").Resource(q.resource).SetHeader("Accept", "application/json")
	if !q.api.Empty() {
		request.AbsPath(path.Join("/apis", q.api.String()))
	}
	if q.accept != "" {
		request.SetHeader("Accept", q.accept)
	}
	return request
}

func (l *live) get(ctx context.Context, q query) error {
	object, err := body(l.request(q).Name(q.name).Do(ctx))
	if err != nil {
		return err
	}
	return l.add(q.typeMeta(), object)
}

func (l *live) list(ctx context.Context, q query) error {
	for next := ""; ; {
		request := l.request(q).Param("limit", pageSize)
		for name, value := range map[string]string{"continue": next, "labelSelector": q.labels, "fieldSelector": q.fields} {
			if value != "" {
				request.Param(name, value)
			}
		}
		text, err := body(request.Do(ctx))
		if err != nil {
			return err
		}
		var page struct {
			Metadata metav1.ListMeta   `json:"metadata"`
			Items    []json.RawMessage `json:"items"`
		}
		if err := json.Unmarshal(text, &page); err != nil {
			return fmt.Errorf("the answer is not a Kubernetes list: %w", err)
		}
		for _, item := range page.Items {
			if err := l.add(q.typeMeta(), item); err != nil {
				return err
			}
		}
		if next = page.Metadata.Continue; next == "" {
			return nil
		}
	}
}

// body is Result.Raw with the server's own words for a failure.
func body(result rest.Result) ([]byte, error) {
	if err := result.Error(); err != nil {
		return nil, err
	}
	return result.Raw()
}

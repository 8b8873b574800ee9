package watch

import (
	"context"
	"fmt"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/verify/history"
)

// stream records one resource.
type stream struct {
	resource schema.GroupVersionResource
	selector string
	client   dynamic.ResourceInterface
	recorder *history.Recorder
	foreign  *sync.Map
	gaps     *gapTracker

	mu   sync.Mutex
	last map[types.UID]change
}

// change is an object's state after it was added, modified or deleted.
type change struct {
	object  *unstructured.Unstructured
	deleted bool
}

// newStream returns the stream of a resource in the watcher's namespace or, given a name, of a cluster-scoped object.
func newStream(w *Watcher, resource schema.GroupVersionResource, clusterScopedName string) *stream {
	s := &stream{
		resource: resource,
		client:   w.client.Resource(resource).Namespace(w.namespace),
		recorder: w.recorder,
		foreign:  &w.foreign,
		gaps:     newGapTracker(w.recorder, resource.Resource),
		last:     map[types.UID]change{},
	}

	if clusterScopedName != "" {
		s.client = w.client.Resource(resource)
		s.selector = "metadata.name=" + clusterScopedName
	}
	return s
}

func (s *stream) sameAs(other *stream) bool {
	return s.resource.GroupResource() == other.resource.GroupResource() && s.selector == other.selector
}

// start records the objects that exist, or marks them as foreign, and returns the version to watch from.
func (s *stream) start(ctx context.Context, existingAreForeign bool) (version string, err error) {
	list, err := s.list(ctx)
	if err != nil {
		s.gaps.down()
		return "", err
	}

	for _, existing := range s.missed(list) {
		if existingAreForeign {
			s.foreign.Store(existing.object.GetUID(), true)
		}
		s.record(existing)
	}
	return list.GetResourceVersion(), nil
}

// follow records changes from a version on, until ctx ends.
func (s *stream) follow(ctx context.Context, version string) {
	for ctx.Err() == nil {
		var events apiwatch.Interface
		err := kube.Until(ctx, func(ctx context.Context) (err error) {
			events, version, err = s.open(ctx, version)
			if err != nil {
				s.gaps.down()
			}
			return err
		})
		if err != nil {
			return
		}

		s.gaps.up()
		version = s.consume(events, version)
		s.gaps.down()
	}
}

// open starts a watch, after listing again if the version is not known. It returns the version that the watch starts
// from, which after a failure is not known.
func (s *stream) open(ctx context.Context, version string) (apiwatch.Interface, string, error) {
	if version == "" {
		var err error
		version, err = s.relist(ctx)
		if err != nil {
			return nil, "", err
		}
	}

	events, err := s.client.Watch(ctx, metav1.ListOptions{FieldSelector: s.selector, ResourceVersion: version})
	if err != nil {
		return nil, "", err
	}
	return events, version, nil
}

// consume records a watch's events until it ends. It returns the version to go on from, or none if that has expired.
func (s *stream) consume(events apiwatch.Interface, version string) string {
	defer events.Stop()

	for event := range events.ResultChan() {
		object, ok := event.Object.(*unstructured.Unstructured)
		if !ok || event.Type == apiwatch.Error {
			return ""
		}

		s.record(change{object: object, deleted: event.Type == apiwatch.Deleted})
		s.gaps.heard()
		version = object.GetResourceVersion()
	}
	return version
}

// relist records the changes that the watch has missed. The gap comes first, so that no history has them without it.
func (s *stream) relist(ctx context.Context) (version string, err error) {
	list, err := s.list(ctx)
	if err != nil {
		return "", err
	}

	missed := s.missed(list)
	if len(missed) > 0 {
		s.gaps.missedChanges()
	}
	for _, c := range missed {
		s.record(c)
	}

	s.gaps.heard()
	return list.GetResourceVersion(), nil
}

func (s *stream) list(ctx context.Context) (*unstructured.UnstructuredList, error) {
	list, err := s.client.List(ctx, metav1.ListOptions{FieldSelector: s.selector})
	if err != nil {
		return nil, fmt.Errorf("recording %s: %w", s.resource.Resource, err)
	}
	return list, nil
}

// sync waits for the watch, so that the steps between what is recorded and what is listed are not lost.
func (s *stream) sync(ctx context.Context) error {
	list, err := s.list(ctx)
	if err != nil {
		return err
	}

	defer s.gaps.flush()
	return kube.Until(ctx, func(context.Context) error {
		if len(s.missed(list)) > 0 {
			return fmt.Errorf("the watch of %s lags behind", s.resource.Resource)
		}
		return nil
	})
}

func (s *stream) record(c change) {
	s.mu.Lock()
	defer s.mu.Unlock()

	s.last[c.object.GetUID()] = c
	if s.isForeign(c.object) {
		return
	}

	body, err := redactedBody(c.object)
	if err != nil {
		body = []byte(`"unreadable"`) // The judge finds this history inconclusive.
	}

	s.recorder.Record(history.Entry{Object: &history.Object{
		APIVersion: c.object.GetAPIVersion(),
		Kind:       c.object.GetKind(),
		Resource:   s.resource.Resource,
		Name:       c.object.GetName(),
		UID:        string(c.object.GetUID()),
		Deleted:    c.deleted,
		Body:       body,
	}})
}

// isForeign reports whether the object is somebody else's, or an event about such an object.
func (s *stream) isForeign(object *unstructured.Unstructured) bool {
	if _, foreign := s.foreign.Load(object.GetUID()); foreign {
		return true
	}

	about, _, _ := unstructured.NestedString(object.Object, "involvedObject", "uid")
	_, foreign := s.foreign.Load(types.UID(about))
	return foreign
}

func redactedBody(object *unstructured.Unstructured) ([]byte, error) {
	body, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return redact.JSON(body)
}

// missed returns the changes that a list shows and the record does not.
func (s *stream) missed(list *unstructured.UnstructuredList) []change {
	s.mu.Lock()
	defer s.mu.Unlock()

	var changes []change
	listed := sets.New[types.UID]()
	for i := range list.Items {
		object := &list.Items[i]
		listed.Insert(object.GetUID())

		last, known := s.last[object.GetUID()]
		modified := known && !last.deleted && isNewer(object.GetResourceVersion(), last.object.GetResourceVersion())
		if !known || modified {
			changes = append(changes, change{object: object})
		}
	}

	for uid, last := range s.last {
		if last.deleted || listed.Has(uid) {
			continue
		}
		// An object that is newer than the list is absent from it without having been deleted.
		if !isNewer(last.object.GetResourceVersion(), list.GetResourceVersion()) {
			changes = append(changes, change{object: last.object, deleted: true})
		}
	}
	return changes
}

// isNewer takes versions that are not numbers, as an aggregated API may give, as equal.
func isNewer(version, than string) bool {
	order, _ := resourceversion.CompareResourceVersion(version, than)
	return order > 0
}

// Package watch records the objects of one namespace into a history, without their secrets. It records a Gap whenever
// one of its watches was down for 250 ms or more, or has missed changes.
package watch

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/sparkgap/sparkgap/verify/history"
)

// alwaysRecorded are the core resources that are recorded whether or not anyone writes to them.
var alwaysRecorded = []string{"pods", "configmaps", "secrets", "services", "persistentvolumeclaims", "events"}

// Watcher records pods, ConfigMaps, Secrets, Services, claims and events from the start. It adds any other resource
// when the history shows a write to it in the namespace.
type Watcher struct {
	client    dynamic.Interface
	mapper    meta.ResettableRESTMapper
	namespace string
	recorder  *history.Recorder

	// alive ends at Stop.
	alive   context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	// foreign has the UIDs of the objects that are left out as its keys.
	foreign sync.Map

	mu      sync.Mutex
	streams []*stream
	// searched counts the history's entries that have been searched for writes.
	searched int
}

// Start returns once no change can be missed. Objects that exist already are somebody else's: they, and the events
// about them, are left out.
func Start(ctx context.Context, config *rest.Config, namespace string, recorder *history.Recorder) (*Watcher, error) {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}

	resources, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}

	w := &Watcher{
		client:    client,
		mapper:    restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(resources)),
		namespace: namespace,
		recorder:  recorder,
	}
	w.alive, w.stop = context.WithCancel(context.WithoutCancel(ctx))

	var group errgroup.Group
	for _, resource := range alwaysRecorded {
		group.Go(func() error { return w.Add(ctx, schema.GroupVersionResource{Version: "v1", Resource: resource}, "") })
	}
	if err := group.Wait(); err != nil {
		w.Stop()
		return nil, err
	}

	w.running.Go(w.followWrites)
	return w, nil
}

// Add records one more resource: its new objects in the namespace or, given a name, that cluster-scoped object.
func (w *Watcher) Add(ctx context.Context, resource schema.GroupVersionResource, clusterScopedName string) error {
	existingAreForeign := clusterScopedName == ""
	return w.add(ctx, newStream(w, resource, clusterScopedName), existingAreForeign)
}

// Sync returns once the history holds every change that the API server had accepted when Sync was called.
func (w *Watcher) Sync(ctx context.Context) error {
	if err := w.addWrittenResources(ctx); err != nil {
		return err
	}

	w.mu.Lock()
	streams := slices.Clone(w.streams)
	w.mu.Unlock()

	var group errgroup.Group
	for _, s := range streams {
		group.Go(func() error { return s.sync(ctx) })
	}
	return group.Wait()
}

// Stop ends the recording.
func (w *Watcher) Stop() {
	w.stop()
	w.running.Wait()
}

// add starts a stream, unless there is one like it. A stream that fails to start keeps trying.
func (w *Watcher) add(ctx context.Context, s *stream, existingAreForeign bool) error {
	w.mu.Lock()
	known := slices.ContainsFunc(w.streams, s.sameAs)
	if !known {
		w.streams = append(w.streams, s)
	}
	w.mu.Unlock()

	if known {
		return nil
	}

	version, err := s.start(ctx, existingAreForeign)
	w.running.Go(func() { s.follow(w.alive, version) })
	return err
}

// followWrites adds resources as actors write to them, until Stop.
func (w *Watcher) followWrites() {
	for w.alive.Err() == nil {
		_, changed := w.recorder.Snapshot()
		_ = w.addWrittenResources(w.alive) // Sync tries again, and reports.

		select {
		case <-changed:
		case <-w.alive.Done():
		}
	}
}

// addWrittenResources adds the resource of each write in the part of the history that has not been searched yet.
func (w *Watcher) addWrittenResources(ctx context.Context) error {
	h, _ := w.recorder.Snapshot()
	w.mu.Lock()
	from := min(w.searched, len(h.Entries))
	w.mu.Unlock()

	for _, e := range h.Entries[from:] {
		if e.Request == nil || !w.needsStream(*e.Request) {
			continue
		}

		written := schema.GroupVersionResource{Group: e.Request.Group, Resource: e.Request.Resource}
		resource, err := w.mapper.ResourceFor(written)
		if err != nil {
			w.mapper.Reset()
			return err
		}

		if err := w.add(ctx, newStream(w, resource, ""), false); err != nil {
			return err
		}
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	w.searched = max(w.searched, len(h.Entries))
	return nil
}

// needsStream reports whether the request stored an object in the namespace, of a resource that may not be recorded.
func (w *Watcher) needsStream(r history.Request) bool {
	inNamespace := r.Namespace == w.namespace && r.Resource != "namespaces"
	storesNothing := r.Group == "authorization.k8s.io" || r.Resource == "bindings"
	if !r.Applied() || !inNamespace || storesNothing || r.Noise() {
		return false
	}

	return r.Group != "" || !slices.Contains(alwaysRecorded, r.Resource)
}

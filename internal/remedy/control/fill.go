package control

import (
	"context"
	"math"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

const (
	// pageSize bounds how many whole objects are in memory at once where the server cannot stream a list.
	pageSize    = 250
	pageTimeout = time.Minute
)

// Filler is a Mirror of any type.
type Filler interface {
	// Check returns an error that names the cure if the source cannot be listed.
	Check(context.Context) error
	// Load fills the mirror once.
	Load(context.Context) error
	// Follow keeps the mirror filled until the context ends. It retries for ever, and reports each failed request.
	Follow(ctx context.Context, failed func())
	// Synced is closed once the mirror has been filled.
	Synced() <-chan struct{}
}

// Check implements Filler. It asks for a name that no object can have, so that the server has nothing to send.
func (m *Mirror[O, T]) Check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()

	nothing := metav1.ListOptions{FieldSelector: "metadata.name=-", Limit: 1, ResourceVersion: "0"}
	for _, namespace := range m.Source.scope {
		if _, err := m.Source.list(ctx, namespace, nothing); err != nil {
			return m.Source.explain(err)
		}
	}
	return nil
}

// Load implements Filler.
func (m *Mirror[O, T]) Load(ctx context.Context) error {
	for _, namespace := range m.Source.scope {
		if err := m.load(ctx, namespace); err != nil {
			return err
		}
	}
	return nil
}

func (m *Mirror[O, T]) load(ctx context.Context, namespace string) error {
	list, err := m.list(ctx, namespace)
	if err != nil {
		return m.Source.explain(err)
	}

	items := make([]any, len(list.Items))
	for i, item := range list.Items {
		items[i] = item
	}
	return store[O, T]{m, namespace}.Replace(items, "")
}

// Follow implements Filler.
func (m *Mirror[O, T]) Follow(ctx context.Context, failed func()) {
	var reflectors sync.WaitGroup
	for _, namespace := range m.Source.scope {
		reflectors.Go(func() { m.follow(ctx, namespace, failed) })
	}
	reflectors.Wait()
}

func (m *Mirror[O, T]) follow(ctx context.Context, namespace string, failed func()) {
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			list, err := m.list(ctx, namespace)
			if err != nil {
				failed()
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector = m.Source.selector
			watcher, err := m.Source.watch(ctx, namespace, options)

			// A server without watch-list refuses the first kind of watch, and that is no failure.
			if err != nil && options.SendInitialEvents == nil {
				failed()
			}
			return watcher, err
		},
	}

	backoff := &wait.Backoff{
		Duration: 200 * time.Millisecond,
		Factor:   2,
		Jitter:   1,
		Steps:    math.MaxInt32,
		Cap:      5 * time.Second,
	}
	options := cache.ReflectorOptions{Name: m.Source.resource, Backoff: backoff}

	cache.NewReflectorWithOptions(source, m.Source.example, store[O, T]{m, namespace}, options).RunWithContext(ctx)
}

// list shrinks each page before it asks for the next, which client-go's pager cannot do. It names no resource version,
// since the server ignores the limit when it is allowed to answer from its cache.
func (m *Mirror[O, T]) list(ctx context.Context, namespace string) (*internalversion.List, error) {
	all := &internalversion.List{}
	keep := func(object runtime.Object) error {
		if item := m.shrink(object, listed); item.entry != nil {
			all.Items = append(all.Items, item)
		}
		return nil
	}

	options := metav1.ListOptions{LabelSelector: m.Source.selector, Limit: pageSize}
	for {
		pageCtx, cancel := context.WithTimeout(ctx, pageTimeout)
		page, err := m.Source.list(pageCtx, namespace, options)
		cancel()
		if err != nil {
			return nil, err
		}

		if err := meta.EachListItem(page, keep); err != nil {
			return nil, err
		}

		info, err := meta.ListAccessor(page)
		if err != nil {
			return nil, err
		}

		all.ResourceVersion = info.GetResourceVersion()
		options.Continue = info.GetContinue()
		if options.Continue == "" {
			return all, nil
		}
	}
}

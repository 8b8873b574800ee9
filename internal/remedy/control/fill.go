package control

import (
	"context"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// pageSize bounds how many whole objects are in memory at once where the server cannot stream a list.
const pageSize = 250

// Filler is a Mirror of any type.
type Filler interface {
	// Check returns an error that names the cure if the source cannot be listed.
	Check(context.Context) error
	// Load fills the mirror once.
	Load(context.Context) error
	// Follow keeps the mirror filled until the context ends. It retries for ever, and reports each failed request.
	Follow(ctx context.Context, failed func())
	Synced() <-chan struct{}
}

// Check implements Filler. It asks for a name that no object can have, so that the server has nothing to send.
func (m *Mirror[O, T]) Check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	_, err := m.Source.list(ctx, metav1.ListOptions{FieldSelector: "metadata.name=-", Limit: 1, ResourceVersion: "0"})
	return m.Source.explain(err)
}

// Load implements Filler.
func (m *Mirror[O, T]) Load(ctx context.Context) error {
	list, err := m.list(ctx)
	if err != nil {
		return m.Source.explain(err)
	}
	items := make([]any, len(list.Items))
	for i, item := range list.Items {
		items[i] = item
	}
	return store[O, T]{m}.Replace(items, "")
}

// Follow implements Filler.
func (m *Mirror[O, T]) Follow(ctx context.Context, failed func()) {
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			list, err := m.list(ctx)
			if err != nil {
				failed()
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector = m.Source.selector
			w, err := m.Source.watch(ctx, options)
			// A server without watch-list refuses the first kind of watch, and that is no failure.
			if err != nil && options.SendInitialEvents == nil {
				failed()
			}
			return w, err
		},
	}
	cache.NewReflectorWithOptions(source, m.Source.example, store[O, T]{m}, cache.ReflectorOptions{
		Name:    m.Source.what,
		Backoff: &wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 1, Steps: math.MaxInt32, Cap: 5 * time.Second},
	}).RunWithContext(ctx)
}

// list shrinks each page before it asks for the next. It names no resource version, since the server ignores the
// limit when it is allowed to answer from its cache.
func (m *Mirror[O, T]) list(ctx context.Context) (*internalversion.List, error) {
	all := &internalversion.List{}
	options := metav1.ListOptions{LabelSelector: m.Source.selector, Limit: pageSize}
	for {
		pageCtx, cancel := context.WithTimeout(ctx, time.Minute)
		page, err := m.Source.list(pageCtx, options)
		cancel()
		if err != nil {
			return nil, err
		}
		err = meta.EachListItem(page, func(object runtime.Object) error {
			if s := m.shrink(object, false); s.entry != nil {
				all.Items = append(all.Items, s)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		info, err := meta.ListAccessor(page)
		if err != nil {
			return nil, err
		}
		all.ResourceVersion = info.GetResourceVersion()
		if options.Continue = info.GetContinue(); options.Continue == "" {
			return all, nil
		}
	}
}

// store is a Mirror as the reflector sees it.
type store[O Object, T any] struct{ m *Mirror[O, T] }

func (s store[O, T]) Add(object any) error { return s.Update(object) }
func (s store[O, T]) Resync() error        { return nil }

func (s store[O, T]) Update(object any) error {
	item := s.m.shrink(object, true)
	s.m.put(item.key, item.entry)
	return nil
}

func (s store[O, T]) Delete(object any) error {
	s.m.put(s.m.shrink(object, true).key, nil)
	return nil
}

func (s store[O, T]) Replace(objects []any, _ string) error {
	synced := s.m.Synced()
	kept := make(map[Key]bool, len(objects))
	for _, object := range objects {
		item := s.m.shrink(object, false)
		kept[item.key] = true
		s.m.put(item.key, item.entry)
	}
	for _, key := range s.m.Keys() {
		if !kept[key] {
			s.m.put(key, nil)
		}
	}
	if !closed(synced) {
		close(s.m.synced)
	}
	return nil
}

// Transformer has the reflector shrink objects while it collects a streamed list.
func (s store[O, T]) Transformer() cache.TransformFunc {
	return func(object any) (any, error) { return s.m.shrink(object, false), nil }
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

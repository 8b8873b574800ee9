package control

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"
)

// store is one namespace of a Mirror's scope, as client-go's reflector sees it.
type store[O Object, T any] struct {
	mirror    *Mirror[O, T]
	namespace string
}

func (s store[O, T]) Add(object any) error { return s.Update(object) }

func (s store[O, T]) Resync() error { return nil }

func (s store[O, T]) Update(object any) error {
	item := s.mirror.shrink(object, watched)
	s.mirror.put(item.key, item.entry)
	return nil
}

func (s store[O, T]) Delete(object any) error {
	item := s.mirror.shrink(object, watched)
	s.mirror.put(item.key, nil)
	return nil
}

func (s store[O, T]) Replace(objects []any, _ string) error {
	s.mirror.initialize()

	present := make(map[Key]bool, len(objects))
	for _, object := range objects {
		item := s.mirror.shrink(object, listed)
		present[item.key] = true
		s.mirror.put(item.key, item.entry)
	}

	for _, key := range s.mirror.Keys() {
		inScope := s.namespace == metav1.NamespaceAll || s.namespace == key.Namespace
		if inScope && !present[key] {
			s.mirror.put(key, nil)
		}
	}

	s.mirror.markFilled(s.namespace)
	return nil
}

// Transformer has the reflector shrink objects while it collects a streamed list.
func (s store[O, T]) Transformer() cache.TransformFunc {
	return func(object any) (any, error) { return s.mirror.shrink(object, listed), nil }
}

// shrunk stands in for an object from the moment it is decoded. Its entry is nil if nothing is kept.
type shrunk[T any] struct {
	key   Key
	entry *Entry[T]
}

func (s *shrunk[T]) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

func (s *shrunk[T]) DeepCopyObject() runtime.Object { return &shrunk[T]{s.key, s.entry} }

func (s *shrunk[T]) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: s.key.Namespace, Name: s.key.Name}
}

// shrink takes an O, or one that has been shrunk already.
func (m *Mirror[O, T]) shrink(item any, how arrival) *shrunk[T] {
	if already, ok := item.(*shrunk[T]); ok {
		return already
	}

	object := item.(O)
	key := Key{Namespace: object.GetNamespace(), Name: object.GetName()}

	value, keep := m.Shrink(object)
	if !keep {
		return &shrunk[T]{key: key}
	}

	born := m.Source.clock.born(object.GetCreationTimestamp().Time, time.Now(), how)
	return &shrunk[T]{key: key, entry: &Entry[T]{Key: key, UID: object.GetUID(), Born: born, Value: value}}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

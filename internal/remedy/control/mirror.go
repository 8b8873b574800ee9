package control

import (
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Entry is what a Mirror keeps of one object. It is never changed once stored.
type Entry[T any] struct {
	Key Key
	UID types.UID
	// Born is a time on the local clock that is not before the object's creation, and is within milliseconds of it if
	// the object was seen being created.
	Born  time.Time
	Value T
}

// Mirror keeps a T for each object of a Source, and never the object itself. It may be stale: use it to find
// candidates, and live reads to act on them. Set its fields before it is started.
type Mirror[O Object, T any] struct {
	Source Source[O]
	// Shrink returns what to keep of an object, or false to keep nothing.
	Shrink func(O) (T, bool)
	// Carry, if set, returns what to keep when an object changes, given what was kept of it before.
	Carry func(before, now T) T
	// Links, if set, names the things in its namespace by which Linked finds an entry.
	Links func(T) []string
	// Changed is called after an entry was added, replaced or removed, with the entry.
	Changed func(*Entry[T])

	mu      sync.RWMutex
	entries map[Key]*Entry[T]
	links   map[Key][]*Entry[T]
	synced  chan struct{}
	setUp   sync.Once
}

// Get returns nil if there is no such entry.
func (m *Mirror[O, T]) Get(key Key) *Entry[T] {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.entries[key]
}

// Linked returns the entries in link's namespace whose Links include link's name.
func (m *Mirror[O, T]) Linked(link Key) []*Entry[T] {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.Clone(m.links[link])
}

// Keys returns every key, oldest object first.
func (m *Mirror[O, T]) Keys() []Key {
	m.mu.RLock()
	entries := slices.Collect(maps.Values(m.entries))
	m.mu.RUnlock()
	slices.SortFunc(entries, func(a, b *Entry[T]) int { return a.Born.Compare(b.Born) })
	keys := make([]Key, len(entries))
	for i, entry := range entries {
		keys[i] = entry.Key
	}
	return keys
}

// Synced is closed once the mirror has been filled.
func (m *Mirror[O, T]) Synced() <-chan struct{} {
	m.setUp.Do(func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.entries, m.links, m.synced = map[Key]*Entry[T]{}, map[Key][]*Entry[T]{}, make(chan struct{})
	})
	return m.synced
}

// put stores next, or removes the entry if next is nil. Only the goroutine that fills the mirror calls it.
func (m *Mirror[O, T]) put(key Key, next *Entry[T]) {
	m.mu.Lock()
	old := m.entries[key]
	if old != nil {
		delete(m.entries, key)
		for _, link := range m.linksOf(old) {
			if m.links[link] = slices.DeleteFunc(m.links[link], func(e *Entry[T]) bool { return e == old }); len(m.links[link]) == 0 {
				delete(m.links, link)
			}
		}
	}
	if next != nil {
		if old != nil && old.UID == next.UID {
			next.Born = old.Born
			if m.Carry != nil {
				next.Value = m.Carry(old.Value, next.Value)
			}
		}
		m.entries[next.Key] = next
		for _, link := range m.linksOf(next) {
			m.links[link] = append(m.links[link], next)
		}
	}
	m.mu.Unlock()
	for _, entry := range []*Entry[T]{old, next} {
		if entry != nil && m.Changed != nil {
			m.Changed(entry)
		}
	}
}

func (m *Mirror[O, T]) linksOf(entry *Entry[T]) []Key {
	if m.Links == nil {
		return nil
	}
	var keys []Key
	for _, name := range m.Links(entry.Value) {
		keys = append(keys, Key{Namespace: entry.Key.Namespace, Name: name})
	}
	return keys
}

// shrunk stands in for an object from the moment it is decoded. Its entry is nil if nothing is kept.
type shrunk[T any] struct {
	key   Key
	entry *Entry[T]
}

func (s *shrunk[T]) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (s *shrunk[T]) DeepCopyObject() runtime.Object   { return &shrunk[T]{s.key, s.entry} }
func (s *shrunk[T]) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: s.key.Namespace, Name: s.key.Name}
}

func (m *Mirror[O, T]) shrink(item any, watched bool) *shrunk[T] {
	if done, ok := item.(*shrunk[T]); ok {
		return done
	}
	object := item.(O)
	s := &shrunk[T]{key: Key{Namespace: object.GetNamespace(), Name: object.GetName()}}
	if value, keep := m.Shrink(object); keep {
		born := m.Source.clock.born(object.GetCreationTimestamp().Time, time.Now(), watched)
		s.entry = &Entry[T]{Key: s.key, UID: object.GetUID(), Born: born, Value: value}
	}
	return s
}

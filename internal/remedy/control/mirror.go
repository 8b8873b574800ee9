package control

import (
	"maps"
	"slices"
	"sync"
	"time"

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
	filled  map[string]bool // by namespace
	synced  chan struct{}
	once    sync.Once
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

// Entries returns every entry, in no order.
func (m *Mirror[O, T]) Entries() []*Entry[T] {
	m.mu.RLock()
	defer m.mu.RUnlock()

	return slices.Collect(maps.Values(m.entries))
}

// Keys returns every key, oldest object first.
func (m *Mirror[O, T]) Keys() []Key {
	entries := m.Entries()
	slices.SortFunc(entries, func(a, b *Entry[T]) int { return a.Born.Compare(b.Born) })

	keys := make([]Key, len(entries))
	for i, entry := range entries {
		keys[i] = entry.Key
	}
	return keys
}

// Synced implements Filler.
func (m *Mirror[O, T]) Synced() <-chan struct{} {
	m.initialize()
	return m.synced
}

func (m *Mirror[O, T]) initialize() {
	m.once.Do(func() {
		m.mu.Lock()
		defer m.mu.Unlock()

		m.entries = map[Key]*Entry[T]{}
		m.links = map[Key][]*Entry[T]{}
		m.filled = map[string]bool{}
		m.synced = make(chan struct{})
	})
}

// markFilled closes Synced once each namespace of the scope has been listed.
func (m *Mirror[O, T]) markFilled(namespace string) {
	m.mu.Lock()
	defer m.mu.Unlock()

	m.filled[namespace] = true
	if len(m.filled) == len(m.Source.scope) && !isClosed(m.synced) {
		close(m.synced)
	}
}

// put stores next, or removes the entry if next is nil. Only the goroutine that fills the key's namespace calls it.
func (m *Mirror[O, T]) put(key Key, next *Entry[T]) {
	old := m.swap(key, next)

	for _, entry := range []*Entry[T]{old, next} {
		if entry != nil && m.Changed != nil {
			m.Changed(entry)
		}
	}
}

// swap returns the entry that next has replaced, if any.
func (m *Mirror[O, T]) swap(key Key, next *Entry[T]) *Entry[T] {
	m.mu.Lock()
	defer m.mu.Unlock()

	old := m.entries[key]
	if old != nil {
		m.remove(old)
	}
	if next == nil {
		return old
	}

	if old != nil && old.UID == next.UID {
		next.Born = old.Born
		if m.Carry != nil {
			next.Value = m.Carry(old.Value, next.Value)
		}
	}

	m.add(next)
	return old
}

func (m *Mirror[O, T]) add(entry *Entry[T]) {
	m.entries[entry.Key] = entry

	for _, link := range m.linksOf(entry) {
		m.links[link] = append(m.links[link], entry)
	}
}

func (m *Mirror[O, T]) remove(entry *Entry[T]) {
	delete(m.entries, entry.Key)

	for _, link := range m.linksOf(entry) {
		m.links[link] = slices.DeleteFunc(m.links[link], func(linked *Entry[T]) bool { return linked == entry })
		if len(m.links[link]) == 0 {
			delete(m.links, link)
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

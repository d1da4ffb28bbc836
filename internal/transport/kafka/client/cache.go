package client

import (
	"maps"
	"sync"
	"time"
)

const maxCacheEntries = 10_000

// Cache is a bounded map for facts about topics that can be looked up again. When it
// is full, it discards every entry. The zero Cache is empty and safe for concurrent use.
type Cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]Cached[V]
}

// Cached is a value in a Cache, and the time at which it was stored.
type Cached[V any] struct {
	Value V
	At    time.Time
}

// Get returns a key's value and its age. A missing key has the greatest possible age.
func (c *Cache[K, V]) Get(key K) (value V, age time.Duration, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, found := c.entries[key]
	return entry.Value, time.Since(entry.At), found
}

// Put stores a value, and returns the value that it replaces.
func (c *Cache[K, V]) Put(key K, value V) (old V, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, found := c.entries[key]
	if !found && (c.entries == nil || len(c.entries) >= maxCacheEntries) {
		c.entries = map[K]Cached[V]{}
	}
	c.entries[key] = Cached[V]{value, time.Now()}
	return entry.Value, found
}

// Update changes a key's entry atomically. It does nothing if the key has no entry.
func (c *Cache[K, V]) Update(key K, change func(*Cached[V])) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry, found := c.entries[key]; found {
		change(&entry)
		c.entries[key] = entry
	}
}

// DeleteFunc removes the entries whose keys match.
func (c *Cache[K, V]) DeleteFunc(matches func(K) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.entries, func(key K, _ Cached[V]) bool { return matches(key) })
}

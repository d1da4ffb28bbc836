package deadletter

import (
	"maps"
	"sync"
	"time"
)

// cache is a map of at most maxKnown entries that knows their age. It is safe for concurrent use.
type cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]cached[V]
}

type cached[V any] struct {
	value V
	at    time.Time
}

func (c *cache[K, V]) get(key K) (value V, age time.Duration, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, found := c.entries[key]
	return entry.value, time.Since(entry.at), found
}

func (c *cache[K, V]) put(key K, value V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, found := c.entries[key]; !found && (c.entries == nil || len(c.entries) >= maxKnown) {
		c.entries = map[K]cached[V]{}
	}
	c.entries[key] = cached[V]{value, time.Now()}
}

// renew sets an entry's age to zero.
func (c *cache[K, V]) renew(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry, found := c.entries[key]; found {
		c.entries[key] = cached[V]{entry.value, time.Now()}
	}
}

func (c *cache[K, V]) remove(matches func(K) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.entries, func(key K, _ cached[V]) bool { return matches(key) })
}

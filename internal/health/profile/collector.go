package profile

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"contractgateway/internal/base/panics"
)

// Other replaces the name of a producer once too many producers are being profiled.
const Other = "(other)"

const (
	// maxKeys limits the keys of a Collector. Beyond it, new producers are profiled as Other. Beyond twice the limit,
	// the records of new keys are not profiled.
	maxKeys = 2000
	// Once a Collector's profiles have maxHeldPaths paths, it profiles only the topics and families that have fewer than
	// fairPaths. Beyond twice the limit, it profiles none.
	maxHeldPaths, fairPaths = 60_000, maxHeldPaths / 2

	// A key's state is dropped after lifetime, so that rare values count as new again, or after idleTime without
	// records.
	lifetime = time.Hour
	idleTime = 10 * time.Minute
)

// Collector holds one replica's profiles until they are drained. The zero value is ready to use, and it is safe for
// concurrent use.
type Collector struct {
	mu     sync.RWMutex
	states map[Key]*keyState
	// shares holds the share of each family, by its glob, and of each other topic.
	shares map[string]*share
	// heldPaths counts the paths of all key states, and pendingPaths counts the paths of uncommitted batches.
	heldPaths, pendingPaths, skipped atomic.Int64
	failure                          atomic.Pointer[error]
}

// share is what the keys of one topic, or of one family, hold together. The Collector's lock guards keys.
type share struct {
	name  string
	keys  int
	paths atomic.Int64
}

func (c *Collector) hasRoom(s *share) bool {
	held := c.heldPaths.Load()
	return held < maxHeldPaths || held < 2*maxHeldPaths && s.paths.Load() < fairPaths
}

func (c *Collector) lookup(key Key) *keyState {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.states[key]
}

// Commit adds a batch to the profiles. Call it only if the producer had permission to write the batch.
func (c *Collector) Commit(b *Batch, now time.Time) {
	for i := range b.keys {
		c.commitKey(b, i, now)
	}
}

func (c *Collector) commitKey(b *Batch, i int, now time.Time) {
	t := c.lock(b.keys[i].Key, b.keys[i].shareName, now)
	if t == nil {
		for counted := range b.eventsOf(i) {
			c.skipped.Add(counted.records)
		}
		return
	}
	defer t.mu.Unlock()
	c.runRecovered(t, func() {
		if skipped := t.commit(b, i, c.hasRoom(t.share), now); skipped > 0 {
			c.skipped.Add(skipped)
		}
	})
}

// runRecovered calls work, for which the caller holds t's lock, and then counts the paths that t has gained or lost.
// A panic may leave t half changed, so t is then dropped. The records themselves are not affected.
func (c *Collector) runRecovered(t *keyState, work func()) {
	held := t.heldPaths
	if err := panics.Run(work); err != nil {
		c.drop(t)
		c.failure.Store(new(fmt.Errorf("profile topic %s: %w", t.key.Topic, err)))
	}
	if t.heldPaths != held {
		c.heldPaths.Add(t.heldPaths - held)
		t.share.paths.Add(t.heldPaths - held)
	}
}

// TakeFailure returns the latest panic that was recovered since the previous call, or nil.
func (c *Collector) TakeFailure() error {
	if failure := c.failure.Swap(nil); failure != nil {
		return *failure
	}
	return nil
}

// lock returns the state of a key, locked. It returns nil if there is no room for the key.
func (c *Collector) lock(key Key, shareName string, now time.Time) *keyState {
	for {
		t := c.lookup(key)
		if t == nil {
			t = c.open(key, shareName, now)
		}
		if t == nil {
			return nil
		}
		t.mu.Lock()
		if !t.dropped {
			return t
		}
		t.mu.Unlock()
	}
}

func (c *Collector) open(key Key, shareName string, now time.Time) *keyState {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.states[key] == nil && len(c.states) >= maxKeys {
		key.Producer = Other
	}
	if c.states[key] == nil && len(c.states) < 2*maxKeys {
		if c.states == nil {
			c.states, c.shares = map[Key]*keyState{}, map[string]*share{}
		}
		if c.shares[shareName] == nil {
			c.shares[shareName] = &share{name: shareName}
		}
		c.shares[shareName].keys++
		t := &keyState{key: key, share: c.shares[shareName], created: now, changed: now, last: now}
		t.view.Store(noView)
		c.states[key] = t
	}
	return c.states[key]
}

// Drain removes and returns the windows that are due. A window is due if it opened at least age ago, or if its key had
// something new within that time. The oldest few of the other windows are drained too. An age of zero drains all.
func (c *Collector) Drain(now time.Time, age time.Duration) []Window {
	const early = 4
	type waiting struct {
		track *keyState
		since time.Time
	}
	var windows []Window
	take := func(t *keyState) {
		if window := t.take(now); window != nil {
			windows = append(windows, Window{t.key, window})
		}
	}
	var rest []waiting
	for _, t := range c.allStates() {
		c.withLock(t, func() {
			for _, e := range t.events {
				t.refresh(e, now)
			}
			expired := now.Sub(t.created) >= lifetime || now.Sub(t.last) >= idleTime
			switch {
			case len(t.arrivals.Times) == 0:
			case expired || age == 0 || now.Sub(t.opened) >= age || now.Sub(t.changed) < age:
				take(t)
			default:
				rest = append(rest, waiting{t, t.opened})
			}
			if expired {
				c.drop(t)
			}
		})
	}
	slices.SortFunc(rest, func(a, b waiting) int { return a.since.Compare(b.since) })
	for _, w := range rest[:min(len(rest), early)] {
		c.withLock(w.track, func() { take(w.track) })
	}
	return windows
}

func (c *Collector) allStates() []*keyState {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Collect(maps.Values(c.states))
}

func (c *Collector) withLock(t *keyState, work func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c.runRecovered(t, work)
}

func (c *Collector) drop(t *keyState) {
	for _, e := range t.events {
		e.window, e.known = nil, Profile{} // A batch that is not in use may still refer to e.
	}
	t.dropped, t.events, t.finder, t.arrivals, t.heldPaths = true, nil, Finder{}, Spans{}, 0
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.states[t.key] == t {
		delete(c.states, t.key)
		t.share.keys--
		if t.share.keys == 0 {
			delete(c.shares, t.share.name)
		}
	}
}

// Skipped returns the number of records that were not profiled because a memory limit was reached.
func (c *Collector) Skipped() int64 { return c.skipped.Load() }

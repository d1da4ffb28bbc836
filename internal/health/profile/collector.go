package profile

import (
	"fmt"
	"maps"
	"math/bits"
	"reflect"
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
	// maxHeldPaths limits the total paths in a Collector's profiles. Beyond it, records are not profiled.
	maxHeldPaths = 60_000

	// The first examinedFirst records of a key are all examined. After that, about samplesPerSecond records are
	// examined each second, and at least one in every maxSampleInterval.
	examinedFirst     = 10_000
	samplesPerSecond  = 32
	maxSampleInterval = 1024

	// A key's state is dropped after lifetime, so that rare values count as new again, or after idleTime without
	// records.
	lifetime = time.Hour
	idleTime = 10 * time.Minute
	// minFilterAge is the shortest time between two rebuilds of one key's novelty filter.
	minFilterAge = 100 * time.Millisecond
)

// Collector holds one replica's profiles until they are drained. The zero value is ready to use, and it is safe for
// concurrent use.
type Collector struct {
	mu     sync.RWMutex
	states map[Key]*keyState
	// heldPaths counts the paths of all key states, and pendingPaths counts the paths of uncommitted batches.
	heldPaths, pendingPaths, skipped atomic.Int64
	failure                          atomic.Pointer[error]
}

// keyState holds the profile and the sampling state of one key.
type keyState struct {
	key Key
	// Samplers read these three fields without the lock. last is the time of the latest commit, in Unix seconds.
	filter atomic.Pointer[noveltyFilter]
	skip   atomic.Uint64
	last   atomic.Int64

	mu sync.Mutex
	// window profiles the records since the last drain, and is nil if there were none.
	window *Profile
	// known profiles every record that held something new. The novelty filter is built from it.
	known Profile
	// stale is true if known has changed since the filter was built.
	stale                              bool
	created, opened, compiled, changed time.Time
	// records counts all of the key's records. The other two count those in the latest second and the one before it.
	records, thisSecond, lastSecond int64
	heldPaths                       int64
	// dropped is true once the Collector has removed this state.
	dropped bool
}

func (c *Collector) lookup(key Key) *keyState {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.states[key]
}

// sampling returns the novelty filter and the sampling mask of a key. Without a filter, every record is examined.
func (c *Collector) sampling(key Key, now time.Time) (filter *noveltyFilter, skip uint64) {
	t := c.lookup(key)
	if t == nil || now.Unix()-t.last.Load() > 1 {
		return nil, 0
	}
	filter = t.filter.Load()
	if filter == nil {
		return nil, 0
	}
	return filter, t.skip.Load()
}

// Commit adds a batch to the profiles. Call it only if the producer had permission to write the batch.
func (c *Collector) Commit(b *Batch, now time.Time) {
	for i := range b.keys {
		c.commitKey(b, i, now)
	}
}

func (c *Collector) commitKey(b *Batch, i int, now time.Time) {
	l := &b.keys[i]
	t := c.lock(l.Key, now)
	if t == nil {
		c.skipped.Add(l.records)
		return
	}
	defer t.mu.Unlock()
	c.runRecovered(t, func() {
		skipped := l.records
		if c.heldPaths.Load() < maxHeldPaths {
			t.examine(b, i, now)
			skipped = min(skipped, l.skipped)
		}
		if skipped > 0 {
			t.window.Skipped += skipped
			c.skipped.Add(skipped)
		}
		t.countWriters(b, i, now)
		t.count(l, now)
		t.rebuildFilter(now)
		c.updateHeldPaths(t)
	})
}

// runRecovered calls work, for which the caller holds t's lock. A panic may leave t half changed, so t is then dropped.
// The records themselves are not affected.
func (c *Collector) runRecovered(t *keyState, work func()) {
	if err := panics.Run(work); err != nil {
		t.window = nil
		c.drop(t)
		c.failure.Store(new(fmt.Errorf("profile topic %s: %w", t.key.Topic, err)))
	}
}

// TakeFailure returns the latest panic that was recovered since the previous call, or nil.
func (c *Collector) TakeFailure() error {
	if failure := c.failure.Swap(nil); failure != nil {
		return *failure
	}
	return nil
}

// lock returns the state of a key, locked and with a window. It returns nil if there is no room for the key.
func (c *Collector) lock(key Key, now time.Time) *keyState {
	for {
		t := c.lookup(key)
		if t == nil {
			t = c.open(key, now)
		}
		if t == nil {
			return nil
		}
		t.mu.Lock()
		if !t.dropped {
			if t.window == nil {
				t.window, t.opened = &Profile{}, now
			}
			return t
		}
		t.mu.Unlock()
	}
}

func (c *Collector) open(key Key, now time.Time) *keyState {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.states[key] == nil && len(c.states) >= maxKeys {
		key.Producer = Other
	}
	if c.states[key] == nil && len(c.states) < 2*maxKeys {
		if c.states == nil {
			c.states = map[Key]*keyState{}
		}
		c.states[key] = &keyState{key: key, created: now, changed: now}
	}
	return c.states[key]
}

func (c *Collector) updateHeldPaths(t *keyState) {
	held := int64(t.known.paths)
	if t.window != nil {
		held += int64(t.window.paths)
	}
	if held != t.heldPaths {
		c.heldPaths.Add(held - t.heldPaths)
		t.heldPaths = held
	}
}

func (t *keyState) examine(b *Batch, keyIndex int, now time.Time) {
	for _, c := range b.copies {
		if c.keyIndex != keyIndex {
			continue
		}
		e, record := ensure(&b.examiner), arrived(b.text[c.start:c.end], c.timestamp, now)
		e.examine(t.window, record, c.weight)
		if !t.filter.Load().isKnown(record.Value, &e.result) {
			e.examine(&t.known, record, 1)
			t.stale = true
		}
	}
	if overflow := b.keys[keyIndex].overflow; overflow != nil {
		t.window.Merge(&overflow.Profile)
		t.known.Merge(&overflow.Profile)
		t.stale = true
	}
}

// countWriters adds a batch's writer schemas to the window. A new schema makes the window due at once.
func (t *keyState) countWriters(b *Batch, keyIndex int, now time.Time) {
	for _, counted := range b.writers {
		if counted.keyIndex == keyIndex {
			t.window.countWriter(counted.schema, counted.records, now)
			if t.known.countWriter(counted.schema, counted.records, now) {
				t.changed = now
			}
		}
	}
}

// count adds a batch's record counts to the window, and adjusts the sampling rate to the rate of records.
func (t *keyState) count(l *batchKey, now time.Time) {
	t.window.Records += l.records
	t.window.Unversioned += l.unversioned
	t.window.Arrivals.add(now, maxArrivals)
	if passed := now.Unix() - t.last.Load(); passed != 0 {
		t.lastSecond = t.thisSecond
		if passed > 1 {
			t.lastSecond = 0
		}
		t.thisSecond = 0
		t.last.Store(now.Unix())
	}
	t.records += l.records
	t.thisSecond += l.records
	skip := uint64(0)
	if t.records >= examinedFirst {
		skip = min(uint64(1)<<bits.Len64(uint64(max(t.thisSecond, t.lastSecond))/(2*samplesPerSecond)), maxSampleInterval) - 1
	}
	t.skip.Store(skip)
}

// rebuildFilter rebuilds the novelty filter if something new was seen, at most once in minFilterAge.
func (t *keyState) rebuildFilter(now time.Time) {
	if !t.stale || now.Sub(t.compiled).Abs() < minFilterAge {
		return
	}
	t.stale, t.compiled = false, now
	root, unreadable := t.known.Root.strictestField(nil), t.known.Unreadable > 0
	if old := t.filter.Load(); old == nil || old.unreadable != unreadable || !reflect.DeepEqual(old.root, root) {
		t.filter.Store(newNoveltyFilter(root, unreadable))
		t.changed = now
	}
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
		if t.window != nil {
			windows = append(windows, Window{t.key, t.window})
			t.window = nil
			c.updateHeldPaths(t)
		}
	}
	var rest []waiting
	for _, t := range c.allStates() {
		c.withLock(t, func() {
			t.rebuildFilter(now)
			expired := now.Sub(t.created) >= lifetime || now.Sub(time.Unix(t.last.Load(), 0)) >= idleTime
			switch {
			case t.window == nil:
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
	t.dropped, t.known = true, Profile{}
	c.updateHeldPaths(t)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.states[t.key] == t {
		delete(c.states, t.key)
	}
}

// Skipped returns the number of records that were not profiled because a memory limit was reached.
func (c *Collector) Skipped() int64 { return c.skipped.Load() }

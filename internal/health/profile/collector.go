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

// Other stands for the producers beyond a bound.
const Other = "(other)"

const (
	// maxTracks bounds the keys of a Collector. Further producers count as Other,
	// and past twice as many, records go unprofiled.
	maxTracks = 2000
	// maxHeld bounds the paths of all its profiles. Past it, records go unprofiled.
	maxHeld = 60_000

	// A key's first records are all examined. After them about samplesPerSecond
	// are, but at least one in sparsest.
	examinedFirst    = 10_000
	samplesPerSecond = 32
	sparsest         = 1024

	// A key starts afresh after lifetime, so that what is rare counts as new again.
	lifetime = time.Hour
	idleTime = 10 * time.Minute
	// sieveAge is the least time between two sieves of one key.
	sieveAge = 100 * time.Millisecond
)

// Collector keeps one replica's profiles until they are drained. The zero
// Collector is ready, and goroutines may share it.
type Collector struct {
	mu     sync.RWMutex
	tracks map[Key]*track
	// held counts the paths of all tracks, and pending those of batches on their way.
	held, pending, skipped atomic.Int64
	failure                atomic.Pointer[error]
}

// track is what is kept of one key.
type track struct {
	key Key
	// Samplers read these three without the lock. last is in Unix seconds.
	sieve atomic.Pointer[sieve]
	skip  atomic.Uint64
	last  atomic.Int64

	mu sync.Mutex
	// window is nil if nothing has come since the last drain.
	window *Profile
	// known holds each record that was new, and is what the sieve is made from.
	known Profile
	// stale says that the sieve lags behind known.
	stale                           bool
	born, opened, compiled, changed time.Time
	// The records of the track's life, of the second of last, and of the one before.
	records, thisSecond, lastSecond int64
	held                            int64
	// dropped says that the track has left its Collector.
	dropped bool
}

func (c *Collector) lookup(key Key) *track {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.tracks[key]
}

// plan says how to sample a key's records. Without a sieve all are examined.
func (c *Collector) plan(key Key, now time.Time) (s *sieve, skip uint64) {
	t := c.lookup(key)
	if t == nil || now.Unix()-t.last.Load() > 1 {
		return nil, 0
	}
	s = t.sieve.Load()
	if s == nil {
		return nil, 0
	}
	return s, t.skip.Load()
}

// Commit adds a batch that its sender was allowed to write.
func (c *Collector) Commit(b *Batch, now time.Time) {
	for i := range b.lines {
		c.commitLine(b, i, now)
	}
}

func (c *Collector) commitLine(b *Batch, i int, now time.Time) {
	l := &b.lines[i]
	t := c.lock(l.Key, now)
	if t == nil {
		c.skipped.Add(l.records)
		return
	}
	defer t.mu.Unlock()
	c.confine(t, func() {
		skipped := l.records
		if c.held.Load() < maxHeld {
			t.examine(b, i, now)
			skipped = min(skipped, l.skipped)
		}
		if skipped > 0 {
			t.window.Skipped += skipped
			c.skipped.Add(skipped)
		}
		t.count(l, now)
		t.refresh(now)
		c.account(t)
	})
}

// confine does work on a track whose lock is held. A panic may leave the track half
// changed, so it is dropped. The records themselves are not affected.
func (c *Collector) confine(t *track, work func()) {
	if err := panics.Run(work); err != nil {
		t.window = nil
		c.drop(t)
		c.failure.Store(new(fmt.Errorf("profile topic %s: %w", t.key.Topic, err)))
	}
}

// TakeFailure returns the latest panic since its last call, or nil.
func (c *Collector) TakeFailure() error {
	if failure := c.failure.Swap(nil); failure != nil {
		return *failure
	}
	return nil
}

// lock returns a key's track with its lock held and its window open, or nil if there is no room.
func (c *Collector) lock(key Key, now time.Time) *track {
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

func (c *Collector) open(key Key, now time.Time) *track {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tracks[key] == nil && len(c.tracks) >= maxTracks {
		key.Producer = Other
	}
	if c.tracks[key] == nil && len(c.tracks) < 2*maxTracks {
		if c.tracks == nil {
			c.tracks = map[Key]*track{}
		}
		c.tracks[key] = &track{key: key, born: now, changed: now}
	}
	return c.tracks[key]
}

func (c *Collector) account(t *track) {
	held := int64(t.known.paths)
	if t.window != nil {
		held += int64(t.window.paths)
	}
	if held != t.held {
		c.held.Add(held - t.held)
		t.held = held
	}
}

func (t *track) examine(b *Batch, line int, now time.Time) {
	for _, c := range b.copies {
		if c.line != line {
			continue
		}
		e, record := ensure(&b.examiner), arrived(b.text[c.start:c.end], c.timestamp, now)
		e.examine(t.window, record, c.weight)
		if !t.sieve.Load().passes(record.Value, &e.result) {
			e.examine(&t.known, record, 1)
			t.stale = true
		}
	}
	if overflow := b.lines[line].overflow; overflow != nil {
		t.window.Merge(&overflow.Profile)
		t.known.Merge(&overflow.Profile)
		t.stale = true
	}
}

// count also sets the rate of sampling, from the rate of records.
func (t *track) count(l *line, now time.Time) {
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
		skip = min(uint64(1)<<bits.Len64(uint64(max(t.thisSecond, t.lastSecond))/(2*samplesPerSecond)), sparsest) - 1
	}
	t.skip.Store(skip)
}

// refresh makes a new sieve, if something new was seen and the last one is not too recent.
func (t *track) refresh(now time.Time) {
	if !t.stale || now.Sub(t.compiled).Abs() < sieveAge {
		return
	}
	t.stale, t.compiled = false, now
	root, unreadable := t.known.Root.tightest(nil), t.known.Unreadable > 0
	if old := t.sieve.Load(); old == nil || old.unreadable != unreadable || !reflect.DeepEqual(old.root, root) {
		t.sieve.Store(newSieve(root, unreadable))
		t.changed = now
	}
}

// Drain takes the windows that are due: those that opened at least age ago,
// those of keys that had something new within that time, and the oldest few of
// the rest. An age of zero takes all.
func (c *Collector) Drain(now time.Time, age time.Duration) []Window {
	const early = 4
	type waiting struct {
		track *track
		since time.Time
	}
	var windows []Window
	take := func(t *track) {
		if t.window != nil {
			windows = append(windows, Window{t.key, t.window})
			t.window = nil
			c.account(t)
		}
	}
	var rest []waiting
	for _, t := range c.allTracks() {
		c.withLock(t, func() {
			t.refresh(now)
			spent := now.Sub(t.born) >= lifetime || now.Sub(time.Unix(t.last.Load(), 0)) >= idleTime
			switch {
			case t.window == nil:
			case spent || age == 0 || now.Sub(t.opened) >= age || now.Sub(t.changed) < age:
				take(t)
			default:
				rest = append(rest, waiting{t, t.opened})
			}
			if spent {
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

func (c *Collector) allTracks() []*track {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Collect(maps.Values(c.tracks))
}

func (c *Collector) withLock(t *track, work func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c.confine(t, work)
}

func (c *Collector) drop(t *track) {
	t.dropped, t.known = true, Profile{}
	c.account(t)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tracks[t.key] == t {
		delete(c.tracks, t.key)
	}
}

// Skipped counts the records that went unprofiled for want of room.
func (c *Collector) Skipped() int64 { return c.skipped.Load() }

// Package catalog compiles the contracts, the policy and the registry's other rules into one
// immutable snapshot, and swaps that in atomically. Every step that can fail runs before the
// swap, so a bad change leaves the previous rules in force. Package reload feeds the catalog.
//
// Replicas learn of a change at slightly different times, so each waits a little before it applies the change. Correct
// delivery does not depend on that wait: if replicas disagree, the ledger keeps a retried batch's first verdict.
package catalog

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/gate"
)

// Timing says when a change of rules takes effect.
type Timing struct {
	// Delay is how long a change waits before it applies, so that every replica has read it by then.
	Delay time.Duration
}

// DefaultTiming waits longer than a replica normally takes to read a change.
var DefaultTiming = Timing{Delay: 3 * time.Second}

// maxPending limits the changes that wait to apply. At the limit, a new change replaces the last one.
const maxPending = 8

// Catalog holds the current Snapshot.
type Catalog struct {
	timing   Timing
	snapshot atomic.Pointer[Snapshot]

	mu      sync.Mutex
	current *ruleSet
	// pending holds the changes that are scheduled but not in force yet, oldest first. Each applies at its asOf.
	pending []*ruleSet
}

// New returns a Catalog in which source is already in force.
func New(source Source, timing Timing, now time.Time) (*Catalog, error) {
	set, err := compile(source, now, nil)
	if err != nil {
		return nil, err
	}
	c := &Catalog{timing: timing, current: set}
	c.snapshot.Store(newSnapshot(set))
	return c, nil
}

// Snapshot returns the rules in force. It takes no lock.
func (c *Catalog) Snapshot() *Snapshot { return c.snapshot.Load() }

// Update schedules new rules. The first Tick after Timing.Delay puts them in force.
func (c *Catalog) Update(source Source, now time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.scheduleDates(now) // If the old rules do not compile past a date, the new rules may be the fix. Tick reports the error.
	return c.schedule(source, now.Add(c.timing.Delay))
}

// Source returns the source of the newest rules, which may not be in force yet.
func (c *Catalog) Source() Source { return c.lockedNewest().source }

// Check returns an error if the contracts could not replace the current contracts.
func (c *Catalog) Check(contracts []*contract.Contract) error {
	newest := c.lockedNewest()
	source := newest.source
	source.Contracts = contracts
	set, err := compile(source, newest.asOf, newest)
	if err != nil {
		return err
	}
	return cmp.Or(source.newUnreadable(newest.source), set.newDeadLetterConflict(newest))
}

// Preview compiles a source without putting it in force.
func (c *Catalog) Preview(source Source, now time.Time) (*Snapshot, error) {
	set, err := compile(source, now, c.lockedNewest())
	if err != nil {
		return nil, err
	}
	return newSnapshot(set), nil
}

// scheduleDates schedules the changes that the clock brings within Timing.Delay: the end of an
// override, an enforce_from date or a sunset. Each applies at its exact time, so all replicas switch together.
func (c *Catalog) scheduleDates(now time.Time) error {
	for {
		newest := c.newest()
		at := newest.nextChange
		if at.IsZero() || at.After(now.Add(c.timing.Delay)) {
			return nil
		}
		if at.Before(now) { // The process was suspended past the date, so the change waits like any other.
			at = now.Add(c.timing.Delay)
		}
		if err := c.schedule(newest.source, at); err != nil {
			return err
		}
	}
}

func (c *Catalog) schedule(source Source, at time.Time) error {
	set, err := compile(source, at, c.newest())
	if err != nil {
		return err
	}
	c.pending = append(c.pending[:min(len(c.pending), maxPending-1)], set)
	return nil
}

func (c *Catalog) newest() *ruleSet {
	if len(c.pending) > 0 {
		return c.pending[len(c.pending)-1]
	}
	return c.current
}

// lockedNewest is newest for a caller that does not hold c.mu. It returns nil for a nil Catalog.
func (c *Catalog) lockedNewest() *ruleSet {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.newest()
}

// Tick applies the scheduled changes that are due, and reports whether the rules in force changed.
func (c *Catalog) Tick(now time.Time) (applied bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	err = c.scheduleDates(now)
	for len(c.pending) > 0 && !now.Before(c.pending[0].asOf) {
		c.current, c.pending, applied = c.pending[0], c.pending[1:], true
	}
	if applied {
		close(c.snapshot.Swap(newSnapshot(c.current)).replaced)
	}
	return applied, err
}

// Snapshot is the rules at one moment. It never changes, so a caller may cache its lookups
// for as long as Catalog.Snapshot returns the same pointer.
type Snapshot struct {
	current  *ruleSet
	replaced chan struct{}
	// fingerprints computes the fingerprint of each topic that has a contract, once, on first use.
	fingerprints map[string]func() uint64
}

func newSnapshot(set *ruleSet) *Snapshot {
	s := &Snapshot{current: set, replaced: make(chan struct{}), fingerprints: map[string]func() uint64{}}
	for name, rules := range set.withContract {
		s.fingerprints[name] = sync.OnceValue(rules.Fingerprint)
	}
	return s
}

// Replaced returns a channel that is closed when another snapshot replaces this one.
func (s *Snapshot) Replaced() <-chan struct{} { return s.replaced }

// Topic returns the rules for any topic: under its own contracts, its family's, or none. For the
// glob of a family, it returns what Families does.
func (s *Snapshot) Topic(name string) *gate.Rules { return s.current.topic(name) }

// Fingerprint is equal on all replicas that give a topic's records the same verdicts. It is
// 0 unless the topic is enforced.
func (s *Snapshot) Fingerprint(topic string) uint64 {
	cached := s.fingerprints[topic]
	if cached != nil {
		return cached()
	}
	found := s.current.member(topic)
	if found != nil {
		return found.fingerprint()
	}
	return s.Topic(topic).Fingerprint()
}

// HoldsDeadLetters reports whether name is any topic's dead-letter topic.
func (s *Snapshot) HoldsDeadLetters(name string) bool { return s.current.holdsDeadLetters(name) }

// WithContracts returns the rules of each topic that has a contract under its own name, in no order.
func (s *Snapshot) WithContracts() []*gate.Rules {
	return slices.Collect(maps.Values(s.current.withContract))
}

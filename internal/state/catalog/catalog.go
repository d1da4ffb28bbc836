// Package catalog turns contracts, policy and what else the registry holds into
// one immutable snapshot of rules, and swaps it in. Everything that can fail happens
// before the swap, so a bad change leaves the previous rules serving.
//
// Replicas learn of a change at slightly different times, so each waits a little
// before it applies the change. Delivery does not depend on that: the ledger
// keeps a retried batch's verdict when replicas disagree.
package catalog

import (
	"sync"
	"sync/atomic"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/gate"
)

// Timing is how a change is phased in.
type Timing struct {
	// Lead is how long a change waits, so that every replica has heard of it.
	Lead time.Duration
}

// DefaultTiming outlasts a replica's delay in hearing of a change.
var DefaultTiming = Timing{Lead: 3 * time.Second}

// maxComing bounds the changes that wait to apply. A further one replaces the last.
const maxComing = 8

// Catalog holds the current Snapshot.
type Catalog struct {
	timing   Timing
	snapshot atomic.Pointer[Snapshot]

	mu      sync.Mutex
	current *ruleSet
	// coming holds the changes that are announced.
	coming []timedSet
}

type timedSet struct {
	*ruleSet
	// at is when the set applies.
	at time.Time
}

// New starts with source in force.
func New(source Source, timing Timing, now time.Time) (*Catalog, error) {
	set, err := compile(source, now, nil)
	if err != nil {
		return nil, err
	}
	c := &Catalog{timing: timing, current: set}
	c.snapshot.Store(newSnapshot(set))
	return c, nil
}

// Snapshot returns the rules in force, without a lock.
func (c *Catalog) Snapshot() *Snapshot { return c.snapshot.Load() }

// Update announces new rules, which apply at a Tick after the lead.
func (c *Catalog) Update(source Source, now time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.announceDates(now); err != nil {
		return err
	}
	return c.announce(source, now.Add(c.timing.Lead))
}

// Source returns what the newest rules were made from, which may not be in force yet.
func (c *Catalog) Source() Source {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.newest().source
}

// Check says why the contracts could not replace the present ones, if that is so.
func (c *Catalog) Check(contracts []*contract.Contract) error {
	c.mu.Lock()
	newest := c.newest()
	c.mu.Unlock()
	source := newest.source
	source.Contracts = contracts
	set, err := compile(source, newest.asOf, newest)
	if err != nil {
		return err
	}
	return set.newDeadLetterConflict(newest)
}

// Preview returns the rules that a source would give, and puts nothing in force.
func (c *Catalog) Preview(source Source, now time.Time) (*Snapshot, error) {
	c.mu.Lock()
	newest := c.newest()
	c.mu.Unlock()
	set, err := compile(source, now, newest)
	if err != nil {
		return nil, err
	}
	return newSnapshot(set), nil
}

// announceDates announces what the clock changes within the lead. That applies
// at its own time, and so together on all replicas, whenever each notices.
func (c *Catalog) announceDates(now time.Time) error {
	for {
		newest := c.newest()
		at := newest.expires
		if at.IsZero() || at.After(now.Add(c.timing.Lead)) {
			return nil
		}
		if at.Before(now) { // The replica was suspended, and still announces it first.
			at = now.Add(c.timing.Lead)
		}
		if err := c.announce(newest.source, at); err != nil {
			return err
		}
	}
}

func (c *Catalog) announce(source Source, at time.Time) error {
	set, err := compile(source, at, c.newest())
	if err != nil {
		return err
	}
	c.coming = append(c.coming[:min(len(c.coming), maxComing-1)], timedSet{set, at})
	return nil
}

func (c *Catalog) newest() *ruleSet {
	if n := len(c.coming); n > 0 {
		return c.coming[n-1].ruleSet
	}
	return c.current
}

// Tick applies what has come due, and reports whether the rules in force changed.
func (c *Catalog) Tick(now time.Time) (applied bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	err = c.announceDates(now)
	for len(c.coming) > 0 && !now.Before(c.coming[0].at) {
		c.current, c.coming, applied = c.coming[0].ruleSet, c.coming[1:], true
	}
	if applied {
		close(c.snapshot.Swap(newSnapshot(c.current)).replaced)
	}
	return applied, err
}

// Snapshot is the rules at one moment. It never changes, so callers keep what
// they look up for as long as Catalog.Snapshot returns the same pointer.
type Snapshot struct {
	current  *ruleSet
	replaced chan struct{}
	// fingerprints works out each governed topic's when it is first needed.
	fingerprints map[string]func() uint64
}

func newSnapshot(set *ruleSet) *Snapshot {
	s := &Snapshot{current: set, replaced: make(chan struct{}), fingerprints: map[string]func() uint64{}}
	for name, rules := range set.governed {
		s.fingerprints[name] = sync.OnceValue(rules.Fingerprint)
	}
	return s
}

// Replaced is closed once other rules are in force.
func (s *Snapshot) Replaced() <-chan struct{} { return s.replaced }

// Topic returns the rules for any topic, with or without a contract.
func (s *Snapshot) Topic(name string) *gate.Rules { return s.current.topic(name) }

// Fingerprint is the same on all replicas that give a topic's records the same
// fates. It is zero if the topic is not enforced.
func (s *Snapshot) Fingerprint(topic string) uint64 {
	if governed := s.fingerprints[topic]; governed != nil {
		return governed()
	}
	return s.Topic(topic).Fingerprint()
}

// HoldsDeadLetters reports whether name is any topic's dead-letter topic.
func (s *Snapshot) HoldsDeadLetters(name string) bool { return s.current.holdsDeadLetters(name) }

// Governed returns the rules of each topic that has a contract, in no order.
func (s *Snapshot) Governed() []*gate.Rules {
	governed := make([]*gate.Rules, 0, len(s.current.governed))
	for name := range s.current.governed {
		governed = append(governed, s.Topic(name))
	}
	return governed
}

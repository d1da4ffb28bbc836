package profile

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"contractgateway/contract"
)

// A key has at most maxEventStates states, and gets no further event type once it holds maxKeyPaths paths.
const maxEventStates, maxKeyPaths = 2 * contract.MaxEvents, maxHeldPaths / 2

// keyState holds the profiles and the sampling state of one key.
type keyState struct {
	key   Key
	share *share
	// Samplers read view without the lock. It is never nil.
	view atomic.Pointer[keyView]

	mu sync.Mutex
	// events holds the states in the order of their first records, and labels counts those that have a name.
	events []*eventState
	labels int
	finder Finder
	// arrivals holds the arrival times since the last drain, and is empty if nothing has arrived.
	arrivals                       Spans
	created, opened, changed, last time.Time
	meter                          meter
	// heldPaths is what the key has added to the Collector's heldPaths. It includes finderPaths.
	heldPaths, finderPaths int64
	// dropped is true once the Collector has removed this state.
	dropped bool
}

// keyView is what samplers know about a key. It is immutable.
type keyView struct {
	// byName holds the states by the names in their labels. found counts the names that no contract declares.
	byName map[string][]*eventState
	found  int
	// field is the discriminator that the key's Finder has settled on, or nil unless that is a field.
	field *Split
}

// noView is the view of a key that has had no records.
var noView = &keyView{}

func find(states []*eventState, sorted sorting) *eventState {
	for _, e := range states {
		if e.sorting == sorted {
			return e
		}
	}
	return nil
}

// event returns the state for a label. If there is no room for a new event type, its records count as
// having none.
func (t *keyState) event(l label, hasRoom bool) *eventState {
	view := t.view.Load()
	e := find(view.byName[l.name], l.sorting)
	switch {
	case e != nil:
		return e
	case l.name != "" && (!hasRoom || len(t.events) >= maxEventStates || t.heldPaths >= maxKeyPaths || !l.declared && view.found >= maxFoundTypes):
		return t.event(label{sorting: l.untyped()}, hasRoom)
	}
	e = &eventState{label: l}
	next := &keyView{byName: map[string][]*eventState{}, found: view.found, field: view.field}
	maps.Copy(next.byName, view.byName)
	next.byName[l.name] = append(slices.Clip(next.byName[l.name]), e)
	if l.name != "" {
		t.labels++
	}
	if l.name != "" && !l.declared {
		next.found++
	}
	t.events = append(t.events, e)
	t.view.Store(next)
	return e
}

// untyped returns the sorting of the records that lack the discriminator.
func (s sorting) untyped() sorting {
	if !s.declared {
		s.by = contract.EventType{}
	}
	return s
}

// commit adds one key of a batch, and returns the number of records that were not profiled. Unless hasRoom is true, it
// only counts the records.
func (t *keyState) commit(b *Batch, keyIndex int, hasRoom bool, now time.Time) (skipped int64) {
	if len(t.arrivals.Times) == 0 {
		t.opened = now
	}
	t.arrivals.add(now, maxArrivals)
	t.last = now
	for counted := range b.eventsOf(keyIndex) {
		if counted.state == nil || b.keys[keyIndex].state != t {
			counted.state = t.event(counted.label, hasRoom)
		}
		t.openWindow(counted.state)
	}
	for _, c := range b.copies {
		if counted := &b.events[c.event]; hasRoom && counted.keyIndex == keyIndex {
			record := arrived(b.text[c.start:c.end], c.timestamp, now)
			record.weight, record.columns, record.search = c.weight, c.columns, counted.state.searches(t.labels)
			counted.state.examine(ensure(&b.examiner), record)
		}
	}
	t.countWriters(b, keyIndex, now)
	for counted := range b.eventsOf(keyIndex) {
		e, left := counted.state, counted.records
		if hasRoom {
			left = min(left, counted.skipped)
		}
		if hasRoom && counted.overflow != nil {
			e.addOverflow(&counted.overflow.Profile)
		}
		e.window.Skipped += left
		skipped += left
		e.count(t, counted, now)
		t.refresh(e, now)
	}
	b.keys[keyIndex].state = t
	return skipped
}

func (t *keyState) openWindow(e *eventState) {
	if e.window != nil {
		return
	}
	e.window = &Profile{Envelope: e.envelope}
	if e.searches(t.labels) {
		t.finder.prepare(e.window)
	}
}

// countWriters adds a batch's writer schemas to the windows. A new schema makes the key due at once.
func (t *keyState) countWriters(b *Batch, keyIndex int, now time.Time) {
	for _, w := range b.writers {
		if counted := &b.events[w.event]; counted.keyIndex == keyIndex {
			counted.state.window.countWriter(w.schema, w.records, now)
			if counted.state.known.countWriter(w.schema, w.records, now) {
				t.changed = now
			}
		}
	}
}

// refresh brings an event type's novelty filter, and the count of its paths, up to date.
func (t *keyState) refresh(e *eventState, now time.Time) {
	if e.rebuildFilter(now) {
		t.changed = now
	}
	paths := e.paths()
	t.heldPaths, e.heldPaths = t.heldPaths+paths-e.heldPaths, paths
}

// take removes the windows of all event types, and returns them as one profile. It returns nil if nothing has arrived.
func (t *keyState) take(now time.Time) *Profile {
	if len(t.arrivals.Times) == 0 {
		return nil
	}
	var windows []*Profile
	for _, e := range t.events {
		if e.window != nil {
			windows = append(windows, e.take())
			t.refresh(e, now)
		}
	}
	total := &Profile{}
	if len(windows) == 1 && t.labels == 0 {
		total = windows[0]
	} else {
		for _, window := range windows {
			total.merge(window)
		}
	}
	total.Arrivals, t.arrivals = t.arrivals, Spans{}
	total.review()
	if total.declared() == (contract.EventType{}) {
		t.learn(total)
	}
	return total
}

// learn looks for a discriminator in the key's windows so far. Once it is a field, samplers sort records by it.
func (t *keyState) learn(window *Profile) {
	t.finder.Add(window)
	paths := int64(0)
	if seen := t.finder.Seen; seen != nil {
		paths = int64(seen.paths + seen.splitPaths)
	}
	t.heldPaths, t.finderPaths = t.heldPaths+paths-t.finderPaths, paths
	if view := *t.view.Load(); view.field == nil && t.finder.EventType.Field != "" {
		view.field = &Split{By: t.finder.EventType}
		view.field.field()
		t.view.Store(&view)
	}
}

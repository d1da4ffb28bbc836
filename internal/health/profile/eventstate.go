package profile

import (
	"math/bits"
	"reflect"
	"sync/atomic"
	"time"

	"contractgateway/contract"
)

const (
	// The first examinedFirst records of a key are all examined, and so are the first typeExaminedFirst of each event
	// type. After that, about samplesPerSecond of the key's records are examined each second, and at least one in every
	// maxSampleInterval. A rare type is sampled more, so that it gets typeSamplesPerSecond.
	examinedFirst, typeExaminedFirst       = 10_000, 1000
	samplesPerSecond, typeSamplesPerSecond = 32, 4
	maxSampleInterval                      = 1024

	// minFilterAge is the shortest time between two rebuilds of one novelty filter.
	minFilterAge = 100 * time.Millisecond
	// eventStatePaths is the number of paths that take as much memory as an eventState.
	eventStatePaths = 2
)

// sorting says how some records were sorted before they were sampled.
type sorting struct {
	// by is the zero value if nothing says what type the records have.
	by contract.EventType
	// declared says that by is the contract's.
	declared bool
	envelope contract.Envelope
}

// label identifies the records of one key that are sampled together. name is empty for those without an event type.
type label struct {
	sorting
	name string
}

// searches reports whether the records are searched for a field that names their types. labels is the number of names
// that their key has had. The rows of a table are all of one type.
func (l label) searches(labels int) bool {
	return !l.declared && l.envelope != contract.EnvelopeDebezium && (l.name == "" || l.by.Field == "" && labels <= 1)
}

// eventState holds the profile and the sampling state of one event type of a key, or of its records without a type.
// Its key's lock guards it.
type eventState struct {
	label
	// Samplers read these three fields without the lock. last is the time of the latest commit, in Unix seconds.
	filter atomic.Pointer[noveltyFilter]
	skip   atomic.Uint64
	last   atomic.Int64

	// window profiles the records since the last drain, and is nil if there were none.
	window *Profile
	// known profiles every record that held something new. The novelty filter is built from it.
	known Profile
	// stale is true if known has changed since the filter was built.
	stale    bool
	compiled time.Time
	meter    meter
	// heldPaths is what the state has added to its key's heldPaths.
	heldPaths int64
}

// meter counts records in all, in the latest second, and in the second before that.
type meter struct{ records, second, thisSecond, lastSecond int64 }

// add counts records that arrived in a Unix second, and returns the current number of records a second.
func (m *meter) add(records, second int64) (rate int64) {
	if passed := second - m.second; passed != 0 {
		m.lastSecond = m.thisSecond
		if passed > 1 {
			m.lastSecond = 0
		}
		m.second, m.thisSecond = second, 0
	}
	m.records += records
	m.thisSecond += records
	return max(m.thisSecond, m.lastSecond)
}

// sampling returns the novelty filter and the sampling mask. Without a filter, every record is examined.
func (e *eventState) sampling(now int64) (filter *noveltyFilter, skip uint64) {
	filter = e.filter.Load()
	if filter == nil || now-e.last.Load() > 1 {
		return nil, 0
	}
	return filter, e.skip.Load()
}

func (e *eventState) examine(x *examiner, record sample) {
	x.examine(e.window, &record)
	if !e.filter.Load().isKnown(record.value, &x.result) {
		record.weight, record.search, record.columns = 1, false, nil
		x.examine(&e.known, &record)
		e.stale = true
	}
}

func (e *eventState) addOverflow(p *Profile) {
	e.window.Merge(p)
	e.known.Merge(p.WithoutEvents())
	e.stale = true
}

// count adds a batch's record counts to the window, and adjusts the sampling rate to the rate of records.
func (e *eventState) count(t *keyState, counted *batchEvent, now time.Time) {
	e.window.Records += counted.records
	e.window.Unversioned += counted.unversioned
	e.window.Wrapped = e.window.Wrapped || counted.wrapped
	if e.name != "" {
		e.window.Arrivals.add(now, maxArrivals)
	}
	second, skip := now.Unix(), uint64(0)
	if second != e.last.Load() {
		e.last.Store(second)
	}
	interval := min(t.meter.add(counted.records, second)/samplesPerSecond, e.meter.add(counted.records, second)/typeSamplesPerSecond)
	if t.meter.records >= examinedFirst && e.meter.records >= typeExaminedFirst {
		skip = min(uint64(1)<<bits.Len64(uint64(interval/2)), maxSampleInterval) - 1
	}
	if skip != e.skip.Load() {
		e.skip.Store(skip)
	}
}

// rebuildFilter rebuilds the novelty filter if something new was seen, at most once in minFilterAge. It reports whether
// the filter changed.
func (e *eventState) rebuildFilter(now time.Time) bool {
	if !e.stale || now.Sub(e.compiled).Abs() < minFilterAge {
		return false
	}
	e.stale, e.compiled = false, now
	root, unreadable := e.known.Root.strictestField(nil), e.known.Unreadable > 0
	if old := e.filter.Load(); old != nil && old.unreadable == unreadable && reflect.DeepEqual(old.root, root) {
		return false
	}
	e.filter.Store(newNoveltyFilter(root, unreadable))
	return true
}

// take removes the window, and returns it as a profile of its key.
func (e *eventState) take() *Profile {
	window := e.window
	e.window = nil
	window.forget()
	if e.name == "" && !e.declared {
		return window
	}
	whole := *window
	s := &Split{By: e.by, Declared: e.declared, Settled: !e.declared && e.by.Field != ""}
	whole.Splits = append(whole.Splits, s)
	if e.name == "" {
		whole.Searched = window.Root.Counts.Written()
		s.Missed = whole.Searched
	} else {
		s.Types = []SplitType{{e.name, window.Records, window.WithoutEvents()}}
	}
	return &whole
}

// paths returns the number of paths that the state holds now.
func (e *eventState) paths() int64 {
	paths := eventStatePaths + e.known.paths
	if e.window != nil {
		paths += e.window.paths + e.window.splitPaths
	}
	return int64(paths)
}

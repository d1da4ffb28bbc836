package drift

import (
	"maps"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/health/profile"
)

// A baseline settles (finishes learning) after SettleRecords records or after settleAfter, whichever comes first.
const (
	SettleRecords = 10_000
	settleAfter   = 24 * time.Hour
)

const (
	// A window closes at windowRecords examined records, at minSamples once it is an hour old, or when it is a day old.
	windowRecords = 200
	// maxProducers limits the producers of one version. The producer that has been idle longest is evicted.
	maxProducers = 20
)

// versionState holds the baseline of one version of a topic, or of one event type in a version, and the current window
// of each producer.
type versionState struct {
	Began    time.Time `json:"Began"`
	LastSeen time.Time `json:"LastSeen"`
	// Settled is zero while Baseline is still learning. Records counts the records that it has learned from.
	Settled   time.Time            `json:"Settled,omitzero"`
	Records   int64                `json:"Records"`
	Baseline  fieldBaselines       `json:"Usual"`
	Producers map[string]*producer `json:"Producers"`
	// Writers holds the version's writer schemas, in the order in which they appeared.
	Writers []*writerState `json:"Writers,omitempty"`

	// The remaining fields are set only for a whole version.

	// Envelope is the wrapper around the rows that the baselines describe. AnyEnvelope is true if it may differ.
	Envelope    contract.Envelope `json:"Envelope,omitempty"`
	AnyEnvelope bool              `json:"AnyEnvelope,omitempty"`
	// Types holds the state of each event type, and EventType says what tells them apart.
	Types     map[string]*versionState `json:"Types,omitempty"`
	EventType contract.EventType       `json:"EventType,omitzero"`
	// Hidden lists the values of a discriminator that may hold data. Their types are known by their places in it.
	Hidden []string `json:"Hidden,omitempty"`
	// Finder searches for a discriminator while the contract has none. SearchedSince is zero unless the baseline
	// began to learn before the search did.
	Finder        *profile.Finder `json:"Finder,omitempty"`
	SearchedSince time.Time       `json:"SearchedSince,omitzero"`
	// Unsplit is the time since which no records could be told apart. It is zero if the latest could.
	Unsplit time.Time `json:"Unsplit,omitzero"`
}

func newVersionState(now time.Time) *versionState {
	return &versionState{Began: now, LastSeen: now, Baseline: fieldBaselines{}, Producers: map[string]*producer{}}
}

// hasSettled reports whether the baseline of the version, or of one of its event types, has settled.
func (s *versionState) hasSettled() bool {
	return !s.Settled.IsZero() || slices.ContainsFunc(slices.Collect(maps.Values(s.Types)), (*versionState).hasSettled)
}

type producer struct {
	Window   *profile.Profile `json:"Window"`
	Opened   time.Time        `json:"Opened"`
	LastSeen time.Time        `json:"LastSeen"`
	// Closed is true if the next records start a new window. Learned is true once the baseline has learned from a
	// window.
	Closed  bool `json:"Closed"`
	Learned bool `json:"Taught"`
	// Superseded is true if the baseline has changed since the window's last record.
	Superseded bool            `json:"Superseded"`
	History    producerHistory `json:"Trail"`
	// Writer is the fingerprint of the producer's latest writer schema.
	Writer string `json:"Writer,omitempty"`
	// Paths counts the paths of Window.
	Paths int `json:"Paths,omitempty"`
	// Untyped is true if the version has event types, and some of the latest records have none of them.
	Untyped bool `json:"Untyped,omitempty"`
}

// settledBaseline returns nil while the baseline is still learning.
func (s *versionState) settledBaseline() fieldBaselines {
	if s.Settled.IsZero() {
		return nil
	}
	return s.Baseline
}

func (s *versionState) producer(name string) *producer {
	if s.Producers[name] != nil {
		return s.Producers[name]
	}
	if len(s.Producers) >= maxProducers {
		idlest := slices.MinFunc(slices.Sorted(maps.Keys(s.Producers)), func(a, b string) int {
			return s.Producers[a].LastSeen.Compare(s.Producers[b].LastSeen)
		})
		s.evict(idlest)
	}
	s.Producers[name] = &producer{Closed: true}
	return s.Producers[name]
}

func (s *versionState) evict(name string) {
	p := s.Producers[name]
	if s.Settled.IsZero() && !p.Closed {
		s.Baseline.learn(statsOf(p.Window))
	}
	delete(s.Producers, name)
}

// add detects the changes in a producer's latest records, and learns from those records. It retains latest.
func (st stream) add(p *producer, latest *profile.Profile, rules []contract.DriftRule, now time.Time) *detector {
	s, newest := st.versionState, statsOf(latest)
	window := newest
	if p.Closed {
		p.Window, p.Opened = latest, now
	} else {
		p.Window.Merge(latest)
		window = statsOf(p.Window)
	}
	age, size := now.Sub(p.Opened), p.Window.Examined
	p.Closed = size >= windowRecords || size >= minSamples && age >= time.Hour || age >= 24*time.Hour
	s.LastSeen, p.LastSeen, p.Superseded, p.Paths = now, now, false, len(window)

	d := st.detector(p, window, newest, rules)
	d.updatePresence(!s.Settled.IsZero())
	d.advance()
	d.fields()
	d.values(now)
	d.found = s.withWriters(d.found, p.Window, latest)
	if s.Settled.IsZero() {
		s.Records += latest.Records
		if p.Closed {
			s.Baseline.learn(window)
			p.Learned = true
		}
	} else if p.Closed {
		s.refine(d)
	}
	return d
}

// refine fills in a settled baseline's missing statistics from a window, at the paths that show no drift.
func (s *versionState) refine(d *detector) {
	for path := range d.expected {
		_, shifting := d.history.Shifts[path]
		switch {
		case d.window[path] == nil, shifting, slices.ContainsFunc(d.found, func(e evidence) bool { return e.Field == path }):
		case s.Baseline[path] != nil:
			s.Baseline[path].learnValues(d.window[path], false)
		case len(s.Baseline) < maxPaths: // The field was added to the contract after the baseline settled.
			s.Baseline[path] = &fieldBaseline{location: d.window[path].location, Optional: true}
		}
	}
}

func (s *versionState) settle(now time.Time) {
	for _, name := range slices.Sorted(maps.Keys(s.Producers)) {
		// Skip a small window of a known producer, because a few records would make common features look rare.
		if p := s.Producers[name]; !p.Closed && (!p.Learned || p.Window.Examined >= minSamples) {
			s.Baseline.learn(statsOf(p.Window))
		}
	}
	s.Settled = now
	s.restart()
}

// restart closes every window, so that records from before a baseline change are not compared with the new baseline.
func (s *versionState) restart() {
	for _, p := range s.Producers {
		p.Closed, p.Superseded = true, true
	}
}

// hasOtherProducers reports whether a producer that is not in the list has sent records in the last day.
func (s *versionState) hasOtherProducers(producers []string, now time.Time) bool {
	for name, p := range s.Producers {
		if !slices.Contains(producers, name) && now.Sub(p.LastSeen) < 24*time.Hour {
			return true
		}
	}
	return false
}

package drift

import (
	"maps"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/health/profile"
)

// A baseline settles after SettleRecords or settleAfter, whichever comes first.
const (
	SettleRecords = 10_000
	settleAfter   = 24 * time.Hour
)

const (
	// A window closes at windowRecords, or at leastSamples after an hour, or after a day.
	windowRecords = 200
	// maxProducers bounds the windows of one version. The longest silent makes room.
	maxProducers = 20
)

// stream is one version of a topic: its baseline, and its producers' windows.
type stream struct {
	Began    time.Time `json:"Began"`
	LastSeen time.Time `json:"LastSeen"`
	// Settled is zero while Usual is being learnt, from Records so far.
	Settled   time.Time            `json:"Settled,omitzero"`
	Records   int64                `json:"Records"`
	Usual     norms                `json:"Usual"`
	Producers map[string]*producer `json:"Producers"`
}

type producer struct {
	Window   *profile.Profile `json:"Window"`
	Opened   time.Time        `json:"Opened"`
	LastSeen time.Time        `json:"LastSeen"`
	// Closed says that the next records start a new window, and Taught that an earlier one was learnt from.
	Closed bool `json:"Closed"`
	Taught bool `json:"Taught"`
	// Superseded says that the baseline has moved since the window's last record.
	Superseded bool  `json:"Superseded"`
	Trail      trail `json:"Trail"`
}

// baseline is empty until it has settled.
func (s *stream) baseline() norms {
	if s.Settled.IsZero() {
		return nil
	}
	return s.Usual
}

func (s *stream) producer(name string) *producer {
	if s.Producers[name] != nil {
		return s.Producers[name]
	}
	if len(s.Producers) >= maxProducers {
		idlest := slices.MinFunc(slices.Sorted(maps.Keys(s.Producers)), func(a, b string) int {
			return s.Producers[a].LastSeen.Compare(s.Producers[b].LastSeen)
		})
		if p := s.Producers[idlest]; s.Settled.IsZero() && !p.Closed {
			s.Usual.learn(observe(p.Window))
		}
		delete(s.Producers, idlest)
	}
	s.Producers[name] = &producer{Closed: true}
	return s.Producers[name]
}

// add judges a producer's latest records, and learns from them. It keeps latest.
func (s *stream) add(name string, latest *profile.Profile, c *contract.Contract, rules []contract.DriftRule, now time.Time) *trial {
	p, newest := s.producer(name), observe(latest)
	window := newest
	if p.Closed {
		p.Window, p.Opened = latest, now
	} else {
		p.Window.Merge(latest)
		window = observe(p.Window)
	}
	age, size := now.Sub(p.Opened), p.Window.Examined
	p.Closed = size >= windowRecords || size >= leastSamples && age >= time.Hour || age >= 24*time.Hour
	s.LastSeen, p.LastSeen, p.Superseded = now, now, false

	t := newTrial(c, s.baseline(), window, newest)
	t.rules, t.trail = rules, &p.Trail
	t.noteHabits(!s.Settled.IsZero())
	t.advance()
	t.fields()
	t.values(now)
	if s.Settled.IsZero() {
		s.Records += latest.Records
		if p.Closed {
			s.Usual.learn(window)
			p.Taught = true
		}
	} else if p.Closed {
		s.follow(t)
	}
	return t
}

// follow lets a settled baseline fill its gaps from a window, where that shows no drift.
func (s *stream) follow(t *trial) {
	for path := range t.expected {
		_, shifting := t.trail.Shifts[path]
		switch {
		case t.window[path] == nil, shifting, slices.ContainsFunc(t.found, func(e evidence) bool { return e.Field == path }):
		case s.Usual[path] != nil:
			s.Usual[path].learnValues(t.window[path], false)
		case len(s.Usual) < maxNorms: // The contract has gained it.
			s.Usual[path] = &norm{place: t.window[path].place, Optional: true}
		}
	}
}

func (s *stream) settle(now time.Time) {
	for _, name := range slices.Sorted(maps.Keys(s.Producers)) {
		// A few records would make common things look rare.
		if p := s.Producers[name]; !p.Closed && (!p.Taught || p.Window.Examined >= leastSamples) {
			s.Usual.learn(observe(p.Window))
		}
	}
	s.Settled = now
	s.restart()
}

// restart keeps what came before a move of the baseline out of the next windows.
func (s *stream) restart() {
	for _, p := range s.Producers {
		p.Closed, p.Superseded = true, true
	}
}

// shared reports whether a producer other than these has sent records in the last day.
func (s *stream) shared(producers []string, now time.Time) bool {
	for name, p := range s.Producers {
		if !slices.Contains(producers, name) && now.Sub(p.LastSeen) < 24*time.Hour {
			return true
		}
	}
	return false
}

package drift

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"contractgateway/internal/health/incident"
)

// Baseline is one version's, as it was left by a move.
type Baseline struct {
	Topic   string    `json:"topic"`
	Version string    `json:"version,omitempty"`
	At      time.Time `json:"at"`
	Actor   string    `json:"actor"`
	Reason  string    `json:"reason"`
	// Records is how many it was learnt from.
	Records int64 `json:"records"`
	Paths   int   `json:"paths"`
}

func (t *Topic) settle(version, actor, reason string, now time.Time) {
	t.Streams[version].settle(now)
	t.moved(version, actor, reason, now)
}

func (t *Topic) moved(version, actor, reason string, now time.Time) {
	s := cmp.Or(t.Streams[version], &stream{})
	t.Moves = append(t.Moves, Baseline{t.Name, version, now, actor, reason, s.Records, len(s.Usual)})
}

// Versions lists those that have had records.
func (t *Topic) Versions() []string { return slices.Sorted(maps.Keys(t.Streams)) }

// SetBaseline takes a version's traffic as it is now: it settles a baseline that
// is being learnt, and accepts the open events that are measured against it.
func (t *Topic) SetBaseline(version, actor string, now time.Time) {
	for _, c := range t.learnt(version) {
		if c.State == Open || c.State == Ignored {
			t.Accept(c, actor, now)
		}
	}
	if t.Streams[version].Settled.IsZero() {
		t.Streams[version].settle(now)
	}
	t.moved(version, actor, "set", now)
}

// ResetBaseline forgets what was learnt of a version, and ends the events that were measured against it.
func (t *Topic) ResetBaseline(version, actor string, now time.Time) {
	for _, c := range t.learnt(version) {
		if c.State == Open {
			c.settle(Gone, actor, now)
		}
		c.Memory.Live = false
	}
	delete(t.Streams, version)
	t.moved(version, actor, "reset", now)
}

// learnt returns a version's live events that no contract has a part in.
func (t *Topic) learnt(version string) []*Case {
	return slices.DeleteFunc(slices.Clone(t.Cases), func(c *Case) bool {
		return !c.Memory.Live || c.Version != version || c.Source != Traffic || c.Memory.Evidence.Declared
	})
}

// Standing is how one version's latest records compare with its baseline.
type Standing struct {
	Topic   string `json:"topic"`
	Version string `json:"version,omitempty"`
	// Contract says that a contract is the baseline for fields.
	Contract bool `json:"has_contract"`
	// Settled is zero while the baseline is being learnt, from Records so far.
	Settled   time.Time          `json:"settled,omitzero"`
	Records   int64              `json:"records"`
	Producers []ProducerStanding `json:"producers"`
}

// ProducerStanding is what one producer's latest window shows.
type ProducerStanding struct {
	Name        string    `json:"name"`
	LastSeen    time.Time `json:"last_seen"`
	Records     int64     `json:"records"`
	Fingerprint string    `json:"fingerprint"`
	// Changes has those that are accepted or ignored too.
	Changes []Checked `json:"changes"`
}

// Checked is a change, and what has become of it.
type Checked struct {
	Change
	Severity incident.Severity `json:"severity"`
	State    State             `json:"state" enum:"open,accepted,ignored"`
	// Event is zero if a rule drops the change, or no records have come since the rules changed.
	Event int64 `json:"event,omitempty"`
}

// Check compares each producer's latest window with the baseline, under the
// terms as they are now. It spoils the topic for storing.
func (t *Topic) Check(terms incident.Terms) (standings []Standing) {
	for _, version := range t.Versions() {
		s, c := t.Streams[version], contractOf(terms, version)
		standing := Standing{t.Name, version, c != nil, s.Settled, s.Records, []ProducerStanding{}}
		for _, name := range slices.Sorted(maps.Keys(s.Producers)) {
			p := s.Producers[name]
			window := observe(p.Window)
			trial := newTrial(c, s.baseline(), window, window)
			trial.rules, trial.trail = terms.Policy.DriftRules, &p.Trail
			if !p.Superseded {
				trial.fields()
				trial.values(p.LastSeen)
			}
			changes := []Checked{}
			for _, e := range trial.found {
				changes = append(changes, t.checked(terms, version, e))
			}
			standing.Producers = append(standing.Producers, ProducerStanding{name, p.LastSeen, p.Window.Records, p.Window.Fingerprint(), changes})
		}
		standings = append(standings, standing)
	}
	return standings
}

func (t *Topic) checked(terms incident.Terms, version string, e evidence) Checked {
	if c := t.live(version, Traffic, e.Change); c != nil {
		return Checked{e.Change, c.Severity, c.State, c.ID}
	}
	r, state := decide(terms.Policy.DriftRules, e, Traffic), Open
	switch r.action {
	case Accept:
		state = Accepted
	case Ignore:
		state = Ignored
	}
	return Checked{e.Change, r.severity, state, 0}
}

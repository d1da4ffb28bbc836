package drift

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"contractgateway/internal/health/incident"
)

// Baseline is an entry in the history of one version's baseline: who changed it, why, and its size afterwards.
type Baseline struct {
	Topic   string    `json:"topic"`
	Version string    `json:"version,omitempty"`
	At      time.Time `json:"at"`
	Actor   string    `json:"actor"`
	Reason  string    `json:"reason"`
	// Records is the number of records that the baseline was learned from.
	Records int64 `json:"records"`
	Paths   int   `json:"paths"`
}

func (t *Topic) recordBaselineChange(version, actor, reason string, now time.Time) {
	s := cmp.Or(t.States[version], &versionState{})
	t.BaselineChanges = append(t.BaselineChanges, Baseline{t.Name, version, now, actor, reason, s.Records, len(s.Baseline)})
}

// Versions lists the contract versions that have had records, sorted as strings.
func (t *Topic) Versions() []string { return slices.Sorted(maps.Keys(t.States)) }

// SetBaseline makes a version's current traffic its baseline. It accepts the open and ignored events that were measured
// against the baseline, and settles the baseline if it is still learning.
func (t *Topic) SetBaseline(version, actor string, now time.Time) {
	for _, c := range t.baselineEvents(version) {
		if c.State == Open || c.State == Ignored {
			t.Accept(c, actor, now)
		}
	}
	if t.States[version].Settled.IsZero() {
		t.States[version].settle(now)
	}
	t.recordBaselineChange(version, actor, "set", now)
}

// ResetBaseline discards a version's baseline, and closes the events that were measured against it.
func (t *Topic) ResetBaseline(version, actor string, now time.Time) {
	for _, c := range t.baselineEvents(version) {
		if c.State == Open {
			c.close(Gone, actor, now)
		}
		c.Tracking.Live = false
	}
	delete(t.States, version)
	t.recordBaselineChange(version, actor, "reset", now)
}

// baselineEvents returns a version's live events that were measured against the baseline, not against a contract.
func (t *Topic) baselineEvents(version string) []*TrackedEvent {
	return slices.DeleteFunc(slices.Clone(t.Events), func(c *TrackedEvent) bool {
		return !c.Tracking.Live || c.Version != version || c.Source != Traffic || c.Tracking.Evidence.Declared
	})
}

// Standing says how one version's latest records compare with its baseline.
type Standing struct {
	Topic   string `json:"topic"`
	Version string `json:"version,omitempty"`
	// Contract is true if fields are compared with a contract, rather than with the learned baseline.
	Contract bool `json:"has_contract"`
	// Settled is zero while the baseline is still learning. Records counts the records that it has learned from.
	Settled   time.Time          `json:"settled,omitzero"`
	Records   int64              `json:"records"`
	Producers []ProducerStanding `json:"producers"`
}

// ProducerStanding lists the changes in one producer's latest window of records.
type ProducerStanding struct {
	Name        string    `json:"name"`
	LastSeen    time.Time `json:"last_seen"`
	Records     int64     `json:"records"`
	Fingerprint string    `json:"fingerprint"`
	// Changes includes the accepted and the ignored changes.
	Changes []Checked `json:"changes"`
}

// Checked is a change that Check found, with the state of its drift event.
type Checked struct {
	Change
	Severity incident.Severity `json:"severity"`
	State    State             `json:"state" enum:"open,accepted,ignored"`
	// Event is the event's ID. It is zero if a rule ignores the change, or no record has arrived since the rules
	// changed.
	Event int64 `json:"event,omitempty"`
}

// Check compares each producer's latest window with the baseline, under the given rules. Check changes t. Do not save t
// afterwards.
func (t *Topic) Check(rules incident.TopicRules) (standings []Standing) {
	for _, version := range t.Versions() {
		s, c := t.States[version], contractOf(rules, version)
		standing := Standing{t.Name, version, c != nil, s.Settled, s.Records, []ProducerStanding{}}
		for _, name := range slices.Sorted(maps.Keys(s.Producers)) {
			p := s.Producers[name]
			window := statsOf(p.Window)
			d := newDetector(c, s.settledBaseline(), window, window)
			d.rules, d.history = rules.Policy.DriftRules, &p.History
			if !p.Superseded {
				d.fields()
				d.values(p.LastSeen)
			}
			d.found = s.withWriters(d.found, p.Window, p.Window)
			changes := []Checked{}
			for _, e := range d.found {
				changes = append(changes, t.checked(rules, version, e))
			}
			standing.Producers = append(standing.Producers, ProducerStanding{name, p.LastSeen, p.Window.Records, p.Window.Fingerprint(), changes})
		}
		standings = append(standings, standing)
	}
	return standings
}

func (t *Topic) checked(rules incident.TopicRules, version string, e evidence) Checked {
	if c := t.live(version, Traffic, e.Change); c != nil {
		return Checked{e.Change, c.Severity, c.State, c.ID}
	}
	r, state := decide(rules.Policy.DriftRules, e, Traffic), Open
	switch r.action {
	case Accept:
		state = Accepted
	case Ignore:
		state = Ignored
	}
	return Checked{e.Change, r.severity, state, 0}
}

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
	Topic   string `json:"topic"`
	Version string `json:"version,omitempty"`
	// EventType is empty if the entry is about all of the version's records.
	EventType string    `json:"event_type,omitempty"`
	At        time.Time `json:"at"`
	Actor     string    `json:"actor"`
	Reason    string    `json:"reason"`
	// Records is the number of records that the baseline was learned from.
	Records int64 `json:"records"`
	Paths   int   `json:"paths"`
}

// What returns the reason, with the event type that it concerns.
func (b Baseline) What() string {
	if b.EventType == "" {
		return b.Reason
	}
	return b.Reason + ", for " + b.EventType + " events"
}

func (t *Topic) recordBaselineChange(version, eventType, actor, reason string, now time.Time) {
	s := cmp.Or(t.States[version], &versionState{})
	if eventType != "" {
		s = cmp.Or(s.Types[eventType], &versionState{})
	}
	records, paths := s.Records, len(s.Baseline)
	if len(s.Types) > 0 {
		records, paths = 0, 0
	}
	for _, one := range s.Types {
		records, paths = records+one.Records, paths+len(one.Baseline)
	}
	t.BaselineChanges = append(t.BaselineChanges, Baseline{t.Name, version, eventType, now, actor, reason, records, paths})
}

// Versions lists the contract versions that have had records, sorted as strings.
func (t *Topic) Versions() []string { return slices.Sorted(maps.Keys(t.States)) }

// SetBaseline makes a version's current traffic its baseline, or only that of the given event types. It accepts the
// open and ignored events that were measured against the baseline, and settles the baseline if it is still learning.
func (t *Topic) SetBaseline(version, actor string, now time.Time, eventTypes ...string) {
	for _, c := range t.baselineEvents(version, eventTypes) {
		if c.State == Open || c.State == Ignored {
			t.Accept(c, actor, now)
		}
	}
	for _, st := range t.States[version].streams(nil) {
		if st.Settled.IsZero() && (eventTypes == nil || slices.Contains(eventTypes, st.eventType)) {
			st.settle(now)
		}
	}
	t.recordByHand(version, eventTypes, actor, "set", now)
}

// ResetBaseline discards a version's baselines, or only those of the given event types, and closes the events that were
// measured against them.
func (t *Topic) ResetBaseline(version, actor string, now time.Time, eventTypes ...string) {
	for _, c := range t.baselineEvents(version, eventTypes) {
		c.forget(actor, now)
	}
	for _, name := range eventTypes {
		delete(t.States[version].Types, name)
	}
	if eventTypes == nil {
		delete(t.States, version)
	}
	t.recordByHand(version, eventTypes, actor, "reset", now)
}

func (t *Topic) recordByHand(version string, eventTypes []string, actor, reason string, now time.Time) {
	if eventTypes == nil {
		eventTypes = []string{""}
	}
	for _, name := range eventTypes {
		t.recordBaselineChange(version, name, actor, reason, now)
	}
}

// baselineEvents returns a version's live events that were measured against the baseline, not against a contract. If
// event types are given, it leaves out the events that any other records show.
func (t *Topic) baselineEvents(version string, eventTypes []string) []*TrackedEvent {
	return slices.DeleteFunc(slices.Clone(t.Events), func(c *TrackedEvent) bool {
		others := eventTypes != nil && (len(c.EventTypes) == 0 || !Event{EventTypes: eventTypes}.listsAll(c.EventTypes))
		return others || !c.Tracking.Live || c.Version != version || c.Source != Traffic || c.Tracking.Evidence.Declared
	})
}

// Standing says how the latest records of one version, or of one event type in it, compare with its baseline.
type Standing struct {
	Topic   string `json:"topic"`
	Version string `json:"version,omitempty"`
	// EventType is empty if the standing is that of all of the version's records.
	EventType string `json:"event_type,omitempty"`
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
		for _, st := range t.States[version].streams(contractOf(rules, version)) {
			standing := t.standing(rules, version, st)
			changed := slices.ContainsFunc(standing.Producers, func(p ProducerStanding) bool { return len(p.Changes) > 0 })
			if changed || !st.isRemainder() || len(st.Types) == 0 {
				standings = append(standings, standing)
			}
		}
	}
	return standings
}

func (t *Topic) standing(rules incident.TopicRules, version string, st stream) Standing {
	standing := Standing{t.Name, version, st.eventType, st.whole != nil, st.Settled, st.Records, []ProducerStanding{}}
	for _, name := range slices.Sorted(maps.Keys(st.Producers)) {
		p := st.Producers[name]
		window := statsOf(p.Window)
		d := st.detector(p, window, window, rules.Policy.DriftRules)
		if !p.Superseded {
			d.fields()
			d.values(p.LastSeen)
		}
		d.found = st.withWriters(d.found, p.Window, p.Window)
		changes := []Checked{}
		for _, e := range st.reportable(d, p) {
			changes = append(changes, t.checked(rules, version, e))
		}
		standing.Producers = append(standing.Producers, ProducerStanding{name, p.LastSeen, p.Window.Records, p.Window.Fingerprint(), changes})
	}
	return standing
}

func (t *Topic) checked(rules incident.TopicRules, version string, e evidence) Checked {
	if c := t.covering(rules, version, Traffic, e); c != nil {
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

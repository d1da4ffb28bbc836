package drift

import (
	"maps"
	"slices"
	"time"

	"contractgateway/internal/health/incident"
)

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
	switch r := decide(terms.Policy.DriftRules, e, Traffic); r.action {
	case Accept:
		return Checked{e.Change, r.severity, Accepted, 0}
	case Ignore:
		return Checked{e.Change, r.severity, Ignored, 0}
	default:
		return Checked{e.Change, r.severity, Open, 0}
	}
}

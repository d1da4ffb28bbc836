package incident

import (
	"maps"
	"slices"
	"time"

	"contractgateway/internal/health/tally"
)

// checks counts how many of a producer's latest records were validated. It starts afresh after each null_window.
type checks struct {
	Since     time.Time `json:"Since"`
	Checked   int64     `json:"Checked,omitempty"`
	Unchecked int64     `json:"Unchecked,omitempty"`
}

// addChecks sets p.Unchecked. It adds entries up, because one flush has an entry for each of a producer's versions.
func (w *Evaluator) addChecks(rules TopicRules, p *Producer, e tally.Entry) {
	checked := e.Accepted - e.Tombstones - e.Unchecked + e.Bad() - e.Unresolved
	if checked == 0 && e.Unchecked == 0 {
		// Records that were diverted for want of a schema say nothing about their producer, good or bad.
		p.Unchecked = p.Unchecked || e.Unresolved > 0 && p.LastSeen.IsZero()
		return
	}
	latest, known := w.State.Checks[p.Name]
	if !known {
		maps.DeleteFunc(w.State.Checks, func(name string, _ checks) bool {
			return !slices.ContainsFunc(w.Producers, func(other Producer) bool { return other.Name == name })
		})
	}
	if !known || e.LastSeen.Sub(latest.Since) >= rules.Policy.NullWindow {
		latest = checks{Since: e.LastSeen}
	}
	latest.Checked += checked
	latest.Unchecked += e.Unchecked
	if w.State.Checks == nil {
		w.State.Checks = map[string]checks{}
	}
	w.State.Checks[p.Name] = latest
	p.Unchecked = latest.Unchecked > latest.Checked
}

package incident

import "time"

// The warnings before a topic's enforce_from. Each is a kind of its own, so that each is news.
const (
	EnforcedIn14Days Kind = "enforced_in_14d"
	EnforcedIn7Days  Kind = "enforced_in_7d"
	EnforcedIn1Day   Kind = "enforced_in_1d"
)

var countdown = []struct {
	kind  Kind
	ahead time.Duration
}{{EnforcedIn1Day, 24 * time.Hour}, {EnforcedIn7Days, 7 * 24 * time.Hour}, {EnforcedIn14Days, 14 * 24 * time.Hour}}

// judgeDate warns of a date that would block records. It wakes nobody, and
// clears when the topic is ready or the date moves.
func (w *Watch) judgeDate(terms Terms, now time.Time) []Finding {
	date := terms.Policy.EnforceFrom
	if !terms.Policy.Pending {
		return nil
	}
	f := Finding{Severity: Warning, Summary: "enforcement begins at " + date.UTC().Format(time.RFC3339), Action: "gateway rollout status " + w.Topic}
	switch {
	case len(terms.Contracts) == 0 && !w.LastSeen.IsZero():
		f.Summary, f.Action = f.Summary+", and without a contract every record will be blocked", "gateway draft --live "+w.Topic
	case len(w.blocking(terms)) > 0:
		f.Summary += ", and the records that break the contract will be blocked"
	default:
		return nil
	}
	for _, step := range countdown {
		f.Kind, f.Since = step.kind, date.Add(-step.ahead)
		if !now.Before(f.Since) {
			return []Finding{f}
		}
	}
	return nil
}

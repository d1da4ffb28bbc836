package incident

import (
	"cmp"
	"slices"
	"time"

	"contractgateway/freshness"
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/health/tally"
)

// Each topic of a family has an Evaluator of its own. The family has one more, under its glob, which is given the
// entries of all those topics. It reports only what no single topic can: that none has been seen, and a coming sunset.

const (
	// memberIdle is how long after its longest cadence a topic without records is taken to have left its family.
	memberIdle = 35 * 24 * time.Hour
	// crowdedHold is how long a family is warned after a record on a topic for which there was no room.
	crowdedHold = 24 * time.Hour
)

// IsFamily reports whether this is the health of a whole family, whose Topic is its glob.
func (h Health) IsFamily() bool { return policyfile.IsGlob(h.Topic) }

// FamilyOf returns the glob of the family that the topic with these rules belongs to. It is empty for the glob itself.
func (t TopicRules) FamilyOf(topic string) string {
	if t.Family == topic {
		return ""
	}
	return t.Family
}

// AddMember tells a family of one of its topics, whose records may be older than the family's contract.
func (w *Evaluator) AddMember(member Health) {
	w.LastSeen, w.LastLanded = tally.Later(w.LastSeen, member.LastSeen), tally.Later(w.LastLanded, member.LastLanded)
}

// NoteUnwatchedMember tells a family that one of its topics has had records, but is not watched for lack of room.
func (w *Evaluator) NoteUnwatchedMember(at time.Time) { w.State.Crowded = at }

func (w *Evaluator) evaluateFamily(rules TopicRules, now time.Time, outages []freshness.Span) []Finding {
	findings := w.evaluateSunsets(rules, now)
	if now.Sub(w.State.Crowded) < crowdedHold && len(rules.Contracts) > 0 {
		findings = append(findings, Finding{
			Kind: Unwatched, Severity: Warning, Since: w.State.Crowded,
			Summary: "the family has more topics than the gateway can watch, so faults on its newest topics go unreported",
		})
	}
	if !w.LastSeen.IsZero() {
		rules = TopicRules{} // From now on, each topic is held to the cadence by itself.
	}
	return slices.Concat(findings, w.evaluateFlow(rules, now, outages), w.evaluateEventFlow(rules, now, outages))
}

// NoteExistence takes the newest reading of a topic's end offsets, which shows whether the topic has been deleted.
func (w *Evaluator) NoteExistence(end EndOffsets, at time.Time) {
	if end.Missing {
		w.State.Missing = cmp.Or(w.State.Missing, at)
	} else if end.Partitions > 0 {
		w.State.Missing = time.Time{}
	}
}

// reviewMembership sets Deleted. Nobody edits a family's contract when a tenant leaves, so its topic must end by itself.
func (w *Evaluator) reviewMembership(rules TopicRules, now time.Time) {
	if rules.FamilyOf(w.Topic) != "" && (w.isDeleted(rules, now) || w.isAbandoned(rules, now)) {
		w.Deleted = cmp.Or(w.Deleted, now)
	} else {
		w.Deleted = time.Time{}
	}
}

// isDeleted is false while records still come for a missing topic, because their problems are still to be reported.
func (w *Evaluator) isDeleted(rules TopicRules, now time.Time) bool {
	missing := w.State.Missing
	existed := !w.LastLanded.IsZero() && !w.LastSeen.After(missing)
	return !missing.IsZero() && (existed || now.Sub(w.LastSeen) > rules.Policy.NullWindow)
}

func (w *Evaluator) isAbandoned(rules TopicRules, now time.Time) bool {
	last := tally.Later(w.LastSeen, w.Bypassed)
	if last.IsZero() || now.Sub(last) < memberIdle {
		return false
	}
	due := freshness.Deadline(rules.cadence(), last)
	for _, e := range rules.eventsWithCadence() {
		due = tally.Later(due, freshness.Deadline(*e.Freshness, last))
	}
	return now.Sub(due) >= memberIdle
}

func (w *Evaluator) endingOfMember() Ending {
	if w.State.Missing.IsZero() {
		return unchecked("the topic has been without records for over 35 days, so it is no longer watched")
	}
	return unchecked("the topic has been deleted")
}

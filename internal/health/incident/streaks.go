package incident

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/freshness"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/text"
	"contractgateway/internal/health/tally"
	"contractgateway/validate"
)

const (
	// maxStreaks limits a topic's streaks. Further producers share one streak for each kind and version.
	maxStreaks = 20
	// maxListedCauses limits the causes that a violations finding lists.
	maxListedCauses = 16
)

// streak counts one producer's records with one kind of problem, until the producer recovers.
type streak struct {
	Kind     Kind   `json:"Kind"`
	Version  string `json:"Version"`
	Producer string `json:"Producer"`
	// Revision is the fingerprint of the rules for the latest records. Causes covers only that revision.
	Revision uint64        `json:"Revision,omitempty"`
	First    time.Time     `json:"First"`
	Last     time.Time     `json:"Last"`
	Records  int64         `json:"Records"`
	Causes   []tally.Cause `json:"Causes,omitempty"`
	// Rules holds a fingerprint of the rules of each cause's field, as they were in Revision. See fingerprintKey.
	Rules map[string]uint64 `json:"Rules,omitempty"`
	// Events holds the event types of the records in Revision.
	Events []streakEvent `json:"Events,omitempty"`
	// Future counts the stale records whose time was in the future.
	Future int64 `json:"Future,omitempty"`
	// Raised is true once the streak has been reported as a finding.
	Raised bool `json:"Raised"`
	// Forwarded is true if the latest bad records were written to the topic, under observe.
	Forwarded bool `json:"Landed,omitempty"`
	// Rejected is true if the producer got an error for the latest bad records, as it does over HTTP under any policy.
	Rejected bool `json:"Rejected,omitempty"`
}

func (w *Evaluator) addStreaks(rules TopicRules, e tally.Entry) {
	// Leave out records that were blocked only for a null breach, because the breach has its own finding.
	bad := e.Bad() - e.Unresolved
	causes := slices.DeleteFunc(slices.Clone(e.Causes), func(c tally.Cause) bool { return c.Code == validate.CodeNullSLA })
	if len(causes) < len(e.Causes) {
		var others int64
		for _, c := range causes {
			others += c.Records
		}
		bad = min(bad, others)
	}
	w.noteFailing(rules, e, bad, causes)
	w.State.Streaks = extend(w.State.Streaks, maxStreaks, Violations, e, bad, causes)
	w.State.Streaks = extend(w.State.Streaks, maxStreaks, SchemaUnavailable, e, e.Unresolved, nil)
	w.State.Streaks = extend(w.State.Streaks, maxStreaks, Stale, e, e.Stale, nil)
	if e.Untimed < e.Accepted-e.Tombstones-e.Unchecked {
		at := slices.IndexFunc(w.State.Streaks, func(r streak) bool { return r.is(AgeUnknown, e.Key) })
		if at >= 0 && w.State.Streaks[at].noteTimed(e, rules.Policy.NullWindow) {
			w.State.Streaks = slices.Delete(w.State.Streaks, at, at+1)
		}
	} else {
		w.State.Streaks = extend(w.State.Streaks, maxStreaks, AgeUnknown, e, e.Untimed, nil)
	}
}

func (r streak) is(kind Kind, key tally.Key) bool {
	return r.Kind == kind && r.Version == key.Version && r.Producer == key.Producer
}

// extend adds records to their streak, or starts one. Once there are most streaks, new producers are counted as Other.
func extend(streaks []streak, most int, kind Kind, e tally.Entry, records int64, causes []tally.Cause) []streak {
	if records == 0 {
		return streaks
	}
	find := func() int { return slices.IndexFunc(streaks, func(r streak) bool { return r.is(kind, e.Key) }) }
	if find() < 0 && len(streaks) >= most {
		e.Producer = tally.Other
	}
	if find() < 0 {
		streaks = append(streaks, streak{Kind: kind, Version: e.Version, Producer: e.Producer, First: e.LastSeen})
	}
	r := &streaks[find()]
	if r.Revision != e.Revision {
		r.Revision, r.Causes, r.Rules, r.Events = e.Revision, nil, nil, nil
	}
	r.addEvent(e, causes)
	r.Last, r.Records, r.Causes = tally.Later(r.Last, e.LastSeen), r.Records+records, tally.AddCauses(r.Causes, causes)
	r.Forwarded = e.Flagged > 0 && e.Flagged == e.Bad()
	r.Rejected = e.Rejected > 0 && e.Rejected == e.Bad()
	if kind == Stale {
		r.Future += e.Future
	}
	return streaks
}

// recovered reports whether a streak has ended: the producer has written records a null_window after its last bad one,
// or its next batch is overdue. Waiting this long means that a bad record in every hourly batch pages only once.
func (w *Evaluator) recovered(r streak, rules TopicRules, now time.Time) bool {
	quiet := r.Last.Add(rules.Policy.NullWindow)
	if now.Before(quiet) || w.awaitsEvents(r, rules, now) {
		return false
	}
	if slices.ContainsFunc(w.Producers, func(p Producer) bool { return p.Name == r.Producer && p.LastLanded.After(quiet) }) {
		return true
	}
	if r.Kind == AgeUnknown {
		return now.Sub(r.Last) > maxRecordWait || w.LastLanded.After(quiet) && now.After(freshness.Deadline(rules.cadence(), r.Last))
	}
	return now.After(freshness.Deadline(rules.cadence(), r.Last))
}

func (w *Evaluator) evaluateStreaks(rules TopicRules, now time.Time) (findings []Finding) {
	w.State.Streaks = slices.DeleteFunc(w.State.Streaks, func(r streak) bool {
		// Keep a streak that was never reported, so that it is reported once even if its counts arrived late.
		return (r.Kind == Stale || r.Kind == AgeUnknown) && !rules.limitsAge(r.Version, r.eventsAt("")) || r.Raised && w.recovered(r, rules, now)
	})
	w.AgeUnknown = false
	for i := range w.State.Streaks {
		r := &w.State.Streaks[i]
		f := Finding{Kind: r.Kind, Severity: Critical, Version: r.Version, Producer: r.Producer, Since: r.First, Records: r.Records}
		f.Consumers = rules.Consumers(r.Version)
		switch r.Kind {
		case Violations:
			// Bad records that were written to the topic have no dead letters to list.
			rules.describe(&f, *r)
			if rules.Policy.Mode == contract.ModeEnforce && !r.Forwarded {
				f.Action = rules.deadLetterAction(w.Topic, *r)
			}
		case SchemaUnavailable:
			f.Severity, f.Action = Warning, "gateway dlq replay "+w.Topic
			f.Summary = "records" + from(r.Producer) + " became dead letters because the gateway could not look up their schema; they may be good, so replay them"
		case Stale:
			f.Events = r.eventNames(func(e streakEvent) bool { return rules.ageLimit(r.Version, e.Name).MaxAge > 0 })
			clock, problem := rules.describeAge(&f)
			if r.Future == r.Records {
				problem = "far in the future"
			} else if r.Future > 0 {
				problem += ", or far in the future,"
			}
			f.Summary = fmt.Sprintf("records%s%s are stale: %s is %s on arrival", ofEvents(f.Events...), from(r.Producer), clock, problem)
		case AgeUnknown:
			w.AgeUnknown = true
			f.Events = r.eventNames(func(e streakEvent) bool { return e.Last.Sub(e.First) >= rules.Policy.NullWindow })
			if !r.Raised && (r.Last.Sub(r.First) < rules.Policy.NullWindow || len(r.Events) > 0 && len(f.Events) == 0) {
				continue
			}
			if len(f.Events) == 0 {
				f.Events = r.eventsAt("")
			}
			clock, _ := rules.describeAge(&f)
			f.Severity, f.Summary = Warning, fmt.Sprintf("max_age cannot be evaluated: %s is missing in every record%s%s", clock, ofEvents(f.Events...), from(r.Producer))
		}
		r.Raised = true
		findings = append(findings, f)
	}
	w.State.Streaks = slices.DeleteFunc(w.State.Streaks, func(r streak) bool { return !r.Raised && w.recovered(r, rules, now) })
	return findings
}

// deadLetterAction returns the command for a streak's dead letters. For a family, it is the replay that repairs the
// topics, unless the policy is reject: such producers send their records again, so a replay would repeat them.
func (t TopicRules) deadLetterAction(topic string, r streak) string {
	switch {
	case t.Family == "" || t.PolicyOf(r.Version).OnViolation == contract.OnViolationReject:
		return "gateway dlq list " + topic
	case r.Rejected:
		return "gateway dlq replay " + topic + " --include-rejected"
	}
	return "gateway dlq replay " + topic
}

// describeAge sets a finding's field to the one that gives its records' age. It returns the words for that field and for
// an age over the limit, which stay general if the finding's event types differ in them.
func (t TopicRules) describeAge(f *Finding) (clock, tooOld string) {
	age := t.freshness(f.Version)
	if len(f.Events) > 0 {
		age = t.ageLimit(f.Version, f.Events[0])
	}
	f.Field, clock, tooOld = age.TimeField, cmp.Or(age.TimeField, "the Kafka timestamp"), "more than "+text.Duration(age.MaxAge)+" old"
	for _, event := range f.Events {
		other := t.ageLimit(f.Version, event)
		if other.TimeField != age.TimeField {
			f.Field, clock = "", "their time"
		}
		if other.MaxAge != age.MaxAge {
			tooOld = "older than their max_age"
		}
	}
	return clock, tooOld
}

// describe writes the summary of a violations finding, which names the most frequent cause.
func (t TopicRules) describe(f *Finding, r streak) {
	causes := r.Causes
	if r.Forwarded { // A switch to enforce does not affect a producer that has sent no bad record since.
		t.Policy.Mode = contract.ModeObserve
	}
	f.Field, f.Summary = "", "records"+from(f.Producer)+" break the contract and are "+t.describeAction(f.Version)
	if t.Policy.Mode != contract.ModeEnforce {
		// The records are written to the topic as they would be without the gateway. So this is only a warning, and it
		// affects only the consumers of the bad fields.
		var fields []string
		for _, c := range causes {
			if c.Code == validate.CodeUnknownEvent {
				c.Field = "" // Nothing is known about any of these records' fields.
			}
			fields = append(fields, c.Field)
		}
		f.Severity, f.Consumers = Warning, t.Consumers(f.Version, fields...)
	}
	if len(causes) == 0 {
		return
	}
	causes = slices.Clone(causes)
	slices.SortStableFunc(causes, func(a, b tally.Cause) int { return cmp.Compare(b.Records, a.Records) })
	top := causes[0]
	f.Code, f.Field, f.Events, f.Summary = top.Code, top.Field, r.eventsAt(top.Field), f.Summary+": "+Blocker{top.Code, top.Field}.String()
	for _, other := range causes[1:min(len(causes), maxListedCauses)] {
		f.OtherCauses = append(f.OtherCauses, Blocker{other.Code, other.Field})
	}
	_, isRule := fieldpath.RuleName(top.Field)
	switch {
	case isRule, top.Code == validate.CodeUnknownEvent:
	case top.Code == validate.CodeConstraint && top.Expected != "": // Found is only the value's type, which is not the problem.
		f.Summary += " (must be " + top.Expected + ")"
	case top.Expected != "" && top.Found != "":
		f.Summary += fmt.Sprintf(" (expected %s, found %s)", top.Expected, top.Found)
	}
	if len(f.Events) > 0 {
		f.Summary += " in " + eventTypes(f.Events)
	}
	if len(causes) > 1 {
		f.Summary += fmt.Sprintf(", and %d more", len(causes)-1)
	}
}

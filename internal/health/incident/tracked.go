package incident

import (
	"cmp"
	"slices"
	"time"
)

const (
	// maxCleared limits the cleared findings that an incident keeps.
	maxCleared = 20
	// renotifyAfter is how long a finding must stay cleared before its return notifies the owner again. Without it, a
	// warning that keeps an incident open for weeks would hide a problem that comes back.
	renotifyAfter = time.Hour
	// easeAfter is how long the most severe findings must stay cleared before the incident's urgency is lowered.
	easeAfter = 5 * time.Minute
)

// These events appear in an incident's history, but send no notice.
const (
	Found   Event = "found"
	Cleared Event = "cleared"
	Muted   Event = "muted"
	Unmuted Event = "unmuted"
	Grouped Event = "grouped"
)

// Gateway is the actor recorded for steps that no person took.
const Gateway = "gateway"

// Step is one entry in an incident's history.
type Step struct {
	At     time.Time `json:"at"`
	Event  Event     `json:"event"`
	Actor  string    `json:"actor"`
	Detail string    `json:"detail,omitempty"`
}

// Tracked is an incident together with what its owner has been notified of.
type Tracked struct {
	Incident
	Notified Notified `json:"Told"`
}

// Notified records what the notices of an incident have said so far.
type Notified struct {
	// Owner is empty before the first notice.
	Owner string `json:"Owner"`
	Kinds []Kind `json:"Kinds"`
	// Pending lists the findings that need a notice although their kind is already in Kinds.
	Pending []identity `json:"Untold,omitempty"`
	// Severity is the highest severity that any notice has had, and Urgency is the severity of the latest notice.
	Severity Severity `json:"Severity"`
	Urgency  Severity `json:"Urgency"`
	// Due is when the next notice is to be sent, or zero if none is waiting.
	Due time.Time `json:"Due,omitzero"`
	// Cause is the key of the group that this incident is, or belongs to.
	Cause string `json:"Cause,omitempty"`
	// Joined is when a topic first joined this group without a notice having mentioned it yet.
	Joined time.Time `json:"Joined,omitzero"`
	// Problems holds the problems for which a family's group pages.
	Problems []problem `json:"Problems,omitempty"`
}

// Change is what the caller must do after updating an incident: store the steps, and perhaps send a notice.
type Change struct {
	Steps []Step
	// Notify is the event to send a notice for, or empty if no notice is needed.
	Notify Event
}

// Review updates an incident with all of its topic's current findings. A new incident needs only its Topic set. A
// notice is delayed by gather, so that findings which start together share one page. The evaluator may be nil.
func (c *Tracked) Review(findings []Finding, rules TopicRules, evaluator *Evaluator, now time.Time, gather time.Duration) Change {
	var change Change
	step := func(event Event, detail string) {
		change.Steps = append(change.Steps, Step{now, event, Gateway, detail})
	}
	c.Opened = cmp.Or(c.Opened, now)
	for _, f := range c.merge(bound(c.Topic, findings), now, step) {
		f.Ending = endingOf(*f, rules, evaluator)
		step(Cleared, f.Outcome())
	}
	c.forgetCleared()
	// The incident belongs to the owner of the most severe active finding. Among equals, the oldest finding decides.
	var lead *Finding
	for i, f := range c.Findings {
		if f.active() && (lead == nil || !lead.Severity.AtLeast(f.Severity)) {
			lead = &c.Findings[i]
		}
	}
	notified := &c.Notified
	if lead != nil {
		c.Owner, c.Severity = rules.Owner(lead.Version), lead.Severity
	} else {
		c.Severity = worst(notified.Severity, c.Findings)
	}

	notified.Kinds = slices.DeleteFunc(notified.Kinds, func(kind Kind) bool {
		return !slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.Kind == kind && f.recent(now) })
	})
	notified.Pending = slices.DeleteFunc(notified.Pending, func(id identity) bool {
		return !slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.identity() == id })
	})
	// A page omits cleared findings, so only active findings are marked as notified.
	needsNotice := func(f Finding) bool {
		return f.active() && (!slices.Contains(notified.Kinds, f.Kind) || slices.Contains(notified.Pending, f.identity())) && !c.explains(f)
	}
	worse := lead != nil && !notified.Urgency.AtLeast(lead.Severity)
	if notified.Due.IsZero() && (notified.Owner != c.Owner || worse || slices.ContainsFunc(c.Findings, needsNotice)) {
		notified.Due = now.Add(gather)
	}
	switch {
	case notified.Due.IsZero() && lead == nil:
		c.Resolved, change.Notify = now, Resolved
		step(Resolved, c.closing())
	case !notified.Due.IsZero() && !now.Before(notified.Due):
		change.Notify = Opened
		if notified.Owner != "" {
			change.Notify, c.Acknowledged, c.AcknowledgedBy = Updated, time.Time{}, ""
		}
		for _, f := range c.Findings {
			if needsNotice(f) && !slices.Contains(notified.Kinds, f.Kind) {
				notified.Kinds = append(notified.Kinds, f.Kind)
			}
			if f.active() {
				notified.Pending = slices.DeleteFunc(notified.Pending, func(id identity) bool { return id == f.identity() })
			}
		}
		notified.Owner, notified.Urgency, notified.Due = c.Owner, c.Severity, time.Time{}
		notified.Severity = worst(notified.Severity, c.Findings)
		step(change.Notify, string(notified.Urgency)+" notice for "+c.Owner)
	case notified.Due.IsZero() && c.easedTo(lead.Severity, now):
		notified.Urgency, change.Notify = lead.Severity, Eased
		step(Eased, "the worst finding that remains is "+string(lead.Severity))
	}
	return change
}

// worst returns the highest of severity and the severities of the findings.
func worst(severity Severity, findings []Finding) Severity {
	for _, f := range findings {
		if f.Severity.AtLeast(severity) {
			severity = f.Severity
		}
	}
	return severity
}

// easedTo reports whether the last notice was more severe than remaining, and all such findings cleared easeAfter ago.
func (c *Tracked) easedTo(remaining Severity, now time.Time) bool {
	return !remaining.AtLeast(c.Notified.Urgency) && !slices.ContainsFunc(c.Findings, func(f Finding) bool {
		return !remaining.AtLeast(f.Severity) && now.Sub(f.Cleared) < easeAfter
	})
}

// explains reports whether f only explains violations or a pause that the owner knows of. A drift finding can, and
// so can the finding that a family's topics are left without good records.
func (c *Tracked) explains(f Finding) bool {
	return slices.ContainsFunc(c.Findings, func(known Finding) bool {
		var same bool
		switch {
		case f.Kind == Drift && known.Kind == Violations:
			same = known.Version == f.Version && slices.ContainsFunc(known.faults(), func(one fault) bool { return one.Field == f.Field })
		case f.Kind == Drift && known.Kind == Paused:
			same = known.Drift == f.Drift && (f.Drift != 0 || known.Field == f.Field)
		case f.Kind == AllRejected && known.Kind == Violations:
			same = f.Topics > 0 && known.active()
		}
		return same && slices.Contains(c.Notified.Kinds, known.Kind)
	})
}

// merge adds the current findings to the incident, and returns the incident's findings that have just cleared.
func (c *Tracked) merge(findings []Finding, now time.Time, step func(event Event, detail string)) (cleared []*Finding) {
	before := len(c.Findings)
	for _, f := range findings {
		if at := slices.IndexFunc(c.Findings, func(known Finding) bool { return known.active() && known.Same(f) }); at >= 0 {
			c.Findings[at] = f
			continue
		}
		if c.needsNotice(f, now) {
			c.Notified.Pending = append(c.Notified.Pending, f.identity())
		}
		c.Findings = append(c.Findings, f)
		step(Found, f.Summary)
	}
	for i := range before {
		if known := &c.Findings[i]; known.active() && !slices.ContainsFunc(findings, known.Same) {
			known.Cleared, cleared = now, append(cleared, known)
		}
	}
	return cleared
}

// needsNotice reports whether a new finding needs a notice of its own. A bad release on many instances is one problem,
// so more producers with the same bad records need a notice only if the incident has been acknowledged.
// Likewise, an event type that stopped together with other records needs none.
func (c *Tracked) needsNotice(f Finding, now time.Time) bool {
	ofRecords := f.Kind == Violations || f.Kind == Stale || f.Kind == AgeUnknown || f.Kind == SchemaUnavailable
	return !slices.ContainsFunc(c.Findings, func(known Finding) bool {
		sameCause := ofRecords && known.Kind == f.Kind && known.Version == f.Version && known.Field == f.Field
		sameStop := len(f.Events)+len(known.Events) > 0 && known.active() && f.stoppedWith(known)
		return sameStop || known.recent(now) && (known.Same(f) || sameCause && c.Acknowledged.IsZero())
	})
}

func (c *Tracked) forgetCleared() {
	cleared := 0
	for i, f := range slices.Backward(c.Findings) {
		if !f.active() {
			cleared++
			if cleared > maxCleared {
				c.Findings = slices.Delete(c.Findings, i, i+1)
			}
		}
	}
}

// Acknowledge records that someone is working on the incident, until the next update. A second call does nothing.
func (c *Tracked) Acknowledge(actor string, now time.Time) Change {
	if !c.Acknowledged.IsZero() {
		return Change{}
	}
	c.Acknowledged, c.AcknowledgedBy = now, actor
	change := Change{Steps: []Step{{At: now, Event: Acknowledged, Actor: actor}}}
	if c.Notified.Owner != "" && c.PagedWith == 0 {
		change.Notify = Acknowledged
	}
	return change
}

// Mute delays the incident's pages until the given time. Notices are still queued, and the pager holds them until then.
func (c *Tracked) Mute(until time.Time, actor string, now time.Time) Change {
	c.MutedUntil, c.MutedBy = until, actor
	return Change{Steps: []Step{{now, Muted, actor, "until " + until.UTC().Format(time.RFC3339)}}}
}

// Unmute ends a mute early. It does nothing if the incident is not muted.
func (c *Tracked) Unmute(actor string, now time.Time) Change {
	if !c.MutedUntil.After(now) {
		return Change{}
	}
	c.MutedUntil, c.MutedBy = time.Time{}, ""
	return Change{Steps: []Step{{At: now, Event: Unmuted, Actor: actor}}}
}

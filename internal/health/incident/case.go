package incident

import (
	"cmp"
	"slices"
	"time"
)

const (
	// maxCleared bounds the cleared findings that an incident keeps.
	maxCleared = 20
	// newsAgain is how long a finding must have been gone for its return to be news.
	// Else a warning that keeps the incident open for weeks would hide it.
	newsAgain = time.Hour
	// easeAfter is how long the worst findings must have been gone for an incident to ease.
	easeAfter = 5 * time.Minute
)

// The events that only the history holds.
const (
	Found   Event = "found"
	Cleared Event = "cleared"
	Muted   Event = "muted"
	Unmuted Event = "unmuted"
	Grouped Event = "grouped"
)

// Gateway is the actor of what happens by itself.
const Gateway = "gateway"

// Step is one line of an incident's history.
type Step struct {
	At     time.Time `json:"at"`
	Event  Event     `json:"event"`
	Actor  string    `json:"actor"`
	Detail string    `json:"detail,omitempty"`
}

// Case is an incident, and what its owner knows of it.
type Case struct {
	Incident
	Told Told `json:"Told"`
}

// Told is what the notices so far have said.
type Told struct {
	// Owner is empty before the first notice.
	Owner string `json:"Owner"`
	Kinds []Kind `json:"Kinds"`
	// Untold lists the findings that are news although their kind has been told.
	Untold []identity `json:"Untold,omitempty"`
	// Severity is the highest that a notice has had, and Urgency that of the latest notice.
	Severity Severity `json:"Severity"`
	Urgency  Severity `json:"Urgency"`
	// Due is when the news that is being gathered goes out, or zero without any.
	Due time.Time `json:"Due,omitzero"`
	// Cause is the key of the group that this case is, or that it is paged with.
	Cause string `json:"Cause,omitempty"`
	// Joined is since when a group has had a topic that no notice has counted.
	Joined time.Time `json:"Joined,omitzero"`
}

// Change is what an action on a case leaves to do: steps to add to its history,
// and perhaps news to send.
type Change struct {
	Steps []Step
	// News is empty if the owner need not hear.
	News Event
}

// Review brings a case up to date with all the findings that hold now. A new
// case has only its topic. News waits for gather, so that findings which start
// together share one page. The watch may be nil.
func (c *Case) Review(findings []Finding, terms Terms, watch *Watch, now time.Time, gather time.Duration) Change {
	var change Change
	step := func(event Event, detail string) {
		change.Steps = append(change.Steps, Step{now, event, Gateway, detail})
	}
	c.Opened = cmp.Or(c.Opened, now)
	for _, f := range c.merge(bound(c.Topic, findings), now, step) {
		f.Ending = endingOf(*f, terms, watch)
		step(Cleared, f.Outcome())
	}
	c.forgetCleared()
	// The owner of the oldest finding keeps the incident, unless a worse one is another's.
	var lead *Finding
	for i, f := range c.Findings {
		if f.holds() && (lead == nil || !lead.Severity.AtLeast(f.Severity)) {
			lead = &c.Findings[i]
		}
	}
	told := &c.Told
	if lead != nil {
		c.Owner, c.Severity = terms.Owner(lead.Version), lead.Severity
	} else {
		c.Severity = worst(told.Severity, c.Findings)
	}

	told.Kinds = slices.DeleteFunc(told.Kinds, func(kind Kind) bool {
		return !slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.Kind == kind && f.recent(now) })
	})
	told.Untold = slices.DeleteFunc(told.Untold, func(id identity) bool {
		return !slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.identity() == id })
	})
	// A page leaves out what has cleared, so that does not count as told.
	untold := func(f Finding) bool {
		return f.holds() && (!slices.Contains(told.Kinds, f.Kind) || slices.Contains(told.Untold, f.identity())) && !c.explains(f)
	}
	worse := lead != nil && !told.Urgency.AtLeast(lead.Severity)
	if told.Due.IsZero() && (told.Owner != c.Owner || worse || slices.ContainsFunc(c.Findings, untold)) {
		told.Due = now.Add(gather)
	}
	switch {
	case told.Due.IsZero() && lead == nil:
		c.Resolved, change.News = now, Resolved
		step(Resolved, c.closing())
	case !told.Due.IsZero() && !now.Before(told.Due):
		change.News = Opened
		if told.Owner != "" {
			change.News, c.Acknowledged, c.AcknowledgedBy = Updated, time.Time{}, ""
		}
		for _, f := range c.Findings {
			if untold(f) && !slices.Contains(told.Kinds, f.Kind) {
				told.Kinds = append(told.Kinds, f.Kind)
			}
			if f.holds() {
				told.Untold = slices.DeleteFunc(told.Untold, func(id identity) bool { return id == f.identity() })
			}
		}
		told.Owner, told.Urgency, told.Due = c.Owner, c.Severity, time.Time{}
		told.Severity = worst(told.Severity, c.Findings)
		step(change.News, string(told.Urgency)+" notice for "+c.Owner)
	case told.Due.IsZero() && c.easedTo(lead.Severity, now):
		told.Urgency, change.News = lead.Severity, Eased
		step(Eased, "the worst finding that remains is "+string(lead.Severity))
	}
	return change
}

// worst returns the highest of a severity and those of some findings.
func worst(severity Severity, findings []Finding) Severity {
	for _, f := range findings {
		if f.Severity.AtLeast(severity) {
			severity = f.Severity
		}
	}
	return severity
}

// easedTo reports whether the owner was told of worse, and that has been gone for a while.
func (c *Case) easedTo(remaining Severity, now time.Time) bool {
	return !remaining.AtLeast(c.Told.Urgency) && !slices.ContainsFunc(c.Findings, func(f Finding) bool {
		return !remaining.AtLeast(f.Severity) && now.Sub(f.Cleared) < easeAfter
	})
}

// explains reports whether a finding is drift that only gives the cause of what the owner has been told.
func (c *Case) explains(f Finding) bool {
	return f.Kind == Drift && slices.ContainsFunc(c.Findings, func(known Finding) bool {
		same := known.Kind == Violations && known.Version == f.Version && known.Field == f.Field || known.Kind == Paused && known.Drift == f.Drift
		return same && slices.Contains(c.Told.Kinds, known.Kind)
	})
}

// merge takes in the findings that hold now, and returns those of the case that have just cleared.
func (c *Case) merge(findings []Finding, now time.Time, step func(event Event, detail string)) (cleared []*Finding) {
	before := len(c.Findings)
	for _, f := range findings {
		if at := slices.IndexFunc(c.Findings, func(known Finding) bool { return known.holds() && known.Same(f) }); at >= 0 {
			c.Findings[at] = f
			continue
		}
		if c.isNews(f, now) {
			c.Told.Untold = append(c.Told.Untold, f.identity())
		}
		c.Findings = append(c.Findings, f)
		step(Found, f.Summary)
	}
	for i := range before {
		if known := &c.Findings[i]; known.holds() && !slices.ContainsFunc(findings, known.Same) {
			known.Cleared, cleared = now, append(cleared, known)
		}
	}
	return cleared
}

// isNews reports whether a finding that has just begun deserves a notice of its own.
// One release on many instances is one cause, so further producers with the same
// bad records are news only to someone who has acknowledged the earlier ones.
func (c *Case) isNews(f Finding, now time.Time) bool {
	ofRecords := f.Kind == Violations || f.Kind == Stale || f.Kind == AgeUnknown
	return !slices.ContainsFunc(c.Findings, func(known Finding) bool {
		sameCause := ofRecords && known.Kind == f.Kind && known.Version == f.Version && known.Field == f.Field
		return known.recent(now) && (known.Same(f) || sameCause && c.Acknowledged.IsZero())
	})
}

func (c *Case) forgetCleared() {
	excess := -maxCleared
	for _, f := range c.Findings {
		if !f.holds() {
			excess++
		}
	}
	c.Findings = slices.DeleteFunc(c.Findings, func(f Finding) bool {
		if f.holds() {
			return false
		}
		excess--
		return excess >= 0
	})
}

// Acknowledge says that someone is on it, until there is news. A second call changes nothing.
func (c *Case) Acknowledge(actor string, now time.Time) Change {
	if !c.Acknowledged.IsZero() {
		return Change{}
	}
	c.Acknowledged, c.AcknowledgedBy = now, actor
	change := Change{Steps: []Step{{At: now, Event: Acknowledged, Actor: actor}}}
	if c.Told.Owner != "" && c.PagedWith == 0 {
		change.News = Acknowledged
	}
	return change
}

// Mute holds back the incident's pages until a time. Its notices are still
// queued: the pager keeps them until then.
func (c *Case) Mute(until time.Time, actor string, now time.Time) Change {
	c.MutedUntil, c.MutedBy = until, actor
	return Change{Steps: []Step{{now, Muted, actor, "until " + until.UTC().Format(time.RFC3339)}}}
}

// Unmute ends a mute early. Without one it changes nothing.
func (c *Case) Unmute(actor string, now time.Time) Change {
	if !c.MutedUntil.After(now) {
		return Change{}
	}
	c.MutedUntil, c.MutedBy = time.Time{}, ""
	return Change{Steps: []Step{{At: now, Event: Unmuted, Actor: actor}}}
}

package incident

import (
	"cmp"
	"slices"
	"time"
)

const (
	// maxCleared bounds the cleared findings that an incident keeps.
	maxCleared = 20
	// newsAgain is how long a kind must have been gone for its return to be news.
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
	Told Told
}

// Told is what the notices so far have said.
type Told struct {
	// Owner is empty before the first notice.
	Owner    string
	Kinds    []Kind
	Severity Severity
	// Urgency is the severity of the worst finding that held at the last notice.
	Urgency Severity
	// Due is when the news that is being gathered goes out, or zero without any.
	Due time.Time `json:",omitzero"`
}

// Change is what an action on a case leaves to do: steps to add to its history,
// and perhaps news to send.
type Change struct {
	Steps []Step
	// News is empty if the owner need not hear.
	News Event
}

// Same reports whether two findings are about one thing. A producer's violations
// are one whichever field has most, and so is a breach whoever sends most nulls.
func (f Finding) Same(other Finding) bool {
	return f.Kind == other.Kind && f.Drift == other.Drift && f.Version == other.Version &&
		(f.Kind == NullBreach || f.Producer == other.Producer) && (f.Kind == Violations || f.Field == other.Field)
}

func (f Finding) holds() bool { return f.Cleared.IsZero() }

// Review brings a case up to date with all the findings that hold now. A new
// case has only its topic. News waits for gather, so that findings which start
// together share one page. Owner says who answers for a version.
func (c *Case) Review(findings []Finding, owner func(version string) string, now time.Time, gather time.Duration) Change {
	var change Change
	step := func(event Event, detail string) {
		change.Steps = append(change.Steps, Step{now, event, Gateway, detail})
	}
	c.Opened = cmp.Or(c.Opened, now)
	c.merge(findings, now, step)
	// The owner of the oldest finding keeps the incident, unless a worse one is another's.
	var lead *Finding
	for i, f := range c.Findings {
		if f.holds() && (lead == nil || !lead.Severity.AtLeast(f.Severity)) {
			lead = &c.Findings[i]
		}
	}
	if lead != nil {
		c.Owner = owner(lead.Version)
		if !c.Severity.AtLeast(lead.Severity) {
			c.Severity = lead.Severity
		}
	}

	told := &c.Told
	told.Kinds = slices.DeleteFunc(told.Kinds, func(kind Kind) bool {
		return !slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.Kind == kind && (f.holds() || now.Sub(f.Cleared) < newsAgain) })
	})
	// A page leaves out what has cleared, so that does not count as told.
	untold := func(f Finding) bool { return f.holds() && !slices.Contains(told.Kinds, f.Kind) && !c.explains(f) }
	worse := told.Severity != c.Severity || lead != nil && !told.Urgency.AtLeast(lead.Severity)
	if told.Due.IsZero() && (told.Owner != c.Owner || worse || slices.ContainsFunc(c.Findings, untold)) {
		told.Due = now.Add(gather)
	}
	switch {
	case told.Due.IsZero() && lead == nil:
		c.Resolved, change.News = now, Resolved
		step(Resolved, "every finding has cleared")
	case !told.Due.IsZero() && !now.Before(told.Due):
		if change.News = Opened; told.Owner != "" {
			change.News, c.Acknowledged, c.AcknowledgedBy = Updated, time.Time{}, ""
		}
		for _, f := range c.Findings {
			if untold(f) {
				told.Kinds = append(told.Kinds, f.Kind)
			}
		}
		told.Owner, told.Severity, told.Due = c.Owner, c.Severity, time.Time{}
		if told.Urgency = c.Severity; lead != nil {
			told.Urgency = lead.Severity
		}
		step(change.News, string(told.Urgency)+" notice for "+c.Owner)
	case told.Due.IsZero() && c.easedTo(lead.Severity, now):
		told.Urgency, change.News = lead.Severity, Eased
		step(Eased, "the worst finding that remains is "+string(lead.Severity))
	}
	return change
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

func (c *Case) merge(findings []Finding, now time.Time, step func(event Event, detail string)) {
	for i := range c.Findings {
		if known := &c.Findings[i]; known.holds() && !slices.ContainsFunc(findings, known.Same) {
			known.Cleared = now
			step(Cleared, known.Summary)
		}
	}
	for _, f := range findings {
		if at := slices.IndexFunc(c.Findings, func(known Finding) bool { return known.holds() && known.Same(f) }); at >= 0 {
			c.Findings[at] = f
			continue
		}
		c.Findings = append(c.Findings, f)
		step(Found, f.Summary)
	}
	excess := len(c.Findings) - len(findings) - maxCleared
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
	if c.Told.Owner != "" {
		change.News = Acknowledged
	}
	return change
}

// Mute holds back the incident's pages until a time. Its notices are still
// queued: the pager keeps them until then.
func (c *Case) Mute(until time.Time, actor string, now time.Time) Change {
	c.MutedUntil = until
	return Change{Steps: []Step{{now, Muted, actor, "until " + until.UTC().Format(time.RFC3339)}}}
}

// Unmute ends a mute early. Without one it changes nothing.
func (c *Case) Unmute(actor string, now time.Time) Change {
	if !c.MutedUntil.After(now) {
		return Change{}
	}
	c.MutedUntil = time.Time{}
	return Change{Steps: []Step{{At: now, Event: Unmuted, Actor: actor}}}
}

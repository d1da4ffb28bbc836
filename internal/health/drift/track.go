package drift

import (
	"maps"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/profile"
)

// findOrOpen returns the live event of a change, or opens one. It returns nil if a rule or maxLive drops the change.
func (t *Topic) findOrOpen(rules incident.TopicRules, version string, e evidence, source Source, now time.Time) *TrackedEvent {
	c := t.covering(rules, version, source, e)
	if c == nil {
		if t.full(e.Kind) || decide(rules.Policy.DriftRules, e, source).action == Ignore {
			return nil
		}
		c = &TrackedEvent{Event{Topic: t.Name, Version: version, Change: e.Change, Source: source, State: Open, Since: now}, Tracking{Live: true}}
		t.Events = append(t.Events, c)
	}
	// A contract may have been added or retired since the event opened.
	declared := contractOf(rules, version)
	c.Consumers, c.Family = nil, ""
	c.setRemappable(declared, e)
	if declared != nil {
		c.Consumers = rules.Consumers(version, e.Field)
	}
	if declared != nil && declared.IsFamily() {
		c.Family = declared.Topic
	}
	return c
}

// setRemappable says whether an alias could undo a rename, or a removal that turns out to be one.
func (c *TrackedEvent) setRemappable(declared *contract.Contract, e evidence) {
	c.NoRemap = ""
	switch {
	case declared == nil, e.Kind != contract.ChangeRenamed && e.Kind != contract.ChangeRemoved:
	case e.Writer != nil, isBinary(declared):
		c.NoRemap = "its records name their schema, so they are never rewritten"
	case e.Wrapped, declared.Envelope == contract.EnvelopeConnect:
		c.NoRemap = "its records carry their own schema, so they are never rewritten"
	}
	c.Remappable = e.Kind == contract.ChangeRenamed && e.Declared && c.NoRemap == ""
}

// covering returns the live event that stands for a change, or nil.
func (t *Topic) covering(rules incident.TopicRules, version string, source Source, e evidence) *TrackedEvent {
	var found *TrackedEvent
	for _, c := range t.Events {
		if !c.Tracking.Live || c.Version != version || c.Source != source || !c.isAbout(e) || slices.Contains(c.Tracking.Absorbed, e.EventType) {
			continue
		}
		if e.EventType == "" || len(c.EventTypes) == 0 || slices.Contains(c.EventTypes, e.EventType) {
			return c
		}
		if found == nil && c.takesIn(e, decide(rules.Policy.DriftRules, e, source).action) {
			found = c
		}
	}
	return found
}

// isAbout reports whether e shows the event's change. A rename that a person has paired looks like a removal.
func (c *TrackedEvent) isAbout(e evidence) bool {
	return c.same(e.Change) || c.Tracking.Paired && e.Kind == contract.ChangeRemoved && e.Field == c.Field && e.EventType != ""
}

// takesIn reports whether an event also stands for the same change in a further event type, for which the rules have
// the given action. What a person has decided holds for further types only if they share the field or the schema.
func (c *TrackedEvent) takesIn(e evidence, action Action) bool {
	known := c.Tracking.Evidence
	switch {
	case action == Ignore, known.Declared != e.Declared, c.Remapped && !c.Common:
		return false
	case c.State == Open:
		return true
	case c.ClosedBy == incident.Gateway:
		return c.State == Accepted && action == Accept
	}
	return c.Common || e.Writer != nil && e.Writer.Fingerprint == c.WriterSchema
}

// full reports whether maxLive leaves no room for another event of the given kind.
func (t *Topic) full(kind contract.ChangeKind) bool {
	live := 0
	for _, c := range t.Events {
		if c.Tracking.Live && (c.Kind == contract.ChangeAdded) == (kind == contract.ChangeAdded) {
			live++
		}
	}
	return live >= maxLive
}

// join adds the event type of e to those that show the change, and reports whether it is a new one.
func (c *TrackedEvent) join(st stream, e evidence) bool {
	if e.EventType == "" || slices.Contains(c.EventTypes, e.EventType) || len(c.EventTypes) >= contract.MaxEvents {
		return false
	}
	if len(c.EventTypes) == 0 {
		// An event that was closed before its version had event types was closed for all of them.
		c.Common = c.State != Open || st.isCommon(e)
	}
	c.EventTypes = append(c.EventTypes, e.EventType)
	slices.Sort(c.EventTypes)
	return true
}

func (c *TrackedEvent) update(producer string, e evidence, fingerprint string, now time.Time) {
	c.LastSeen, c.Detail, c.Fingerprint, c.Tracking.Evidence = now, e.Detail, fingerprint, e
	c.WriterSchema = ""
	if e.Writer != nil {
		c.WriterSchema = e.Writer.Fingerprint
	}
	if len(c.Producers) < maxEventProducers {
		c.Producers = appendNew(c.Producers, producer)
	}
	if c.Tracking.Producers == nil {
		c.Tracking.Producers = map[string]*producerEvidence{}
	}
	if c.State == Open && (len(c.Tracking.Producers) < maxEventProducers || c.Tracking.Producers[producer] != nil) {
		c.Tracking.Producers[producer] = &producerEvidence{now, 10 * max(e.Rarity, 1)}
	}
}

// applyRules applies the drift rules each time that an event's change is seen, because the rules may have changed.
func (t *Topic) applyRules(rules incident.TopicRules, c *TrackedEvent, producer string, now time.Time) {
	enforced, r := rules.Policy.Mode == contract.ModeEnforce, c.decide(rules.Policy.DriftRules)
	// A rename that was accepted under observe needs its alias once the topic is enforced.
	switch {
	case !r.remap || c.Tracking.Edited || c.Source == Revision || c.State == Ignored:
	case c.NoRemap != "":
		c.Note = "not remapped, since " + c.NoRemap
	case !c.Remappable:
		c.Note = "not remapped, since there is no contract"
	case !enforced && !rules.Policy.Suspended: // While suspended, strip would otherwise remove the new name.
		c.Note = "not remapped under observe"
	default:
		t.Remap(c)
	}
	if c.State != Open || c.PromotedBy != "" {
		return
	}
	if r.action == Ignore {
		c.Ignore(incident.Gateway, now)
		return
	}
	c.Severity, c.Action, c.Channels = r.severity, r.action, r.channels
	switch {
	case r.action == Accept:
		t.Accept(c, incident.Gateway, now)
	case r.action != Pause || c.Tracking.Resumed || c.Source == Revision:
	case !enforced:
		c.Note = "not paused under observe"
	case producer == profile.Other:
		c.Note = "not paused where producers are too many to tell apart"
	case len(c.Paused) < maxEventProducers:
		c.Paused = appendNew(c.Paused, producer)
		if !c.Tracking.Edited {
			c.Note = ""
		}
	}
}

// witnesses returns those judgements of one window that could have shown an event's change. The records of one event
// type say nothing about another's.
func (t *Topic) witnesses(c *TrackedEvent, version string, judged []judgement) []judgement {
	s := t.States[c.Version]
	remembered := s != nil && slices.ContainsFunc(c.EventTypes, func(name string) bool { return s.Types[name] != nil })
	if !remembered || c.Version != version && len(judged) == 1 {
		return judged[:1]
	}
	return slices.DeleteFunc(slices.Clone(judged), func(j judgement) bool { return !slices.Contains(c.EventTypes, j.eventType) })
}

// countClean counts a producer's latest records towards the end of an event. If they show the change, update undoes that.
func (c *TrackedEvent) countClean(key profile.Key, witnesses []judgement) {
	shown := c.Tracking.Producers[key.Producer]
	for _, j := range witnesses {
		seen := j.window[c.Field]
		switch {
		case shown == nil:
		case c.Version != key.Version || c.WriterSchema != "" || !slices.Contains(statistical, c.Kind) || j.window == nil:
			shown.CleanNeeded -= j.records
		case j.Producers[key.Producer].Closed && (seen == nil || seen.count >= minSamples):
			shown.CleanNeeded = 0
		}
	}
}

// closeIfGone closes an event whose change no producer shows any more. sender is the producer that has just sent
// records, and witnessed says whether those could have shown the change.
func (c *TrackedEvent) closeIfGone(sender string, witnessed bool, quiet time.Duration, now time.Time) {
	if c.State != Open {
		c.Tracking.Live = c.Tracking.Live && now.Sub(c.LastSeen) < ForgottenAfter
		return
	}
	others := witnessed && c.Tracking.Producers[sender] == nil
	maps.DeleteFunc(c.Tracking.Producers, func(producer string, shown *producerEvidence) bool {
		since := now.Sub(shown.Last)
		return since >= max(quiet, c.Tracking.Evidence.Quiet) && (shown.CleanNeeded <= 0 || others && producer != sender && since >= replacedAfter)
	})
	if len(c.Tracking.Producers) == 0 && len(c.Paused) == 0 && c.PromotedBy == "" && c.Source == Traffic && !c.Tracking.Dormant {
		c.close(Gone, incident.Gateway, now)
	}
}

// forget ends an event whose baseline is discarded, so that its change can be reported again.
func (c *TrackedEvent) forget(actor string, now time.Time) {
	if c.State == Open {
		c.close(Gone, actor, now)
	}
	c.Tracking.Live = false
}

// Successor returns the live event for the same change as c, or nil.
func (t *Topic) Successor(c *TrackedEvent) *TrackedEvent { return t.live(c.Event) }

// live returns a live event with the version, source and change of like, and one of its event types.
func (t *Topic) live(like Event) *TrackedEvent {
	for _, c := range t.Events {
		if c.Tracking.Live && c.Version == like.Version && c.Source == like.Source && c.same(like.Change) && c.SharesEventType(like) {
			return c
		}
	}
	return nil
}

package drift

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/format/schema"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/profile"
)

const (
	// maxVersions limits the versions of one topic. The version that has been idle longest is evicted.
	maxVersions = 16
	// maxLive limits a topic's live events. It applies separately to added fields and to all other changes.
	maxLive = 200
	// maxEventProducers limits the producers that one event lists.
	maxEventProducers = 50
	// replacedAfter is how long an idle producer keeps an event open, while other producers send without the change.
	replacedAfter = time.Hour
	// forgottenAfter is how long an accepted or ignored change must be absent before it can be reported again.
	forgottenAfter = 7 * 24 * time.Hour
)

// Topic holds all the state of drift detection for one topic.
type Topic struct {
	Name   string
	States VersionStates
	// Events holds the live events, and the events that have changed since the topic was loaded. A new event has no ID.
	Events []*TrackedEvent

	// Sources returns the text of a writer schema by its fingerprint, or nil if it is not kept. Add needs it.
	Sources func(fingerprint string) *schema.Source `json:"-"`

	// The caller must store BaselineChanges, and apply Edits to the contracts.
	BaselineChanges []Baseline
	Edits           []Edit
}

// VersionStates maps each contract version to its baseline and windows.
type VersionStates map[string]*versionState

// Edit asks for an alias or a discovered field to be added to the contract of an event's version.
type Edit struct {
	Event *TrackedEvent
	// Alias is the new name of the event's field. If Alias is empty, Field is added to the object at the path Parent.
	Alias  string
	Parent string
	Field  *contract.Field
}

// statistical lists the kinds of change that need many records, and so may not show in a window that has just opened.
var statistical = []contract.ChangeKind{contract.ChangeScaleShift, contract.ChangeTimezoneShift, contract.ChangeNarrowed}

func contractOf(rules incident.TopicRules, version string) *contract.Contract {
	if version == "" {
		return nil
	}
	return rules.Contract(version)
}

// isBinary reports whether c is a contract for records that the gateway never rewrites. c may be nil.
func isBinary(c *contract.Contract) bool {
	return c != nil && c.Format.Binary()
}

// Add detects drift in one producer's latest records, and updates the topic's events. It retains w.Profile.
func (t *Topic) Add(rules incident.TopicRules, w profile.Window, now time.Time) {
	if w.Profile.Root.Counts.Written() == 0 {
		return
	}
	s := t.stateOf(w.Version, now)
	if s.Settled.IsZero() && s.Records > 0 && now.Sub(s.Began) >= settleAfter {
		s.settle(now)
		t.recordBaselineChange(w.Version, incident.Gateway, "settled after a day", now)
	}
	t.addWriters(rules, s, w, now)
	detected := s.add(w.Producer, w.Profile, contractOf(rules, w.Version), rules.Policy.DriftRules, now)
	for _, c := range t.Events {
		shown, seen := c.Tracking.Producers[w.Producer], detected.window[c.Field]
		switch {
		case shown == nil:
		case c.Version != w.Version || c.WriterSchema != "" || !slices.Contains(statistical, c.Kind):
			shown.CleanNeeded -= w.Profile.Records
		case s.Producers[w.Producer].Closed && (seen == nil || seen.count >= minSamples):
			shown.CleanNeeded = 0
		}
	}
	for _, e := range detected.found {
		if c := t.findOrOpen(rules, w.Version, e, Traffic, now); c != nil {
			c.update(w.Producer, e, s.Producers[w.Producer].Window.Fingerprint(), now)
			t.applyRules(rules, c, w.Producer, now)
		}
	}
	if s.Settled.IsZero() && s.Records >= SettleRecords {
		s.settle(now)
		t.recordBaselineChange(w.Version, incident.Gateway, "settled", now)
	}
	for _, c := range t.Events {
		if c.Tracking.Dormant && rules.Policy.Rewrites() {
			c.Tracking.Dormant, c.Note = false, RemappedNote
			if c.State == Open {
				t.Accept(c, incident.Gateway, now)
			}
		}
		c.closeIfGone(w.Producer, rules.Policy.NullWindow, now)
	}
}

func (t *Topic) stateOf(version string, now time.Time) *versionState {
	if t.States == nil {
		t.States = VersionStates{}
	}
	if t.States[version] == nil {
		if len(t.States) >= maxVersions {
			delete(t.States, slices.MinFunc(t.Versions(), func(a, b string) int {
				return t.States[a].LastSeen.Compare(t.States[b].LastSeen)
			}))
		}
		t.States[version] = &versionState{Began: now, LastSeen: now, Baseline: fieldBaselines{}, Producers: map[string]*producer{}}
	}
	return t.States[version]
}

// Revise opens an event for each change to fields between two revisions of one contract version.
func (t *Topic) Revise(rules incident.TopicRules, before, after *contract.Contract, now time.Time) {
	for _, change := range contract.Compare(before, after) {
		switch change.Kind {
		case contract.ChangeOwner, contract.ChangeSLA, contract.ChangePolicy, contract.ChangeMetadata:
			continue
		}
		e := evidence{Change: Change{change.Kind, change.Field, change.To, change.Detail}}
		if old := before.Root.Lookup(change.Field); old != nil {
			if old.Discovered && change.Kind == contract.ChangeRemoved {
				continue // An alias has replaced the discovered field.
			}
			e.From = old.Types
		}
		if f := after.Root.Lookup(cmp.Or(change.To, change.Field)); f != nil {
			e.Now = fieldBaselines{change.To: {location: location{Name: f.Name}}}
			if change.Kind == contract.ChangeAdded && f.Discovered {
				continue // Adopting the field already produced an event.
			}
		}
		if c := t.findOrOpen(rules, after.Version.String(), e, Revision, now); c != nil {
			c.Tracking.Evidence, c.Consumers, c.LastSeen = e, change.Consumers, now
			t.applyRules(rules, c, "", now)
		}
	}
}

// findOrOpen returns the live event of a change, or opens one. It returns nil if a rule or maxLive drops the change.
func (t *Topic) findOrOpen(rules incident.TopicRules, version string, e evidence, source Source, now time.Time) *TrackedEvent {
	c := t.live(version, source, e.Change)
	if c == nil {
		if t.full(e.Kind) || decide(rules.Policy.DriftRules, e, source).action == Ignore {
			return nil
		}
		c = &TrackedEvent{Event{Topic: t.Name, Version: version, Change: e.Change, Source: source, State: Open, Since: now}, Tracking{Live: true}}
		t.Events = append(t.Events, c)
	}
	// A contract may have been added or retired since the event opened.
	c.Consumers, c.Remappable = nil, e.Kind == contract.ChangeRenamed && e.Declared && e.Writer == nil && !isBinary(contractOf(rules, version))
	if contractOf(rules, version) != nil {
		c.Consumers = rules.Consumers(version, e.Field)
	}
	return c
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

func (c *TrackedEvent) update(producer string, e evidence, fingerprint string, now time.Time) {
	if c.State != Open && now.Sub(c.LastSeen) < time.Hour { // Update a closed event at most hourly, to save writes.
		return
	}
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
	e, enforced := c.Tracking.Evidence, rules.Policy.Mode == contract.ModeEnforce
	binary := isBinary(contractOf(rules, c.Version))
	if c.Kind == contract.ChangeAdded && e.Declared && !binary && c.State != Ignored &&
		rules.PolicyOf(c.Version).UnknownFields == contract.UnknownAdopt && !c.Tracking.Edited {
		t.adopt(c)
	}
	r := decide(rules.Policy.DriftRules, e, c.Source)
	// A rename that was accepted under observe needs its alias once the topic is enforced.
	switch {
	case !r.remap || c.Tracking.Edited || c.Source == Revision || c.State == Ignored:
	case binary || e.Writer != nil:
		c.Note = "not remapped, since records with a writer schema are never rewritten"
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

// closeIfGone closes an event whose change no producer shows any more. sender is the producer that has just sent
// records.
func (c *TrackedEvent) closeIfGone(sender string, quiet time.Duration, now time.Time) {
	if c.State != Open {
		c.Tracking.Live = c.Tracking.Live && now.Sub(c.LastSeen) < forgottenAfter
		return
	}
	others := c.Tracking.Producers[sender] == nil
	maps.DeleteFunc(c.Tracking.Producers, func(producer string, shown *producerEvidence) bool {
		since := now.Sub(shown.Last)
		return since >= max(quiet, c.Tracking.Evidence.Quiet) && (shown.CleanNeeded <= 0 || others && producer != sender && since >= replacedAfter)
	})
	if len(c.Tracking.Producers) == 0 && len(c.Paused) == 0 && c.PromotedBy == "" && c.Source == Traffic && !c.Tracking.Dormant {
		c.close(Gone, incident.Gateway, now)
	}
}

// Successor returns the live event for the same change as c, or nil.
func (t *Topic) Successor(c *TrackedEvent) *TrackedEvent {
	return t.live(c.Version, c.Source, c.Change)
}

func (t *Topic) live(version string, source Source, change Change) *TrackedEvent {
	for _, c := range t.Events {
		if c.Tracking.Live && c.Version == version && c.Source == source && c.same(change) {
			return c
		}
	}
	return nil
}

// Paused maps each paused producer to one of the events that paused it.
func (t *Topic) Paused() map[string]*TrackedEvent {
	paused := map[string]*TrackedEvent{}
	for _, c := range t.Events {
		for _, producer := range c.Paused {
			paused[producer] = cmp.Or(paused[producer], c)
		}
	}
	return paused
}

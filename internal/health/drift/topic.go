package drift

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/profile"
)

const (
	// maxStreams bounds a topic's versions. The longest silent makes room.
	maxStreams = 16
	// maxLive bounds a topic's live events: those of added fields, and as many others.
	maxLive = 200
	// maxShowing bounds the producers of one event.
	maxShowing = 50
	// replacedAfter is the silence after which a producer no longer keeps an event open, if others still send.
	replacedAfter = time.Hour
	// forgottenAfter is how long a change that was accepted or ignored must be absent before it is news again.
	forgottenAfter = 7 * 24 * time.Hour
)

// Topic is all the state that it takes to judge one topic's traffic.
type Topic struct {
	Name    string
	Streams Streams
	// Cases holds the live events, and those that have changed since it was read. A new one has no ID.
	Cases []*Case

	// Moves and Edits are left for the caller to store and to make.
	Moves []Baseline
	Edits []Edit
}

// Streams holds the baselines and windows, by version.
type Streams map[string]*stream

// Edit is an alias or a discovered field for the contract of an event's version.
type Edit struct {
	Case *Case
	// Alias is the new name of the event's field. If it is empty, Field goes into the object at Parent.
	Alias  string
	Parent string
	Field  *contract.Field
}

// statistical changes may not show in a window that has just begun.
var statistical = []contract.ChangeKind{contract.ChangeScaleShift, contract.ChangeTimezoneShift, contract.ChangeNarrowed}

func contractOf(terms incident.Terms, version string) *contract.Contract {
	if version == "" {
		return nil
	}
	return terms.Contract(version)
}

// Add judges one producer's latest records. It keeps the window's profile.
func (t *Topic) Add(terms incident.Terms, w profile.Window, now time.Time) {
	if w.Profile.Root.Counts.Written() == 0 {
		return
	}
	s := t.stream(w.Version, now)
	if s.Settled.IsZero() && s.Records > 0 && now.Sub(s.Began) >= settleAfter {
		t.settle(w.Version, incident.Gateway, "settled after a day", now)
	}
	judged := s.add(w.Producer, w.Profile, contractOf(terms, w.Version), terms.Policy.DriftRules, now)
	for _, c := range t.Cases {
		shown, seen := c.Memory.Showing[w.Producer], judged.window[c.Field]
		switch {
		case shown == nil:
		case c.Version != w.Version || !slices.Contains(statistical, c.Kind):
			shown.Owed -= w.Profile.Records
		case s.Producers[w.Producer].Closed && (seen == nil || seen.count >= leastSamples):
			shown.Owed = 0
		}
	}
	for _, e := range judged.found {
		if c := t.note(terms, w.Version, e, Traffic, now); c != nil {
			c.see(w.Producer, e, s.Producers[w.Producer].Window.Fingerprint(), now)
			t.act(terms, c, w.Producer, now)
		}
	}
	if s.Settled.IsZero() && s.Records >= SettleRecords {
		t.settle(w.Version, incident.Gateway, "settled", now)
	}
	for _, c := range t.Cases {
		if c.Memory.Dormant && (terms.Policy.Mode == contract.ModeEnforce || terms.Policy.Suspended) {
			c.Memory.Dormant, c.Note = false, RemappedNote
			if c.State == Open {
				t.Accept(c, incident.Gateway, now)
			}
		}
		c.review(w.Producer, terms.Policy.NullWindow, now)
	}
}

func (t *Topic) stream(version string, now time.Time) *stream {
	if t.Streams == nil {
		t.Streams = Streams{}
	}
	if t.Streams[version] == nil {
		if len(t.Streams) >= maxStreams {
			delete(t.Streams, slices.MinFunc(t.Versions(), func(a, b string) int {
				return t.Streams[a].LastSeen.Compare(t.Streams[b].LastSeen)
			}))
		}
		t.Streams[version] = &stream{Began: now, LastSeen: now, Usual: norms{}, Producers: map[string]*producer{}}
	}
	return t.Streams[version]
}

// Revise notes what a new revision of a version has done to its fields.
func (t *Topic) Revise(terms incident.Terms, before, after *contract.Contract, now time.Time) {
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
			e.Now = norms{change.To: {place: place{Name: f.Name}}}
			if change.Kind == contract.ChangeAdded && f.Discovered {
				continue // It was an event when it was adopted.
			}
		}
		if c := t.note(terms, after.Version.String(), e, Revision, now); c != nil {
			c.Memory.Evidence, c.Consumers, c.LastSeen = e, change.Consumers, now
			t.act(terms, c, "", now)
		}
	}
}

// note returns the live event of a change, which may be new, or nil if the change is dropped.
func (t *Topic) note(terms incident.Terms, version string, e evidence, source Source, now time.Time) *Case {
	c := t.live(version, source, e.Change)
	if c == nil {
		c = t.open(terms, version, e, source, now)
	}
	if c == nil {
		return nil
	}
	// A contract may have come or gone since the event opened.
	c.Consumers, c.Remappable = nil, e.Kind == contract.ChangeRenamed && e.Declared
	if contractOf(terms, version) != nil {
		c.Consumers = terms.Consumers(version, e.Field)
	}
	return c
}

func (t *Topic) open(terms incident.Terms, version string, e evidence, source Source, now time.Time) *Case {
	live := 0
	for _, c := range t.Cases {
		if c.Memory.Live && (c.Kind == contract.ChangeAdded) == (e.Kind == contract.ChangeAdded) {
			live++
		}
	}
	if live >= maxLive || decide(terms.Policy.DriftRules, e, source).action == Ignore {
		return nil
	}
	c := &Case{Event{Topic: t.Name, Version: version, Change: e.Change, Source: source, State: Open, Since: now}, Memory{Live: true}}
	t.Cases = append(t.Cases, c)
	return c
}

func (c *Case) see(producer string, e evidence, fingerprint string, now time.Time) {
	if c.State != Open && now.Sub(c.LastSeen) < time.Hour { // A settled event is not worth a write at each pass.
		return
	}
	c.LastSeen, c.Detail, c.Fingerprint, c.Memory.Evidence = now, e.Detail, fingerprint, e
	if len(c.Producers) < maxShowing {
		c.Producers = appendNew(c.Producers, producer)
	}
	if c.Memory.Showing == nil {
		c.Memory.Showing = map[string]*showing{}
	}
	if c.State == Open && (len(c.Memory.Showing) < maxShowing || c.Memory.Showing[producer] != nil) {
		c.Memory.Showing[producer] = &showing{now, 10 * max(e.Rarity, 1)}
	}
}

// act applies the rules to an event that has just shown. They may have changed since it last did.
func (t *Topic) act(terms incident.Terms, c *Case, producer string, now time.Time) {
	e, enforced := c.Memory.Evidence, terms.Policy.Mode == contract.ModeEnforce
	if added := e.Now[e.Field]; c.Kind == contract.ChangeAdded && e.Declared && added != nil && c.State != Ignored &&
		terms.PolicyOf(c.Version).UnknownFields == contract.UnknownAdopt && !c.Memory.Edited {
		c.Memory.Edited, t.Edits = true, append(t.Edits, Edit{Case: c, Parent: added.Parent, Field: loosen(e.Now.tree(e.Field))})
	}
	r := decide(terms.Policy.DriftRules, e, c.Source)
	// A rename that was accepted under observe needs its alias once the topic is enforced.
	switch {
	case !r.remap || c.Memory.Edited || c.Source == Revision || c.State == Ignored:
	case !c.Remappable:
		c.Note = "not remapped, since there is no contract"
	case !enforced && !terms.Policy.Suspended: // While suspended, strip would remove the new name.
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
	case r.action != Pause || c.Memory.Resumed || c.Source == Revision:
	case !enforced:
		c.Note = "not paused under observe"
	case producer == profile.Other:
		c.Note = "not paused where producers are too many to tell apart"
	case len(c.Paused) < maxShowing:
		c.Paused = appendNew(c.Paused, producer)
		if !c.Memory.Edited {
			c.Note = ""
		}
	}
}

// review ends an event that no longer shows, after records from a producer.
func (c *Case) review(heard string, quiet time.Duration, now time.Time) {
	if c.State != Open {
		c.Memory.Live = c.Memory.Live && now.Sub(c.LastSeen) < forgottenAfter
		return
	}
	others := c.Memory.Showing[heard] == nil
	maps.DeleteFunc(c.Memory.Showing, func(producer string, shown *showing) bool {
		since := now.Sub(shown.Last)
		return since >= quiet && (shown.Owed <= 0 || others && producer != heard && since >= replacedAfter)
	})
	if len(c.Memory.Showing) == 0 && len(c.Paused) == 0 && c.PromotedBy == "" && c.Source == Traffic && !c.Memory.Dormant {
		c.settle(Gone, incident.Gateway, now)
	}
}

// Successor returns the live event of the same change as c, or nil.
func (t *Topic) Successor(c *Case) *Case { return t.live(c.Version, c.Source, c.Change) }

func (t *Topic) live(version string, source Source, change Change) *Case {
	for _, c := range t.Cases {
		if c.Memory.Live && c.Version == version && c.Source == source && c.same(change) {
			return c
		}
	}
	return nil
}

// Paused returns, by producer, an event that has paused it.
func (t *Topic) Paused() map[string]*Case {
	paused := map[string]*Case{}
	for _, c := range t.Cases {
		for _, producer := range c.Paused {
			paused[producer] = cmp.Or(paused[producer], c)
		}
	}
	return paused
}

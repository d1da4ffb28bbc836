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
	// ForgottenAfter is how long an accepted or ignored change must be absent before it can be reported again.
	ForgottenAfter = 7 * 24 * time.Hour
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
	// EventType is the event type whose records have Field. An alias is for the types that Event.AliasTypes returns.
	EventType string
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

// judgement is what one stream shows in a producer's latest records.
type judgement struct {
	stream
	records int64
	// window is nil if the records were only counted.
	window windowStats
	found  []evidence
}

// Add detects drift in one producer's latest records, and updates the topic's events. It retains w.Profile.
func (t *Topic) Add(rules incident.TopicRules, w profile.Window, now time.Time) {
	declared := contractOf(rules, w.Version)
	if w.Profile.Root.Counts.Written() == 0 || !t.followEnvelope(declared, w, now) {
		return
	}
	s := t.States[w.Version]
	parts := t.split(s, declared, w, now)
	judged := []judgement{t.judgeAll(rules, s.stream("", declared), w, now)}
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		if parts[name].Root.Counts.Written() > 0 {
			s.ofType(name, now)
			judged = append(judged, t.judge(rules, s.stream(name, declared), profile.Window{Key: w.Key, Profile: parts[name]}, false, now))
		}
	}
	s.LastSeen = now
	for _, c := range t.Events {
		c.countClean(w.Key, t.witnesses(c, w.Version, judged))
	}
	t.report(rules, w.Key, judged, now)
	for _, j := range judged {
		if j.Settled.IsZero() && j.Records >= SettleRecords {
			t.settle(j.stream, w.Version, "settled", now)
		}
	}
	for _, c := range t.Events {
		if c.Tracking.Dormant && rules.Policy.Rewrites() {
			c.Tracking.Dormant, c.Note = false, RemappedNote
			if c.State == Open {
				t.Accept(c, incident.Gateway, now)
			}
		}
		c.closeIfGone(w.Producer, len(t.witnesses(c, w.Version, judged)) > 0, rules.Policy.NullWindow, now)
	}
	s.evictTypes()
}

// judgeAll judges all of a window's records together.
func (t *Topic) judgeAll(rules incident.TopicRules, st stream, w profile.Window, now time.Time) judgement {
	j := judgement{stream: st, records: w.Profile.Records}
	if !st.isRemainder() || st.hasPlainContract() || st.discriminator().Field != "" {
		j = t.judge(rules, st, w, st.isRemainder() && w.Profile.Untyped(st.discriminator()) > 0, now)
	}
	j.found = append(st.envelopeChange(w.Profile), j.found...)
	return j
}

// judge adds a producer's latest records to a stream. untyped says that some of them have no event type.
func (t *Topic) judge(rules incident.TopicRules, st stream, w profile.Window, untyped bool, now time.Time) judgement {
	if st.Settled.IsZero() && st.Records > 0 && now.Sub(st.Began) >= settleAfter {
		t.settle(st, w.Version, "settled after a day", now)
	}
	latest, p := withoutParts(w.Profile), st.producer(w.Producer)
	if st.isRemainder() && !st.hasPlainContract() {
		latest.Writers = nil
	}
	p.Untyped = untyped
	t.addWriters(rules, st, p, latest, now)
	d := st.add(p, latest, rules.Policy.DriftRules, now)
	return judgement{st, latest.Records, d.window, st.reportable(d, p)}
}

func (t *Topic) settle(st stream, version, reason string, now time.Time) {
	st.settle(now)
	if !st.isRemainder() {
		t.recordBaselineChange(version, st.eventType, incident.Gateway, reason, now)
	}
}

// report updates the event of each change that was found. The rules are applied once all event types have joined
// their events, so that one change to several types is decided once.
func (t *Topic) report(rules incident.TopicRules, key profile.Key, judged []judgement, now time.Time) {
	var shown []*TrackedEvent
	found := map[*TrackedEvent][]evidence{}
	for _, j := range judged {
		for _, e := range j.found {
			c := t.findOrOpen(rules, key.Version, e, Traffic, now)
			if c == nil {
				continue
			}
			if c.Tracking.Paired && e.Kind == contract.ChangeRemoved {
				e.Change, e.Now = c.Change, baselinesOf(j.window, c.To)
				c.setRemappable(contractOf(rules, key.Version), e)
			}
			// Update a closed event at most hourly, to save writes.
			if c.join(j.stream, e) || c.State == Open || now.Sub(c.LastSeen) >= time.Hour {
				c.update(key.Producer, e, j.fingerprint(key.Producer), now)
			}
			t.adopt(rules, c, e)
			shown, found[c] = appendNew(shown, c), append(found[c], e)
		}
	}
	for _, c := range shown {
		t.applyRules(rules, c, key.Producer, now)
		for _, e := range found[c] {
			if c.State == Accepted && e.EventType != "" {
				t.absorb(c, e, false, now)
			}
		}
	}
}

func (j judgement) fingerprint(producer string) string {
	if j.window == nil {
		return ""
	}
	return j.Producers[producer].Window.Fingerprint()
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
		t.States[version] = newVersionState(now)
	}
	return t.States[version]
}

// Revise opens an event for each change to fields between two revisions of one contract version.
func (t *Topic) Revise(rules incident.TopicRules, before, after *contract.Contract, now time.Time) {
	if before.Envelope != after.Envelope || before.EventType != after.EventType {
		return // The same records are described in another way.
	}
	for _, change := range contract.Compare(before, after) {
		ofRecords := predicates[change.Kind] != "" || change.Kind == contract.ChangeRenamed
		if !ofRecords || change.Key == "events" {
			continue
		}
		e := evidence{Change: Change{change.Kind, change.Field, change.To, change.Detail}, EventType: change.Event}
		if old := before.Lookup(change.Event, change.Field); old != nil {
			if old.Discovered && change.Kind == contract.ChangeRemoved {
				continue // An alias has replaced the discovered field.
			}
			e.From = old.Types
		}
		if f := after.Lookup(change.Event, cmp.Or(change.To, change.Field)); f != nil {
			e.Now = fieldBaselines{change.To: {location: location{Name: f.Name}}}
			if change.Kind == contract.ChangeAdded && f.Discovered {
				continue // Adopting the field already produced an event.
			}
		}
		if c := t.findOrOpen(rules, after.Version.String(), e, Revision, now); c != nil {
			if change.Event != "" {
				c.EventTypes = appendNew(c.EventTypes, change.Event)
			}
			c.Tracking.Evidence, c.Consumers, c.LastSeen = e, change.Consumers, now
			t.applyRules(rules, c, "", now)
		}
	}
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

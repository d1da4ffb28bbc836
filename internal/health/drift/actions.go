package drift

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/text"

	"contractgateway/contract"
	"contractgateway/internal/health/incident"
)

// The notes for an event whose alias has been stored in the contract.
const (
	RemappedNote = "remapped to the old name"
	DormantNote  = "the alias is stored, but consumers get the new name until the topic is enforced"
)

// Remap queues a contract edit that adds a renamed field's new name as an alias. The event must be Remappable.
func (t *Topic) Remap(c *TrackedEvent) {
	c.Tracking.Edited, t.Edits = true, append(t.Edits, Edit{Event: c, Alias: c.Tracking.Evidence.Now.name(c.To)})
}

// adopt queues a contract edit that declares an added field, if the policy asks for that. It tries once for each event type.
func (t *Topic) adopt(rules incident.TopicRules, c *TrackedEvent, e evidence) {
	tried := slices.Contains(c.Tracking.Adopted, e.EventType) || e.EventType == "" && c.Tracking.Edited
	if tried || c.Kind != contract.ChangeAdded || !e.Declared || c.State == Ignored ||
		isBinary(contractOf(rules, c.Version)) || rules.PolicyOf(c.Version).UnknownFields != contract.UnknownAdopt {
		return
	}
	edit := Edit{Event: c, EventType: e.EventType}
	switch {
	case e.Writer != nil && e.Writer.Rule != nil:
		edit.Parent, _, _ = fieldpath.CutKey(e.Field)
		edit.Field = loosen(e.Writer.addedField())
	case e.Now[e.Field] != nil:
		edit.Parent, edit.Field = e.Now[e.Field].Parent, loosen(e.Now.tree(e.Field))
	default:
		return
	}
	if e.EventType != "" {
		c.Tracking.Adopted = append(c.Tracking.Adopted, e.EventType)
	}
	c.Tracking.Edited, t.Edits = true, append(t.Edits, edit)
}

// Accept closes an event as accepted, and updates the baseline to include the change. It never changes a contract, so
// an event about a contract stays live, which stops the same change from being reported again.
func (t *Topic) Accept(c *TrackedEvent, actor string, now time.Time) {
	reverted := c.State == Gone
	c.close(Accepted, actor, now)
	c.Tracking.Partial = c.Common && t.spares(c)
	if t.absorb(c, c.Tracking.Evidence, reverted, now) && len(c.EventTypes) == 0 {
		c.Tracking.Live = false
	}
}

// absorb makes an accepted change part of the baseline of the records that e is about, and reports whether they will
// no longer show it. An event with event types stays live, so that each of the others follows when it next shows the change.
func (t *Topic) absorb(c *TrackedEvent, e evidence, keepOld bool, now time.Time) bool {
	s := t.States[c.Version]
	if s != nil && e.EventType != "" {
		s = s.Types[e.EventType]
	}
	switch {
	case s == nil, c.Source == Revision, slices.Contains(c.Tracking.Absorbed, e.EventType):
		return false
	case e.Declared:
		if e.Writer != nil && e.Kind == contract.ChangeAdded {
			s.settleAddition(e)
		}
		return false
	case e.Envelope != nil:
		s.Envelope, s.AnyEnvelope = *e.Envelope, keepOld || s.hasOtherProducers(c.Producers, now)
	case e.Writer != nil:
		s.acceptWritten(e)
	case s.Settled.IsZero():
		return false
	default:
		s.Baseline.accept(e, e.Mixed || keepOld || s.hasOtherProducers(c.Producers, now))
		if c.Kind != contract.ChangeAdded && c.Kind != contract.ChangeReordered {
			s.restart()
		}
		// If the baseline had no room for an added field, the event stays live, so that the field is not reported again.
		if c.Kind == contract.ChangeAdded && s.Baseline[c.Field] == nil {
			return false
		}
	}
	if e.EventType != "" {
		c.Tracking.Absorbed = append(c.Tracking.Absorbed, e.EventType)
	}
	t.recordBaselineChange(c.Version, e.EventType, c.ClosedBy, "accepted "+e.String(), now)
	return true
}

// spares reports whether an event type that does not show a change has sent enough records since it began to prove that.
func (t *Topic) spares(c *TrackedEvent) bool {
	for name, one := range cmp.Or(t.States[c.Version], &versionState{}).Types {
		for _, p := range one.Producers {
			if !slices.Contains(c.EventTypes, name) && p.LastSeen.After(c.Since) && p.Window.Examined >= minAbsence && p.History.Absences[c.Field][present] == 0 {
				return true
			}
		}
	}
	return false
}

// Resume unpauses the producers that c has paused, in every event. Those events stay open, but never pause again.
func (t *Topic) Resume(c *TrackedEvent) {
	resumed := slices.Clone(c.Paused)
	for _, other := range t.Events {
		left := slices.DeleteFunc(slices.Clone(other.Paused), func(name string) bool { return slices.Contains(resumed, name) })
		if len(left) < len(other.Paused) {
			other.Paused, other.Tracking.Resumed = left, true
		}
	}
}

// Ignore closes the event as ignored, and leaves the baseline unchanged.
func (c *TrackedEvent) Ignore(actor string, now time.Time) { c.close(Ignored, actor, now) }

// Promote reopens the event, whatever its state, and raises its severity to at least a warning.
func (c *TrackedEvent) Promote(actor string) {
	c.State, c.Closed, c.ClosedBy, c.PromotedBy, c.Tracking.Live = Open, time.Time{}, "", actor, true
	if !c.Severity.AtLeast(incident.Warning) {
		c.Severity = incident.Warning
	}
}

// Pairable reports whether an owner may name the new field that has replaced the event's field.
func (e Event) Pairable() bool {
	return e.Source == Traffic && e.WriterSchema == "" && (e.Kind == contract.ChangeRemoved || e.Kind == contract.ChangeRenamed) && !e.Remapped && e.State != Gone
}

// Pair turns a field's removal into a rename, for names that are too different to be paired automatically. to is the
// new field's path, or its name within the same object. declared is the contract of the event's version, or nil.
func (t *Topic) Pair(c *TrackedEvent, to string, declared *contract.Contract, actor string, now time.Time) error {
	parent, _, isKey := fieldpath.CutKey(c.Field)
	s := t.States[c.Version]
	if c.WriterSchema != "" {
		return errors.New("its records name their schema, so they are never rewritten")
	}
	if !c.Pairable() || !isKey || s == nil {
		return errors.New("it is not about a field that has gone from records")
	}
	var candidates []string
	for _, st := range s.streams(declared) {
		if st.eventType != c.Tracking.Evidence.EventType {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(st.Producers)) {
			window := statsOf(st.Producers[name].Window)
			d := st.detector(st.Producers[name], window, window, nil)
			for _, path := range slices.Sorted(maps.Keys(window)) {
				seen := window[path]
				// Without a contract, the baseline has already taken in the new field, as an optional one.
				e, known := d.expected[path]
				if known && (d.declared || e.baseline.MinShares != nil || path == c.Field) || !seen.Key || seen.Parent != parent {
					continue
				}
				if path == to || seen.Name == to {
					return t.pairWith(c, path, window, declared, actor, now)
				}
				if d.safeToShow(path) {
					candidates = appendNew(candidates, path)
				}
			}
		}
	}
	if candidates == nil {
		return fmt.Errorf("the latest records have no new field beside %s", c.Field)
	}
	return fmt.Errorf("the latest records have no new field of that name beside %s, but they have %s", c.Field, text.Some(candidates, maxAdded))
}

func (t *Topic) pairWith(c *TrackedEvent, to string, window windowStats, declared *contract.Contract, actor string, now time.Time) error {
	e := &c.Tracking.Evidence
	sent := fieldOf(slices.Collect(maps.Keys(window[to].forms))...).Types
	if e.Declared && sent != 0 && jsonKinds(e.From)&sent == 0 {
		return fmt.Errorf("%s is sent as %s, but %s must be %s", to, sent, c.Field, e.From)
	}
	earlier := t.live(Event{Version: c.Version, Source: Traffic, Change: Change{Kind: contract.ChangeAdded, Field: to}, EventTypes: c.EventTypes})
	if earlier != nil {
		earlier.close(Gone, actor, now)
	}
	c.Change = Change{Kind: contract.ChangeRenamed, Field: c.Field, To: to, Detail: "now " + to}
	e.Change, e.Now, c.Tracking.Paired = c.Change, baselinesOf(window, to), true
	c.setRemappable(declared, *e)
	return nil
}

// jsonKinds widens types to every type that JSON could write in the same way.
func jsonKinds(types contract.Types) contract.Types {
	if types&contract.TypeAny != 0 {
		return ^contract.Types(0)
	}
	if types&contract.TypeBytes != 0 {
		types |= texts
	}
	if types&(contract.TypeTimestamp|contract.TypeDecimal) != 0 {
		types |= numbers | texts
	}
	return types | families(types)
}

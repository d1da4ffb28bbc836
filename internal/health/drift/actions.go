package drift

import (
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

// The notes on an event whose alias has been stored.
const (
	RemappedNote = "remapped to the old name"
	DormantNote  = "the alias is stored, but consumers get the new name until the topic is enforced"
)

// Remap leaves an edit that gives a renamed field its new name as an alias. The event must be Remappable.
func (t *Topic) Remap(c *Case) {
	c.Memory.Edited, t.Edits = true, append(t.Edits, Edit{Case: c, Alias: c.Memory.Evidence.Now.name(c.To)})
}

// Accept settles an event, and moves what was learnt. A contract stays as it is,
// so an event about one stays live, and the change is not reported again.
func (t *Topic) Accept(c *Case, actor string, now time.Time) {
	reverted := c.State == Gone
	c.settle(Accepted, actor, now)
	e, s := c.Memory.Evidence, t.Streams[c.Version]
	if c.Source == Revision || e.Declared || s == nil || s.Settled.IsZero() {
		return
	}
	s.Usual.move(e, e.Mixed || reverted || s.shared(c.Producers, now))
	if c.Kind != contract.ChangeAdded && c.Kind != contract.ChangeReordered {
		s.restart()
	}
	// A field that the baseline has no room for must not be news again.
	c.Memory.Live = c.Kind == contract.ChangeAdded && s.Usual[c.Field] == nil
	t.moved(c.Version, actor, "accepted "+c.String(), now)
}

// Resume lets an event's producers send again, whichever events have paused them. Those stay open, and do not pause again.
func (t *Topic) Resume(c *Case) {
	resumed := slices.Clone(c.Paused)
	for _, other := range t.Cases {
		left := slices.DeleteFunc(slices.Clone(other.Paused), func(name string) bool { return slices.Contains(resumed, name) })
		if len(left) < len(other.Paused) {
			other.Paused, other.Memory.Resumed = left, true
		}
	}
}

// Ignore settles the event and leaves the baseline where it is.
func (c *Case) Ignore(actor string, now time.Time) { c.settle(Ignored, actor, now) }

// Promote makes the event a finding of at least a warning, whatever its state.
func (c *Case) Promote(actor string) {
	c.State, c.Settled, c.SettledBy, c.PromotedBy, c.Memory.Live = Open, time.Time{}, "", actor, true
	if !c.Severity.AtLeast(incident.Warning) {
		c.Severity = incident.Warning
	}
}

// Pairable reports whether an owner may say which new field has taken the place of the event's.
func (e Event) Pairable() bool {
	return e.Source == Traffic && (e.Kind == contract.ChangeRemoved || e.Kind == contract.ChangeRenamed) && !e.Remapped && e.State != Gone
}

// Pair turns the removal of a field into its rename, where the names are too unlike for
// that to be noticed. to is the new field's path, or its name in the same object.
// declared is the event's contract, or nil.
func (t *Topic) Pair(c *Case, to string, declared *contract.Contract, actor string, now time.Time) error {
	parent, _, isKey := fieldpath.CutKey(c.Field)
	s := t.Streams[c.Version]
	if !c.Pairable() || !isKey || s == nil {
		return errors.New("it is not about a field that has gone from records")
	}
	var candidates []string
	for _, name := range slices.Sorted(maps.Keys(s.Producers)) {
		window := observe(s.Producers[name].Window)
		trial := newTrial(declared, s.baseline(), window, window)
		for _, path := range slices.Sorted(maps.Keys(window)) {
			seen := window[path]
			if _, known := trial.expected[path]; known || !seen.Key || seen.Parent != parent {
				continue
			}
			if path == to || seen.Name == to {
				return t.pairWith(c, path, window, actor, now)
			}
			if trial.mayShow(path) {
				candidates = appendNew(candidates, path)
			}
		}
	}
	if candidates == nil {
		return fmt.Errorf("the latest records have no new field beside %s", c.Field)
	}
	return fmt.Errorf("the latest records have no new field of that name beside %s, but they have %s", c.Field, text.Some(candidates, maxAdded))
}

func (t *Topic) pairWith(c *Case, to string, window shape, actor string, now time.Time) error {
	e := &c.Memory.Evidence
	sent := fieldOf(slices.Collect(maps.Keys(window[to].forms))...).Types
	if e.Declared && sent != 0 && jsonKinds(e.From)&sent == 0 {
		return fmt.Errorf("%s is sent as %s, but %s must be %s", to, sent, c.Field, e.From)
	}
	if earlier := t.live(c.Version, Traffic, Change{Kind: contract.ChangeAdded, Field: to}); earlier != nil {
		earlier.settle(Gone, actor, now)
	}
	c.Change = Change{Kind: contract.ChangeRenamed, Field: c.Field, To: to, Detail: "now " + to}
	e.Change, e.Now, c.Remappable = c.Change, normsOf(window, to), e.Declared
	return nil
}

// jsonKinds widens some types to all those that JSON writes alike.
func jsonKinds(types contract.Types) contract.Types {
	if types&contract.TypeAny != 0 {
		return ^contract.Types(0)
	}
	if types&contract.TypeTimestamp != 0 {
		types |= numbers | texts
	}
	return types | families(types)
}

package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/format/schema"
	"contractgateway/internal/health/drift"
	"contractgateway/internal/state/revisions"
	"contractgateway/internal/state/store"
)

// DriftEditor changes one topic's drift state, in a transaction under store.LockIncidents.
type DriftEditor struct {
	*drift.Topic
	// Refused is set by Save if the contract could not take an alias.
	Refused error

	q store.Queries
	// failure is the first error in reading a writer schema. Save returns it.
	failure error
	// stored has the fingerprint of each drift event as it is in the store. paused has the pauses as they were read.
	stored map[*drift.TrackedEvent]uint64
	paused map[string]*drift.TrackedEvent
}

// OpenDrift reads a topic's drift state for editing.
func OpenDrift(ctx context.Context, q store.Queries, topic string) (*DriftEditor, error) {
	t, err := q.DriftTopic(ctx, topic)
	if err != nil {
		return nil, err
	}
	s := &DriftEditor{Topic: t, q: q, stored: map[*drift.TrackedEvent]uint64{}, paused: t.Paused()}
	t.Sources = func(fingerprint string) *schema.Source {
		source, err := q.ProfiledSchema(ctx, topic, fingerprint)
		s.failure = cmp.Or(s.failure, err)
		return source
	}
	for _, c := range t.Events {
		s.stored[c] = fingerprint(c)
	}
	return s, nil
}

// Save carries out the contract edits and pauses that were decided, and stores the drift state. Call it only once.
func (s *DriftEditor) Save(ctx context.Context, actor string, now time.Time) error {
	if s.failure != nil {
		return s.failure
	}
	if err := s.followFamily(ctx, now); err != nil {
		return err
	}
	if err := s.edit(ctx, actor); err != nil {
		return err
	}
	if err := s.saveCases(ctx, now); err != nil { // A pause's reason needs the ID that saving gives its event.
		return err
	}
	if err := s.pause(ctx, actor, now); err != nil {
		return err
	}
	if err := s.saveCases(ctx, now); err != nil {
		return err
	}
	return s.q.SaveDriftTopic(ctx, s.Topic, now)
}

// followFamily closes each new event whose change a person has just accepted or ignored on another member of its family.
func (s *DriftEditor) followFamily(ctx context.Context, now time.Time) error {
	at := slices.IndexFunc(s.Events, func(c *drift.TrackedEvent) bool { return c.ID == 0 && c.State == drift.Open && c.Family != "" })
	if at < 0 {
		return nil
	}
	decided, err := s.q.FamilyDecisions(ctx, s.Events[at].Family, now.Add(-drift.ForgottenAfter))
	s.Follow(decided, now)
	return err
}

func (s *DriftEditor) saveCases(ctx context.Context, now time.Time) error {
	for _, c := range s.Events {
		if fingerprint(c) == s.stored[c] {
			continue
		}
		if err := s.q.SaveDriftCase(ctx, c, now); err != nil {
			return err
		}
		s.stored[c] = fingerprint(c)
	}
	return nil
}

func (s *DriftEditor) pause(ctx context.Context, actor string, now time.Time) error {
	wanted := s.Paused()
	for _, producer := range slices.Sorted(maps.Keys(s.paused)) {
		if wanted[producer] == nil {
			if _, err := s.q.Resume(ctx, s.Name, producer, actor, now); err != nil {
				return err
			}
		}
	}
	for _, producer := range slices.Sorted(maps.Keys(wanted)) {
		if s.paused[producer] != nil {
			continue
		}
		c := wanted[producer]
		reason := fmt.Sprintf("drift %d: %s", c.ID, c.Event)
		_, err := s.q.Pause(ctx, store.Pause{Topic: s.Name, Producer: producer, Since: now, Actor: actor, Reason: reason})
		if errors.Is(err, store.ErrTooManyPauses) {
			c.Paused = slices.DeleteFunc(c.Paused, func(name string) bool { return name == producer })
			c.Note = "not paused: " + err.Error()
		} else if err != nil {
			return err
		}
	}
	return nil
}

// edit stores one contract revision for each alias, and one for all the discovered fields of each version.
func (s *DriftEditor) edit(ctx context.Context, actor string) error {
	adoptions := map[revisions.Target][]drift.Edit{}
	for _, e := range s.Edits {
		version, err := contract.ParseVersion(e.Event.Version)
		if err != nil {
			return err
		}
		target := revisions.Target{Topic: cmp.Or(e.Event.Family, s.Name), Version: version, Actor: actor}
		if e.Field != nil {
			adoptions[target] = append(adoptions[target], e)
			continue
		}
		_, err = revisions.Alias(ctx, s.q, target, e.Event.Field, e.Alias, e.Event.AliasTypes()...)
		switch {
		case store.IsFailure(err):
			return err
		case err != nil:
			e.Event.Note, s.Refused = "not remapped: "+err.Error(), err
		case e.Event.Tracking.Dormant:
			e.Event.Note, e.Event.Remapped = drift.DormantNote, true
		default:
			e.Event.Note, e.Event.Remapped = drift.RemappedNote, true
		}
	}
	for target, edits := range adoptions {
		if err := adopt(ctx, s.q, target, edits); err != nil {
			return err
		}
	}
	return nil
}

func adopt(ctx context.Context, q store.Queries, target revisions.Target, edits []drift.Edit) error {
	var found []revisions.Discovery
	for _, e := range edits {
		found = append(found, revisions.Discovery{Event: e.EventType, Parent: e.Parent, Field: e.Field})
	}
	adopted, err := revisions.Adopt(ctx, q, target, found)
	if store.IsFailure(err) {
		return err
	}
	for _, e := range edits {
		switch {
		case err != nil:
			e.Event.Note = "not adopted: " + err.Error()
		case slices.Contains(adopted, fieldpath.Key(e.Parent, e.Field.Name)):
			e.Event.Note = "adopted into the contract"
			if e.Event.Family != "" {
				e.Event.Note += " of the family " + e.Event.Family
			}
		default:
			e.Event.Note = "not adopted: the contract has it already, or has no room for it"
		}
	}
	return nil
}

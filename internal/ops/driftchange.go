package ops

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"contractgateway/internal/health/drift"
	"contractgateway/internal/state/store"
	"contractgateway/internal/watch/monitor"
)

// driftAction changes one drift event, or refuses to.
type driftAction func(*monitor.DriftEditor, *drift.TrackedEvent, time.Time) error

// change is changeInFamily in a transaction of its own.
func (s DriftService) change(ctx context.Context, id int64, name string, act driftAction) (changed ChangedDrift, err error) {
	err = s.Store.Tx(ctx, store.LockIncidents, func(q store.Queries) error {
		changed, err = s.changeInFamily(ctx, q, id, name, act)
		return err
	})
	return changed, err
}

// changeInFamily acts on an event, and then on the open events for the same change on the other members of its
// family. One of those that refuses the action is left as it was.
func (s DriftService) changeInFamily(ctx context.Context, q store.Queries, id int64, name string, act driftAction) (changed ChangedDrift, err error) {
	var before drift.Event
	changed.Event, err = s.changeEvent(ctx, q, id, name, func(editor *monitor.DriftEditor, c *drift.TrackedEvent, now time.Time) error {
		before = c.Event // Pairing changes what the event is about.
		return act(editor, c, now)
	})
	if err != nil || changed.Family == "" {
		return changed, err
	}
	open, err := q.DriftEvents(ctx, store.DriftFilter{Limit: math.MaxInt32})
	if err != nil {
		return changed, err
	}
	for _, e := range open {
		e.Family = s.familyOf(e)
		if !before.SharedWith(e) && !changed.SharedWith(e) {
			continue
		}
		refusal, err := q.Savepoint(ctx, func() error {
			_, err := s.changeEvent(ctx, q, e.ID, name, act)
			return err
		})
		if store.IsFailure(refusal) || err != nil {
			return changed, errors.Join(refusal, err)
		}
		if refusal == nil {
			changed.Members = append(changed.Members, e.Topic)
		}
	}
	slices.Sort(changed.Members)
	changed.Members = slices.Compact(changed.Members)
	return changed, nil
}

// familyOf returns the family whose contract the event's topic has now, which may have changed since the event opened.
func (s DriftService) familyOf(e drift.Event) string {
	if e.Version == "" {
		return ""
	}
	return s.Catalog.Snapshot().Topic(e.Topic).Family
}

func (s DriftService) changeEvent(ctx context.Context, q store.Queries, id int64, name string, act driftAction) (drift.Event, error) {
	stored, err := q.DriftCase(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return drift.Event{}, Refuse(NotFound, fmt.Errorf("there is no drift event %d", id), "see `gateway drift list --all`")
	} else if err != nil {
		return drift.Event{}, err
	}
	editor, err := monitor.OpenDrift(ctx, q, stored.Topic)
	if err != nil {
		return drift.Event{}, err
	}
	c, now := &stored, storeNow()
	at := slices.IndexFunc(editor.Events, func(live *drift.TrackedEvent) bool { return live.ID == id })
	if at >= 0 {
		c = editor.Events[at]
	} else {
		later := editor.Successor(c)
		if later != nil {
			return drift.Event{}, Refuse(Conflict, fmt.Errorf("the change of drift %d has come back as drift %d", id, later.ID), "act on that one")
		}
		editor.Events = append(editor.Events, c)
	}
	c.Family = s.familyOf(c.Event)
	if err := act(editor, c, now); err != nil {
		return drift.Event{}, err
	}
	if err := editor.Save(ctx, s.Actor, now); err != nil {
		return drift.Event{}, err
	} else if editor.Refused != nil {
		return drift.Event{}, Refuse(Conflict, editor.Refused, "nothing was changed; accept it without --remap to get the next version")
	}
	return c.Event, q.Audit(ctx, store.AuditEntry{At: now, Actor: s.Actor, Action: name, Topic: c.Topic, Detail: fmt.Sprintf("drift %d: %s", id, c.Event)})
}

package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/health/drift"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/revisions"
	"contractgateway/internal/state/store"
	"contractgateway/internal/transport"
	"contractgateway/internal/watch/monitor"
)

// DriftService acts on drift events and baselines.
type DriftService struct {
	Store     *store.Store
	Catalog   *catalog.Catalog
	Transport transport.Transport
	Actor     string
}

// Drift returns the service for drift events and baselines.
func (o *Ops) Drift() DriftService {
	return DriftService{o.Store, o.Catalog, o.Transport, o.Actor}
}

// DriftEvent is a drift event, with the consumer groups that it may affect.
type DriftEvent struct {
	drift.Event
	Groups []string `json:"consumer_groups" doc:"The consumer groups that have offsets on the topic"`
}

// DriftEvents is a list of drift events.
type DriftEvents struct {
	Events        []DriftEvent `json:"events" doc:"Newest first"`
	More          bool         `json:"more,omitempty" doc:"True if older entries were left out because of the limit"`
	GroupsUnknown string       `json:"groups_unknown,omitempty" doc:"The error, if Kafka did not list all consumer groups"`
}

// List returns the drift events that match a filter. filter.Limit must be set.
func (s DriftService) List(ctx context.Context, filter store.DriftFilter) (DriftEvents, error) {
	limit := filter.Limit
	filter.Limit++
	found, err := s.Store.DriftEvents(ctx, filter)
	list := DriftEvents{Events: []DriftEvent{}, More: len(found) > limit}
	if err != nil || len(found) == 0 {
		return list, err
	}
	groups, err := consumerGroups(ctx, s.Transport)
	if err != nil {
		list.GroupsUnknown = err.Error()
	}
	for _, e := range found[:min(len(found), limit)] {
		list.Events = append(list.Events, DriftEvent{e, append([]string{}, groups[e.Topic]...)})
	}
	return list, nil
}

// DriftAcceptance holds the options for accepting a drift event.
type DriftAcceptance struct {
	Remap bool   `json:"remap,omitempty" doc:"Add the renamed field's new name to the contract as an alias, so that records are rewritten to use the old name. If the topic is not enforced, the event stays open"`
	To    string `json:"to,omitempty" maxLength:"4096" doc:"The new field that replaces the removed field. Setting it turns the event into a rename"`
}

// AcceptedDrift is an accepted drift event, with the contract's next version if the change needs one.
type AcceptedDrift struct {
	drift.Event
	Next    *revisions.Next `json:"next_version,omitempty" doc:"Present if the change breaks the contract. It is an unpublished next version that includes every accepted change"`
	Dormant bool            `json:"dormant,omitempty" doc:"True if the alias is stored, but no record will be rewritten until the topic is enforced"`
	NoNext  string          `json:"no_next_version,omitempty" doc:"The reason, if the contract needs a next version that could not be generated"`
}

// Accept closes a drift event as an intended change, and resumes the producers that it paused. An
// event may be accepted again, to remap its field or to get the contract's next version a second time.
func (s DriftService) Accept(ctx context.Context, id int64, options DriftAcceptance) (accepted AcceptedDrift, err error) {
	accepted.Event, err = s.changeEvent(ctx, id, "drift accept", func(q store.Queries, editor *monitor.DriftEditor, c *drift.TrackedEvent, now time.Time) error {
		rules := s.Catalog.Snapshot().Topic(c.Topic)
		if options.To != "" && options.To != c.To {
			var declared *contract.Contract
			if c.Version != "" {
				declared = monitor.DriftTerms(rules).Contract(c.Version)
			}
			if err := editor.Pair(c, options.To, declared, s.Actor, now); err != nil {
				return Refuse(Conflict, fmt.Errorf("drift %d cannot be paired with %s: %w", id, text.Quote(options.To), err), "`gateway drift check` shows the new fields")
			}
		}
		if options.Remap && c.WriterSchema != "" {
			return Refuse(Conflict, fmt.Errorf("drift %d cannot be remapped: its records name their schema, so they are never rewritten", id),
				"accept it without --remap to get the contract's next version")
		}
		if options.Remap && !c.Remappable {
			hint := "accept it without --remap"
			if c.Pairable() && c.Tracking.Evidence.Declared {
				hint = "name the field that has taken its place, with --to FIELD"
			}
			return Refuse(Conflict, fmt.Errorf("drift %d is not the rename of a contract's field in records", id), hint)
		}
		if options.Remap && !c.Remapped {
			editor.Remap(c)
			c.Tracking.Dormant = !rules.Rewrites()
		}
		if options.Remap && c.Tracking.Dormant {
			return nil
		}
		if c.State != drift.Accepted || c.Breaking() {
			editor.Accept(c, s.Actor, now)
		}
		if !c.Breaking() {
			return nil
		}
		next, err := nextVersion(ctx, q, editor, c.Version)
		if _, failed := errors.AsType[*store.Error](err); failed {
			return err
		} else if err != nil {
			accepted.NoNext = err.Error()
		} else {
			accepted.Next = &next
		}
		return nil
	})
	accepted.Dormant = accepted.Note == drift.DormantNote
	return accepted, err
}

func nextVersion(ctx context.Context, q store.Queries, editor *monitor.DriftEditor, version string) (revisions.Next, error) {
	history, err := q.ContractRevisions(ctx, editor.Name, version)
	if err != nil {
		return revisions.Next{}, err
	} else if len(history) == 0 {
		return revisions.Next{}, fmt.Errorf("version %s is not in the registry", version)
	}
	c, _, err := contract.Parse(editor.Name, []byte(history[0].Source))
	if err != nil {
		return revisions.Next{}, err
	}
	editor.Amend(c)
	return revisions.NextVersion(ctx, q, c)
}

// Ignore closes an open drift event and resumes the producers that it paused. The baseline does not change.
func (s DriftService) Ignore(ctx context.Context, id int64) (drift.Event, error) {
	return s.changeEvent(ctx, id, "drift ignore", func(_ store.Queries, _ *monitor.DriftEditor, c *drift.TrackedEvent, now time.Time) error {
		if c.State != drift.Open {
			return Refuse(Conflict, fmt.Errorf("drift %d is %s already", id, c.State), "see `gateway drift list` for the open events")
		}
		c.Ignore(s.Actor, now)
		return nil
	})
}

// Resume lets the producers that a drift event has paused send again. The event stays open.
func (s DriftService) Resume(ctx context.Context, id int64) (drift.Event, error) {
	return s.changeEvent(ctx, id, "drift resume", func(_ store.Queries, editor *monitor.DriftEditor, c *drift.TrackedEvent, _ time.Time) error {
		if len(c.Paused) == 0 {
			return Refuse(Conflict, fmt.Errorf("drift %d has paused no producer", id), "see `gateway drift list` for the events that have")
		}
		editor.Resume(c)
		return nil
	})
}

// Promote makes a drift event a finding of its topic's incident. The finding appears on the monitor's next pass.
func (s DriftService) Promote(ctx context.Context, id int64) (drift.Event, error) {
	return s.changeEvent(ctx, id, "drift promote", func(_ store.Queries, _ *monitor.DriftEditor, c *drift.TrackedEvent, _ time.Time) error {
		c.Promote(s.Actor)
		return nil
	})
}

func (s DriftService) changeEvent(ctx context.Context, id int64, action string,
	act func(store.Queries, *monitor.DriftEditor, *drift.TrackedEvent, time.Time) error,
) (event drift.Event, err error) {
	err = s.Store.Tx(ctx, store.LockIncidents, func(q store.Queries) error {
		stored, err := q.DriftCase(ctx, id)
		if errors.Is(err, store.ErrNotFound) {
			return Refuse(NotFound, fmt.Errorf("there is no drift event %d", id), "see `gateway drift list --all`")
		} else if err != nil {
			return err
		}
		editor, err := monitor.OpenDrift(ctx, q, stored.Topic)
		if err != nil {
			return err
		}
		c, now := &stored, storeNow()
		at := slices.IndexFunc(editor.Events, func(live *drift.TrackedEvent) bool { return live.ID == id })
		if at >= 0 {
			c = editor.Events[at]
		} else {
			later := editor.Successor(c)
			if later != nil {
				return Refuse(Conflict, fmt.Errorf("the change of drift %d has come back as drift %d", id, later.ID), "act on that one")
			}
			editor.Events = append(editor.Events, c)
		}
		if err := act(q, editor, c, now); err != nil {
			return err
		}
		if err := editor.Save(ctx, s.Actor, now); err != nil {
			return err
		} else if editor.Refused != nil {
			return Refuse(Conflict, editor.Refused, "nothing was changed; accept it without --remap to get the next version")
		}
		event = c.Event
		return q.Audit(ctx, store.AuditEntry{At: now, Actor: s.Actor, Action: action, Topic: c.Topic, Detail: fmt.Sprintf("drift %d: %s", id, c.Change)})
	})
	return event, err
}

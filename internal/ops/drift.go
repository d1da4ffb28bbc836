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

// Drift returns the DriftService.
func (o *Ops) Drift() DriftService {
	return DriftService{o.Store, o.Catalog, o.Transport, o.Actor}
}

// DriftEvent is an event, with all of its impact.
type DriftEvent struct {
	drift.Event
	Groups []string `json:"consumer_groups" doc:"The consumer groups that have offsets on the topic"`
}

// DriftEvents is a list of them.
type DriftEvents struct {
	Events        []DriftEvent `json:"events" doc:"Newest first"`
	More          bool         `json:"more,omitempty" doc:"The limit has left older ones out"`
	GroupsUnknown string       `json:"groups_unknown,omitempty" doc:"Why consumer groups may be missing"`
}

// DriftEvents lists at most filter.Limit, which must be set.
func (o DriftService) DriftEvents(ctx context.Context, filter store.DriftFilter) (DriftEvents, error) {
	limit := filter.Limit
	filter.Limit++
	found, err := o.Store.DriftEvents(ctx, filter)
	list := DriftEvents{Events: []DriftEvent{}, More: len(found) > limit}
	if err != nil || len(found) == 0 {
		return list, err
	}
	groups, err := consumerGroups(ctx, o.Transport)
	if err != nil {
		list.GroupsUnknown = err.Error()
	}
	for _, e := range found[:min(len(found), limit)] {
		list.Events = append(list.Events, DriftEvent{e, append([]string{}, groups[e.Topic]...)})
	}
	return list, nil
}

// DriftAcceptance says how to accept an event.
type DriftAcceptance struct {
	Remap bool   `json:"remap,omitempty" doc:"Give the contract a renamed field's new name as an alias, so that records are rewritten to the old one. On a topic that is not enforced, the event then stays open"`
	To    string `json:"to,omitempty" maxLength:"4096" doc:"The new field that has taken the place of one that is gone, which makes the event a rename"`
}

// AcceptedDrift is an accepted event, and the contract that goes with it.
type AcceptedDrift struct {
	drift.Event
	Next    *revisions.Next `json:"next_version,omitempty" doc:"The contract with all accepted changes, if this one breaks it. It is not published"`
	Dormant bool            `json:"dormant,omitempty" doc:"The alias is stored, but no record is rewritten until the topic is enforced"`
	NoNext  string          `json:"no_next_version,omitempty" doc:"Why a next version is needed but could not be written"`
}

// AcceptDrift settles an event and lifts its pauses. An event may be accepted
// again, to remap it after all or to get the next version once more.
func (o DriftService) AcceptDrift(ctx context.Context, id int64, how DriftAcceptance) (accepted AcceptedDrift, err error) {
	accepted.Event, err = o.changeDrift(ctx, id, "drift accept", func(q store.Queries, sheet *monitor.DriftEditor, c *drift.Case, now time.Time) error {
		rules := o.Catalog.Snapshot().Topic(c.Topic)
		if how.To != "" && how.To != c.To {
			var declared *contract.Contract
			if c.Version != "" {
				declared = monitor.DriftTerms(rules).Contract(c.Version)
			}
			if err := sheet.Pair(c, how.To, declared, o.Actor, now); err != nil {
				return Refuse(Conflict, fmt.Errorf("drift %d cannot be paired with %s: %w", id, text.Quote(how.To), err), "`gateway drift check` shows the new fields")
			}
		}
		if how.Remap && !c.Remappable {
			hint := "accept it without --remap"
			if c.Pairable() && c.Memory.Evidence.Declared {
				hint = "name the field that has taken its place, with --to FIELD"
			}
			return Refuse(Conflict, fmt.Errorf("drift %d is not the rename of a contract's field in records", id), hint)
		}
		if how.Remap && !c.Remapped {
			sheet.Remap(c)
			c.Memory.Dormant = !rules.Rewrites()
		}
		if how.Remap && c.Memory.Dormant {
			return nil
		}
		if c.State != drift.Accepted || c.Breaking() {
			sheet.Accept(c, o.Actor, now)
		}
		if !c.Breaking() {
			return nil
		}
		next, err := nextVersion(ctx, q, sheet, c.Version)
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

func nextVersion(ctx context.Context, q store.Queries, sheet *monitor.DriftEditor, version string) (revisions.Next, error) {
	history, err := q.ContractRevisions(ctx, sheet.Name, version)
	if err != nil {
		return revisions.Next{}, err
	} else if len(history) == 0 {
		return revisions.Next{}, fmt.Errorf("version %s is not in the registry", version)
	}
	c, _, err := contract.Parse(sheet.Name, []byte(history[0].Source))
	if err != nil {
		return revisions.Next{}, err
	}
	sheet.Amend(c)
	return revisions.NextVersion(ctx, q, c)
}

// IgnoreDrift settles an open event and lifts its pauses, but moves no baseline.
func (o DriftService) IgnoreDrift(ctx context.Context, id int64) (drift.Event, error) {
	return o.changeDrift(ctx, id, "drift ignore", func(_ store.Queries, _ *monitor.DriftEditor, c *drift.Case, now time.Time) error {
		if c.State != drift.Open {
			return Refuse(Conflict, fmt.Errorf("drift %d is %s already", id, c.State), "see `gateway drift list` for the open events")
		}
		c.Ignore(o.Actor, now)
		return nil
	})
}

// ResumeDrift lifts an event's pauses, and leaves it open.
func (o DriftService) ResumeDrift(ctx context.Context, id int64) (drift.Event, error) {
	return o.changeDrift(ctx, id, "drift resume", func(_ store.Queries, sheet *monitor.DriftEditor, c *drift.Case, _ time.Time) error {
		if len(c.Paused) == 0 {
			return Refuse(Conflict, fmt.Errorf("drift %d has paused no producer", id), "see `gateway drift list` for the events that have")
		}
		sheet.Resume(c)
		return nil
	})
}

// PromoteDrift makes an event a finding of its topic's incident, from the watch's next pass.
func (o DriftService) PromoteDrift(ctx context.Context, id int64) (drift.Event, error) {
	return o.changeDrift(ctx, id, "drift promote", func(_ store.Queries, _ *monitor.DriftEditor, c *drift.Case, _ time.Time) error {
		c.Promote(o.Actor)
		return nil
	})
}

func (o DriftService) changeDrift(ctx context.Context, id int64, action string,
	act func(store.Queries, *monitor.DriftEditor, *drift.Case, time.Time) error,
) (event drift.Event, err error) {
	err = o.Store.Tx(ctx, store.LockIncidents, func(q store.Queries) error {
		stored, err := q.DriftCase(ctx, id)
		if errors.Is(err, store.ErrNotFound) {
			return Refuse(NotFound, fmt.Errorf("there is no drift event %d", id), "see `gateway drift list --all`")
		} else if err != nil {
			return err
		}
		sheet, err := monitor.OpenDrift(ctx, q, stored.Topic)
		if err != nil {
			return err
		}
		c, now := &stored, stamp()
		if at := slices.IndexFunc(sheet.Cases, func(live *drift.Case) bool { return live.ID == id }); at >= 0 {
			c = sheet.Cases[at]
		} else if later := sheet.Successor(c); later != nil {
			return Refuse(Conflict, fmt.Errorf("the change of drift %d has come back as drift %d", id, later.ID), "act on that one")
		} else {
			sheet.Cases = append(sheet.Cases, c)
		}
		if err := act(q, sheet, c, now); err != nil {
			return err
		}
		if err := sheet.Save(ctx, o.Actor, now); err != nil {
			return err
		} else if sheet.Refused != nil {
			return Refuse(Conflict, sheet.Refused, "nothing was changed; accept it without --remap to get the next version")
		}
		event = c.Event
		return q.Audit(ctx, store.AuditEntry{At: now, Actor: o.Actor, Action: action, Topic: c.Topic, Detail: fmt.Sprintf("drift %d: %s", id, c.Change)})
	})
	return event, err
}

package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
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

// ChangedDrift is a drift event that has been acted on.
type ChangedDrift struct {
	drift.Event
	Members []string `json:"other_members,omitempty" doc:"The other topics of the family, whose open events for the same change were treated alike"`
}

// AcceptedDrift is an accepted drift event, with the contract's next version if the change needs one.
type AcceptedDrift struct {
	drift.Event
	Members []string        `json:"other_members,omitempty" doc:"The other topics of the family, whose open events for the same change were treated alike"`
	Next    *revisions.Next `json:"next_version,omitempty" doc:"Present if the change breaks the contract. It is an unpublished next version that includes every accepted change"`
	Dormant bool            `json:"dormant,omitempty" doc:"True if the alias is stored, but no record will be rewritten until the topic is enforced"`
	NoNext  string          `json:"no_next_version,omitempty" doc:"The reason, if the contract needs a next version that could not be generated"`
}

// ContractTopic returns the `topic` of the event's contract, which is a glob for a family.
func (a AcceptedDrift) ContractTopic() string { return cmp.Or(a.Family, a.Topic) }

// NextFile returns a name for the file of the next version, without the characters of a glob. Next must be set.
func (a AcceptedDrift) NextFile() string {
	name := strings.NewReplacer("*", "all", "?", "_", "[", "", "]", "").Replace(a.ContractTopic())
	return fmt.Sprintf("%s.v%s.yaml", name, a.Next.Version)
}

// Accept closes a drift event as an intended change, and resumes the producers that it paused. An
// event may be accepted again, to remap its field or to get the contract's next version a second time.
func (s DriftService) Accept(ctx context.Context, id int64, options DriftAcceptance) (accepted AcceptedDrift, err error) {
	err = s.Store.Tx(ctx, store.LockIncidents, func(q store.Queries) error {
		var own *monitor.DriftEditor
		breaking := false
		changed, err := s.changeInFamily(ctx, q, id, "drift accept", func(editor *monitor.DriftEditor, c *drift.TrackedEvent, now time.Time) error {
			err := s.accept(editor, c, options, now)
			if c.ID == id {
				own, breaking = editor, c.Breaking() && (!options.Remap || !c.Tracking.Dormant)
			}
			return err
		})
		accepted = AcceptedDrift{Event: changed.Event, Members: changed.Members, Dormant: changed.Note == drift.DormantNote}
		if err != nil || !breaking {
			return err
		}
		next, err := nextVersion(ctx, q, own, accepted)
		if _, failed := errors.AsType[*store.Error](err); failed {
			return err
		} else if err != nil {
			accepted.NoNext = err.Error()
		} else {
			accepted.Next = &next
		}
		return nil
	})
	return accepted, err
}

func (s DriftService) accept(editor *monitor.DriftEditor, c *drift.TrackedEvent, options DriftAcceptance, now time.Time) error {
	rules := s.Catalog.Snapshot().Topic(c.Topic)
	if options.To != "" && options.To != c.To {
		var declared *contract.Contract
		if c.Version != "" {
			declared = monitor.DriftTerms(rules).Contract(c.Version)
		}
		if err := editor.Pair(c, options.To, declared, s.Actor, now); err != nil {
			return Refuse(Conflict, fmt.Errorf("drift %d cannot be paired with %s: %w", c.ID, text.Quote(options.To), err), "`gateway drift check` shows the new fields")
		}
	}
	if options.Remap && c.NoRemap != "" {
		return Refuse(Conflict, fmt.Errorf("drift %d cannot be remapped: %s", c.ID, c.NoRemap), "accept it without --remap to get the contract's next version")
	}
	if options.Remap && !c.Remappable {
		hint := "accept it without --remap"
		if c.Pairable() && c.Tracking.Evidence.Declared {
			hint = "name the field that has taken its place, with --to FIELD"
		}
		return Refuse(Conflict, fmt.Errorf("drift %d is not the rename of a contract's field in records", c.ID), hint)
	}
	if options.Remap && !c.Remapped {
		editor.Remap(c)
		c.Tracking.Dormant = !rules.Rewrites()
	}
	if (!options.Remap || !c.Tracking.Dormant) && (c.State != drift.Accepted || c.Breaking()) {
		editor.Accept(c, s.Actor, now)
	}
	return nil
}

// nextVersion includes the changes that were accepted on the topic, and on the other members of its family.
func nextVersion(ctx context.Context, q store.Queries, editor *monitor.DriftEditor, accepted AcceptedDrift) (revisions.Next, error) {
	history, err := q.ContractRevisions(ctx, accepted.ContractTopic(), accepted.Version)
	if err != nil {
		return revisions.Next{}, err
	} else if len(history) == 0 {
		return revisions.Next{}, fmt.Errorf("version %s is not in the registry", accepted.Version)
	}
	c, _, err := contract.Parse(accepted.ContractTopic(), []byte(history[0].Source))
	if err != nil {
		return revisions.Next{}, err
	}
	var others []drift.TrackedEvent
	if accepted.Family != "" {
		others, err = q.FamilyDecisions(ctx, accepted.Family, storeNow().Add(-drift.ForgottenAfter))
		if err != nil {
			return revisions.Next{}, err
		}
	}
	editor.Amend(c, others...)
	return revisions.NextVersion(ctx, q, c)
}

// Ignore closes an open drift event and resumes the producers that it paused. The baseline does not change.
func (s DriftService) Ignore(ctx context.Context, id int64) (ChangedDrift, error) {
	return s.change(ctx, id, "drift ignore", func(_ *monitor.DriftEditor, c *drift.TrackedEvent, now time.Time) error {
		if c.State != drift.Open {
			return Refuse(Conflict, fmt.Errorf("drift %d is %s already", c.ID, c.State), "see `gateway drift list` for the open events")
		}
		c.Ignore(s.Actor, now)
		return nil
	})
}

// Resume lets the producers that a drift event has paused send again. The event stays open.
func (s DriftService) Resume(ctx context.Context, id int64) (ChangedDrift, error) {
	return s.change(ctx, id, "drift resume", func(editor *monitor.DriftEditor, c *drift.TrackedEvent, _ time.Time) error {
		if len(c.Paused) == 0 {
			return Refuse(Conflict, fmt.Errorf("drift %d has paused no producer", c.ID), "see `gateway drift list` for the events that have")
		}
		editor.Resume(c)
		return nil
	})
}

// Promote makes a drift event a finding of its topic's incident. The finding appears on the monitor's next pass.
func (s DriftService) Promote(ctx context.Context, id int64) (changed ChangedDrift, err error) {
	err = s.Store.Tx(ctx, store.LockIncidents, func(q store.Queries) error {
		changed.Event, err = s.changeEvent(ctx, q, id, "drift promote", func(_ *monitor.DriftEditor, c *drift.TrackedEvent, _ time.Time) error {
			c.Promote(s.Actor)
			return nil
		})
		return err
	})
	return changed, err
}

package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/store"
	"contractgateway/internal/transport"
)

// RolloutService manages the rollout, and forecasts what it will block.
type RolloutService struct {
	Store     *store.Store
	Catalog   *catalog.Catalog
	Transport transport.Transport
	Actor     string
}

// Rollout returns the RolloutService.
func (o *Ops) Rollout() RolloutService {
	return RolloutService{o.Store, o.Catalog, o.Transport, o.Actor}
}

// NewRollout asks for a window in which the existing topics are to get contracts.
type NewRollout struct {
	Window string `json:"window" doc:"How long until they are enforced, such as 6w"`
	DryRun bool   `json:"dry_run,omitempty" doc:"Store nothing, and answer with the status that it would have"`
}

// RolloutExtension moves the end of the window.
type RolloutExtension struct {
	By string `json:"by" doc:"How much later it ends, such as 2w. Once it has ended, this counts from now"`
}

var errNoRollout = Refuse(NotFound, errors.New("there is no rollout"), "start one with `gateway rollout start --window 6w`")

// StartRollout gives the window to each topic that exists, except those that
// are enforced already: for them it would be weeks without protection.
func (o RolloutService) StartRollout(ctx context.Context, asked NewRollout) (RolloutStatus, error) {
	window, err := positiveDuration("a rollout's window cannot be", asked.Window)
	if err != nil {
		return RolloutStatus{}, err
	}
	inKafka, err := listStreams(ctx, o.Transport)
	if err != nil {
		return RolloutStatus{}, Refuse(Unavailable, fmt.Errorf("cannot list the topics: %w", err),
			"a topic that is missed would be blocked at once, so nothing was stored; try again when Kafka answers")
	}
	view, err := o.readRollout(ctx)
	if err != nil {
		return RolloutStatus{}, err
	}
	now := stamp()
	rollout := &store.Rollout{Started: now, Ends: now.Add(window).Round(time.Second), Actor: o.Actor}
	policy := view.source.Rules
	policy.Overrides = nil
	rollout.Topics = slices.DeleteFunc(view.topics(inKafka), func(topic string) bool {
		return policy.Resolve(topic, view.highest[topic], now).Mode == contract.ModeEnforce
	})
	running := func(r *store.Rollout) error {
		if r == nil {
			return nil
		}
		return Refuse(Conflict, fmt.Errorf("%s started a rollout already, whose date is %s", r.Actor, r.Ends.Format(time.RFC3339)),
			"move its date with `gateway rollout extend`, or cancel it first")
	}
	err = running(view.source.Stored.Rollout)
	if err == nil && !asked.DryRun {
		err = o.changeRollout(ctx, "rollout start", func(stored *store.Rollout) (*store.Rollout, string, error) {
			return rollout, "observed topics have until " + rollout.Ends.Format(time.RFC3339), running(stored)
		})
	}
	if err != nil {
		return RolloutStatus{}, err
	}
	view.source.Stored.Rollout = rollout
	return o.describeRollout(view, view.topics(inKafka)), nil
}

// ExtendRollout also reopens a window that has ended. Its topics are then
// observed again, but their records are still stripped and renamed.
func (o RolloutService) ExtendRollout(ctx context.Context, asked RolloutExtension) (RolloutStatus, error) {
	by, err := positiveDuration("a rollout cannot be extended by", asked.By)
	if err != nil {
		return RolloutStatus{}, err
	}
	err = o.changeRollout(ctx, "rollout extend", func(r *store.Rollout) (*store.Rollout, string, error) {
		if r == nil {
			return nil, "", errNoRollout
		}
		was := r.Ends
		now := time.Now().UTC()
		if !now.Before(was) {
			r.Ends, r.Reopened = now.Round(time.Second), true
		}
		r.Ends = r.Ends.Add(by)
		return r, fmt.Sprintf("from %s to %s", was.Format(time.RFC3339), r.Ends.Format(time.RFC3339)), nil
	})
	if err != nil {
		return RolloutStatus{}, err
	}
	return o.RolloutStatus(ctx, "")
}

// RolloutCancelled is the answer to cancelling.
type RolloutCancelled struct {
	Cancelled bool     `json:"cancelled" doc:"False if there was no rollout"`
	Enforced  []string `json:"enforced" doc:"The topics that were waiting for the date, and that their policy now enforces at once"`
}

// CancelRollout leaves each topic to its own policy. That enforces a topic with
// a contract at once, so without force it refuses if that would block records.
func (o RolloutService) CancelRollout(ctx context.Context, force bool) (RolloutCancelled, error) {
	view, err := o.readRollout(ctx)
	if err != nil {
		return RolloutCancelled{}, err
	}
	result, without := RolloutCancelled{Enforced: []string{}}, view.source.Rules
	without.Overrides = nil
	for _, t := range o.describeRollout(view, view.topics(nil)).Topics {
		if t.Stage != StageWaiting || without.Resolve(t.Topic, view.highest[t.Topic], time.Now()).Mode != contract.ModeEnforce {
			continue
		}
		result.Enforced = append(result.Enforced, t.Topic)
		if t.Blocks() && !force {
			return RolloutCancelled{}, Refuse(Conflict, fmt.Errorf("without the rollout %s is enforced at once, and records of it would be blocked", t.Topic),
				"see `gateway rollout status`; extend the window instead, or cancel with --force")
		}
	}
	err = o.changeRollout(ctx, "rollout cancel", func(r *store.Rollout) (*store.Rollout, string, error) {
		if r == nil {
			return nil, "", errNoRollout
		}
		return nil, "its date was " + r.Ends.Format(time.RFC3339), nil
	})
	result.Cancelled = err == nil
	if errors.Is(err, errNoRollout) {
		err = nil
	}
	return result, err
}

// changeRollout stores what change makes of the stored one, and audits its detail.
func (o RolloutService) changeRollout(ctx context.Context, action string, change func(*store.Rollout) (*store.Rollout, string, error)) error {
	return o.Store.Tx(ctx, store.LockRules, func(q store.Queries) error {
		stored, err := q.Rollout(ctx)
		if err != nil {
			return err
		}
		next, detail, err := change(stored)
		if err != nil {
			return err
		}
		return q.SetRollout(ctx, next, store.AuditEntry{At: time.Now(), Actor: o.Actor, Action: action, Detail: detail})
	})
}

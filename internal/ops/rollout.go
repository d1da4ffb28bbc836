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

// RolloutService manages the rollout, and forecasts which records enforcement will block.
type RolloutService struct {
	Store     *store.Store
	Catalog   *catalog.Catalog
	Transport transport.Transport
	Actor     string
}

// Rollout returns the service for the rollout.
func (o *Ops) Rollout() RolloutService {
	return RolloutService{o.Store, o.Catalog, o.Transport, o.Actor}
}

// NewRollout is a request to start a rollout. The window is the time that existing topics have before they are enforced.
type NewRollout struct {
	Window string `json:"window" doc:"How long until the existing topics are enforced, such as 6w"`
	DryRun bool   `json:"dry_run,omitempty" doc:"Store nothing, and return the status that the rollout would have"`
}

// RolloutExtension is a request to move the end of the rollout's window.
type RolloutExtension struct {
	By string `json:"by" doc:"How much later the window ends, such as 2w. If the window has already ended, the time counts from now"`
}

var errNoRollout = Refuse(NotFound, errors.New("there is no rollout"), "start one with `gateway rollout start --window 6w`")

// Start begins a rollout for the existing topics. It leaves out topics that are already
// enforced, because the window would leave them unprotected for weeks.
func (s RolloutService) Start(ctx context.Context, request NewRollout) (RolloutStatus, error) {
	window, err := positiveDuration("a rollout's window cannot be", request.Window)
	if err != nil {
		return RolloutStatus{}, err
	}
	inKafka, err := listStreams(ctx, s.Transport)
	if err != nil {
		return RolloutStatus{}, Refuse(Unavailable, fmt.Errorf("cannot list the topics: %w", err),
			"a topic that is missed would be blocked at once, so nothing was stored; try again when Kafka answers")
	}
	view, err := s.read(ctx)
	if err != nil {
		return RolloutStatus{}, err
	}
	now := storeNow()
	rollout := &store.Rollout{Started: now, Ends: now.Add(window).Round(time.Second), Actor: s.Actor}
	policy := view.source.Rules
	policy.Overrides = nil
	rollout.Topics = slices.DeleteFunc(view.topics(inKafka), func(topic string) bool {
		return policy.Resolve(topic, view.contractOf(topic), now).Mode == contract.ModeEnforce
	})
	running := func(r *store.Rollout) error {
		if r == nil {
			return nil
		}
		return Refuse(Conflict, fmt.Errorf("%s started a rollout already, whose date is %s", r.Actor, r.Ends.Format(time.RFC3339)),
			"move its date with `gateway rollout extend`, or cancel it first")
	}
	err = running(view.source.Stored.Rollout)
	if err == nil && !request.DryRun {
		err = s.change(ctx, "rollout start", func(stored *store.Rollout) (*store.Rollout, string, error) {
			return rollout, "observed topics have until " + rollout.Ends.Format(time.RFC3339), running(stored)
		})
	}
	if err != nil {
		return RolloutStatus{}, err
	}
	view.source.Stored.Rollout = rollout
	return view.describe(view.topics(inKafka)), nil
}

// Extend moves the end of the rollout's window. If the window has already ended, its topics
// go back to being observed, but their fields are still stripped and renamed.
func (s RolloutService) Extend(ctx context.Context, request RolloutExtension) (RolloutStatus, error) {
	by, err := positiveDuration("a rollout cannot be extended by", request.By)
	if err != nil {
		return RolloutStatus{}, err
	}
	err = s.change(ctx, "rollout extend", func(r *store.Rollout) (*store.Rollout, string, error) {
		if r == nil {
			return nil, "", errNoRollout
		}
		previous := r.Ends
		now := time.Now().UTC()
		if !now.Before(previous) {
			r.Ends, r.Reopened = now.Round(time.Second), true
		}
		r.Ends = r.Ends.Add(by)
		return r, fmt.Sprintf("from %s to %s", previous.Format(time.RFC3339), r.Ends.Format(time.RFC3339)), nil
	})
	if err != nil {
		return RolloutStatus{}, err
	}
	return s.Status(ctx, "")
}

// RolloutCancelled is the result of cancelling a rollout.
type RolloutCancelled struct {
	Cancelled bool     `json:"cancelled" doc:"False if there was no rollout"`
	Enforced  []string `json:"enforced" doc:"The topics that were waiting for the rollout's date, and are now enforced by their own policy"`
}

// Cancel removes the rollout, so that each topic follows its own policy. By default that enforces every
// topic with a contract immediately, so without force Cancel refuses if records would then be blocked.
func (s RolloutService) Cancel(ctx context.Context, force bool) (RolloutCancelled, error) {
	view, err := s.read(ctx)
	if err != nil {
		return RolloutCancelled{}, err
	}
	result, without := RolloutCancelled{Enforced: []string{}}, view.source.Rules
	without.Overrides = nil
	for _, t := range view.describe(view.topics(nil)).Topics {
		if t.Stage != StageWaiting || without.Resolve(t.Topic, view.contractOf(t.Topic), time.Now()).Mode != contract.ModeEnforce {
			continue
		}
		result.Enforced = append(result.Enforced, t.Topic)
		if t.Blocks() && !force {
			return RolloutCancelled{}, Refuse(Conflict, fmt.Errorf("without the rollout %s is enforced at once, and records of it would be blocked", t.Topic),
				"see `gateway rollout status`; extend the window instead, or cancel with --force")
		}
	}
	err = s.change(ctx, "rollout cancel", func(r *store.Rollout) (*store.Rollout, string, error) {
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

// change replaces the stored rollout with the result of edit, which also returns the detail for the audit log.
func (s RolloutService) change(ctx context.Context, action string, edit func(*store.Rollout) (*store.Rollout, string, error)) error {
	return s.Store.Tx(ctx, store.LockRules, func(q store.Queries) error {
		stored, err := q.Rollout(ctx)
		if err != nil {
			return err
		}
		next, detail, err := edit(stored)
		if err != nil {
			return err
		}
		return q.SetRollout(ctx, next, store.AuditEntry{At: time.Now(), Actor: s.Actor, Action: action, Detail: detail})
	})
}

package revisions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/config"
	"contractgateway/internal/state/store"
)

// plan is a change that has been decided but not stored.
type plan struct {
	// versions is what Registry.Versions will return after the change.
	versions []Revision
	outcomes []Outcome
	writes   []func(ctx context.Context, q store.Queries, actor string, now time.Time) error
}

var errConcurrentChange = errors.New("the rules changed meanwhile")

// change runs decide outside any transaction, because compiling contracts can take longer than a
// lock may be held. It then commits the plan, or starts again if the rules have changed meanwhile.
func (r *Registry) change(ctx context.Context, options Options, decide func(*plan) error) ([]Outcome, error) {
	for {
		generation, err := r.store.RulesGeneration(ctx)
		if err != nil {
			return nil, err
		}
		p := plan{outcomes: []Outcome{}}
		if p.versions, err = r.Versions(ctx); err != nil {
			return nil, err
		}
		err = decide(&p)
		if errors.Is(err, ErrBreaking) {
			return p.outcomes, err
		} else if err != nil {
			return nil, err
		}
		if len(p.writes) > 0 && options.Check != nil {
			if err := options.Check(p.live()); err != nil {
				return nil, err
			}
		}
		if len(p.writes) > 0 && !options.DryRun {
			err = r.store.Tx(ctx, store.LockRules, func(q store.Queries) error { return p.commit(ctx, q, options.Actor, generation) })
		}
		if err == nil {
			return p.outcomes, nil
		} else if !errors.Is(err, errConcurrentChange) {
			return nil, err
		}
	}
}

func (p *plan) commit(ctx context.Context, q store.Queries, actor string, decidedAt int64) error {
	generation, err := q.RulesGeneration(ctx)
	if err != nil {
		return err
	}
	if generation != decidedAt {
		return errConcurrentChange
	}
	now := time.Now()
	for _, write := range p.writes {
		if err := write(ctx, q, actor, now); err != nil {
			return err
		}
	}
	return q.RulesChanged(ctx)
}

// find returns the index of a contract's version in p.versions, or the index at which to insert it.
func (p *plan) find(c *contract.Contract) (at int, found bool) {
	return slices.BinarySearchFunc(p.versions, c, func(v Revision, c *contract.Contract) int { return CompareIdentity(v.Contract, c) })
}

func (p *plan) liveBelow(at int, topic string) *contract.Contract {
	for _, v := range slices.Backward(p.versions[:at]) {
		if v.Topic == topic && v.RetiredAt.IsZero() {
			return v.Contract
		}
	}
	return nil
}

func (p *plan) live() (live []*contract.Contract) {
	for _, v := range p.versions {
		if v.RetiredAt.IsZero() {
			live = append(live, v.Contract)
		}
	}
	return live
}

// addWeakenings adds to each outcome the safeguards that the plan removes, compared with the
// contracts in before. Without Force, it marks those outcomes as Refused.
func (p *plan) addWeakenings(before []*contract.Contract, options Options) {
	after, lost := p.live(), map[string]config.Losses{}
	for i := range p.outcomes {
		o := &p.outcomes[i]
		if o.Action == Unchanged {
			continue
		}
		if lost[o.Topic] == nil {
			lost[o.Topic] = options.Policy.WeakeningsOf(o.Topic, before, after, time.Now())
		}
		o.Changes = config.WithWeakenings(o.Changes, lost[o.Topic][o.Version])
		if options.Force || !o.Weakens() {
			continue
		}
		if o.Action == Created || o.Action == Revised {
			o.Revision--
		}
		o.Action = Refused
	}
}

// Weakens reports whether one of the changes takes a safeguard away.
func (o Outcome) Weakens() bool { return slices.ContainsFunc(o.Changes, weakens) }

func weakens(c contract.Change) bool { return c.Weakens }

// weakeningError is an ErrBreaking that publishing under a new version would not avoid.
type weakeningError struct{ Outcome }

func (e weakeningError) Error() string {
	first := e.Changes[slices.IndexFunc(e.Changes, weakens)]
	return fmt.Sprintf("%s version %s: the change weakens the topic's policy: %s", e.Topic, e.Version, first.Detail)
}

func (weakeningError) Is(target error) bool { return target == ErrBreaking }

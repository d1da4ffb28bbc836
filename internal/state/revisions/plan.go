package revisions

import (
	"context"
	"errors"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/state/store"
)

// plan is a change that has been decided but not stored.
type plan struct {
	// versions is what Versions will return afterwards.
	versions []Revision
	outcomes []Outcome
	writes   []func(ctx context.Context, q store.Queries, actor string, now time.Time) error
}

var errOvertaken = errors.New("the rules changed meanwhile")

// change decides outside any transaction, since compiling contracts can take
// longer than a lock may be held. If the rules change meanwhile it starts again.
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
		if err := decide(&p); errors.Is(err, ErrBreaking) {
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
		} else if !errors.Is(err, errOvertaken) {
			return nil, err
		}
	}
}

func (p *plan) commit(ctx context.Context, q store.Queries, actor string, decidedAt int64) error {
	if generation, err := q.RulesGeneration(ctx); err != nil {
		return err
	} else if generation != decidedAt {
		return errOvertaken
	}
	now := time.Now()
	for _, write := range p.writes {
		if err := write(ctx, q, actor, now); err != nil {
			return err
		}
	}
	return q.RulesChanged(ctx)
}

// find returns where a contract's version is in p.versions, or would be.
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

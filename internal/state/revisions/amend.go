package revisions

import (
	"context"
	"fmt"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/state/store"
)

// Amend works inside the caller's transaction. It gives edit a copy of a live
// version's contract, and stores the result as a new revision if that differs
// and breaks nobody. Any error but the store's own leaves the transaction usable.
func Amend(ctx context.Context, q store.Queries, topic string, version contract.Version, actor string, edit func(*contract.Contract) error) (Outcome, error) {
	if err := q.HoldRules(ctx); err != nil {
		return Outcome{}, err
	}
	rows, err := q.NewestRevisions(ctx, false)
	if err != nil {
		return Outcome{}, err
	}
	rows = slices.DeleteFunc(rows, func(r store.ContractRevision) bool { return r.Topic != topic || r.Version != version.String() })
	if len(rows) == 0 {
		return Outcome{}, fmt.Errorf("a live version %s of %s %w", version, text.Quote(topic), ErrNotFound)
	}
	twins, err := new(Registry).read([]store.ContractRevision{rows[0], rows[0]})
	if err != nil {
		return Outcome{}, err
	}
	p, edited := plan{versions: twins[:1]}, twins[1].Contract
	if err = edit(edited); err == nil {
		err = p.apply(edited, false)
	}
	if err != nil {
		return Outcome{}, invalid(edited, err)
	}
	if err := p.refusals(); err != nil || len(p.writes) == 0 {
		return p.outcomes[0], err
	}
	if err := p.writes[0](ctx, q, actor, time.Now()); err != nil {
		return Outcome{}, err
	}
	return p.outcomes[0], q.RulesChanged(ctx)
}

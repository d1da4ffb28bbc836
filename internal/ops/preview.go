package ops

import (
	"context"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/revisions"
	"contractgateway/internal/state/store"
)

// preview returns the rules that contracts would give, with what else the registry holds now.
func preview(ctx context.Context, db *store.Store, rules *catalog.Catalog, contracts []*contract.Contract) (_ *catalog.Snapshot, err error) {
	source, now := rules.Source(), time.Now()
	source.Contracts = contracts
	if source.Stored, err = db.Rules(ctx, now); err != nil {
		return nil, err
	}
	return rules.Preview(source, now)
}

// liveContracts returns the registry's, except that a topic whose contracts this replica cannot load has its last known ones.
func liveContracts(ctx context.Context, db *store.Store, rules *catalog.Catalog) ([]*contract.Contract, error) {
	live, err := revisions.New(db).Live(ctx)
	if err != nil {
		return nil, err
	}
	return rules.WithoutHeld(rules.Source(), live, revisions.Contracts(live)), nil
}

package ops

import (
	"context"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/revisions"
	"contractgateway/internal/state/store"
)

// preview compiles the given contracts with the registry's other current rules, without putting the result in force.
func preview(ctx context.Context, db *store.Store, rules *catalog.Catalog, contracts []*contract.Contract) (_ *catalog.Snapshot, err error) {
	source, now := rules.Source(), time.Now()
	source.Contracts = contracts
	if source.Stored, err = db.Rules(ctx, now); err != nil {
		return nil, err
	}
	return rules.Preview(source, now)
}

// liveContracts returns the registry's live contracts. If this replica cannot load a topic's
// contracts, the result has the last contracts that it could load for that topic.
func liveContracts(ctx context.Context, db *store.Store, rules *catalog.Catalog) ([]*contract.Contract, error) {
	live, err := revisions.New(db).Live(ctx)
	if err != nil {
		return nil, err
	}
	return rules.KeepLastUsable(rules.Source(), live, revisions.Contracts(live)), nil
}

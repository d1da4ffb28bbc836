package registry

import (
	"context"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/store"
)

// Options says who makes a change, and how.
type Options struct {
	// Actor is the name for the revision and the audit log.
	Actor string
	// DryRun decides everything and stores nothing.
	DryRun bool
	// Force stores an edit that would otherwise need a new version.
	Force bool
	// Check, if set, may refuse the contracts that would be live afterwards,
	// even under Force. It runs outside any transaction, and perhaps twice.
	Check func(live []*contract.Contract) error
}

// Action is what Apply does with one contract.
type Action string

// The actions.
const (
	Created   Action = "created"
	Revised   Action = "revised"
	Unchanged Action = "unchanged"
)

// Outcome is what became of one contract.
type Outcome struct {
	Topic    string           `json:"topic"`
	Version  contract.Version `json:"version"`
	Revision int              `json:"revision"`
	Action   Action           `json:"action"`
}

// Apply publishes all of the contracts or none, and leaves other versions as they are.
func (r *Registry) Apply(ctx context.Context, contracts []*contract.Contract, options Options) (outcomes []Outcome, err error) {
	versions, err := r.Versions(ctx)
	if err != nil {
		return nil, err
	}
	live := slices.Clone(contracts)
	for _, v := range versions {
		if !slices.ContainsFunc(contracts, func(c *contract.Contract) bool { return byIdentity(c, v.Contract) == 0 }) {
			live = append(live, v.Contract)
		}
	}
	if options.Check != nil {
		if err := options.Check(live); err != nil {
			return nil, err
		}
	}
	return outcomes, r.store.Tx(ctx, store.LockRules, func(q store.Queries) error {
		for _, c := range contracts {
			outcome, source := Outcome{c.Topic, c.Version, 1, Created}, c.YAML()
			if i := slices.IndexFunc(versions, func(v Revision) bool { return byIdentity(c, v.Contract) == 0 }); i >= 0 {
				outcome.Revision, outcome.Action = versions[i].Number+1, Revised
				if versions[i].Source == source {
					outcome.Revision, outcome.Action = versions[i].Number, Unchanged
				}
			}
			if outcomes = append(outcomes, outcome); outcome.Action == Unchanged || options.DryRun {
				continue
			}
			err := q.AddRevision(ctx, store.ContractRevision{Topic: c.Topic, Version: c.Version.String(),
				Number: outcome.Revision, At: time.Now(), Actor: options.Actor, Format: format, Source: source})
			if err != nil {
				return err
			}
			if err := q.RulesChanged(ctx); err != nil {
				return err
			}
		}
		return nil
	})
}

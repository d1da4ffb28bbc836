package revisions

import (
	"context"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/state/store"
)

// A version is retired from the moment of its sunset. Every reader works that out from the contract, so it holds while
// the registry is down and before RecordSunsets has run.

// retireAtSunsets sets RetiredAt on the versions that a sunset has retired by the given time, and returns those.
// The versions must be sorted by topic and version.
func retireAtSunsets(versions []Revision, at time.Time) (retired []Revision) {
	topics := map[string][]*contract.Contract{}
	for _, v := range versions {
		if v.RetiredAt.IsZero() {
			topics[v.Topic] = append(topics[v.Topic], v.Contract)
		}
	}
	for i, v := range versions {
		if v.RetiredAt.IsZero() && v.Contract.SunsetPassed(at) && !slices.Contains(contract.AfterSunsets(topics[v.Topic], at), v.Contract) {
			versions[i].RetiredAt = v.Contract.Sunset
			retired = append(retired, versions[i])
		}
	}
	return retired
}

// NextSunset returns the earliest time at which RecordSunsets has work in these rows. It may be past, or zero for never.
func (r *Registry) NextSunset(rows []store.ContractRevision) time.Time {
	versions := r.parse(withoutRetired(rows))
	dates := contract.Sunsets(Contracts(versions))
	if len(dates) == 0 {
		return time.Time{}
	}
	dates = contract.Sunsets(Contracts(retireAtSunsets(versions, dates[len(dates)-1])))
	if len(dates) == 0 {
		return time.Time{}
	}
	return dates[0]
}

// RecordSunsets stores the retirement of each version whose sunset has passed, with an audit entry, and
// returns those versions. If several replicas call it, each retirement is stored and returned once.
func (r *Registry) RecordSunsets(ctx context.Context) (retired []Revision, err error) {
	err = r.store.Tx(ctx, store.LockRules, func(q store.Queries) error {
		rows, err := q.NewestRevisions(ctx, false)
		if err != nil {
			return err
		}
		now := time.Now()
		retired = retireAtSunsets(r.parse(rows), now)
		for _, v := range retired {
			if err := recordSunset(ctx, q, v.Contract, v.RetiredAt, store.AuditEntry{At: now, Actor: gatewayActor}); err != nil {
				return err
			}
		}
		if len(retired) == 0 {
			return nil
		}
		return q.RulesChanged(ctx)
	})
	if err != nil {
		return nil, err
	}
	return retired, nil
}

// recordSunset retires c's version as of at. The entry has the time and the actor for the audit log.
func recordSunset(ctx context.Context, q store.Queries, c *contract.Contract, at time.Time, entry store.AuditEntry) error {
	if err := q.RetireVersion(ctx, c.Topic, c.Version.String(), at); err != nil {
		return err
	}
	entry.Action, entry.Topic = "sunset", c.Topic
	entry.Detail = "retired version " + c.Version.String() + ", whose sunset was " + c.Sunset.UTC().Format(time.RFC3339)
	return q.Audit(ctx, entry)
}

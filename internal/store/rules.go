package store

import (
	"context"
	"time"
)

// Rules is what the store holds, besides contracts, that decides verdicts. Each
// replica keeps a copy on disk, as JSON.
type Rules struct {
	Overrides []Override `json:"overrides"`
	Breaches  []Breach   `json:"breaches"`
}

// Rules reads them. Read RulesGeneration first, so that a change made meanwhile
// is read again.
func (q Queries) Rules(ctx context.Context, now time.Time) (rules Rules, err error) {
	if rules.Overrides, err = q.Overrides(ctx, now); err != nil {
		return rules, err
	}
	rules.Breaches, err = q.Breaches(ctx)
	return rules, err
}

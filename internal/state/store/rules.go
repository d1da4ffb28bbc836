package store

import (
	"context"
	"time"
)

// Rules is everything in the store, apart from contracts, that affects verdicts. Each
// replica keeps a copy on disk, as JSON.
type Rules struct {
	Overrides []Override `json:"overrides"`
	Breaches  []Breach   `json:"breaches"`
	Pauses    []Pause    `json:"pauses"`
	Rollout   *Rollout   `json:"rollout,omitempty"`
}

// Rules reads the stored rules. Call RulesGeneration first, so that the next poll notices a
// change made during the read.
func (q Queries) Rules(ctx context.Context, now time.Time) (rules Rules, err error) {
	if rules.Overrides, err = q.Overrides(ctx, now); err != nil {
		return rules, err
	}
	if rules.Breaches, err = q.Breaches(ctx); err != nil {
		return rules, err
	}
	if rules.Pauses, err = q.Pauses(ctx); err != nil {
		return rules, err
	}
	rules.Rollout, err = q.Rollout(ctx)
	return rules, err
}

// auditRules stores an audit entry for a change of the rules, and calls RulesChanged.
func (q Queries) auditRules(ctx context.Context, entry AuditEntry) error {
	if err := q.Audit(ctx, entry); err != nil {
		return err
	}
	return q.RulesChanged(ctx)
}

// RulesChanged raises the generation, which makes every replica reload the rules. Call it in
// the transaction that changes them.
func (q Queries) RulesChanged(ctx context.Context) error {
	if err := q.AlsoLockRules(ctx); err != nil {
		return err
	}
	_, err := q.nextInSequence(ctx, "rules")
	return err
}

// RulesChangedAfter is RulesChanged for a database that has lost data. It also raises the
// generation above a generation that a replica saw before the loss.
func (q Queries) RulesChangedAfter(ctx context.Context, generation int64) error {
	if err := q.RulesChanged(ctx); err != nil {
		return err
	}
	return q.exec(ctx, `UPDATE sequences SET last = $1 WHERE name = 'rules' AND last < $1`, generation+1)
}

// RulesGeneration returns a number that rises with each change of the rules.
func (q Queries) RulesGeneration(ctx context.Context) (int64, error) {
	return q.lastInSequence(ctx, "rules")
}

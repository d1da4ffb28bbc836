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
	Pauses    []Pause    `json:"pauses"`
	Rollout   *Rollout   `json:"rollout,omitempty"`
}

// Rules reads them. Read RulesGeneration first, so that a change made meanwhile
// is read again.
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

// auditRules logs a change of the rules, and tells the replicas.
func (q Queries) auditRules(ctx context.Context, entry AuditEntry) error {
	if err := q.Audit(ctx, entry); err != nil {
		return err
	}
	return q.RulesChanged(ctx)
}

// RulesChanged tells every replica to read the rules again. It belongs in the
// transaction that changes them.
func (q Queries) RulesChanged(ctx context.Context) error {
	if err := q.HoldRules(ctx); err != nil {
		return err
	}
	_, err := q.next(ctx, "rules")
	return err
}

// RulesChangedAfter is RulesChanged in a database that has lost data. It also
// moves the generation past one that a replica has seen.
func (q Queries) RulesChangedAfter(ctx context.Context, generation int64) error {
	if err := q.RulesChanged(ctx); err != nil {
		return err
	}
	_, err := q.exec(ctx, `UPDATE sequences SET last = $1 WHERE name = 'rules' AND last < $1`, generation+1)
	return err
}

// RulesGeneration counts the calls of RulesChanged.
func (q Queries) RulesGeneration(ctx context.Context) (int64, error) {
	return q.last(ctx, "rules")
}

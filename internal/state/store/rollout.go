package store

import (
	"context"
	"errors"
	"time"
)

// Rollout is the window after which every topic needs a contract.
type Rollout struct {
	Started time.Time `json:"started"`
	Ends    time.Time `json:"ends"`
	Actor   string    `json:"actor"`
	// Topics existed at the start, and only they get the window. It is sorted.
	Topics []string `json:"topics"`
	// Reopened says that the window was extended after it had ended.
	Reopened bool `json:"reopened,omitempty"`
}

// Rollout is nil if none was started, or it was cancelled.
func (q Queries) Rollout(ctx context.Context) (*Rollout, error) {
	r, err := one(ctx, q, func(r *Rollout) []any { return []any{&r.Started, &r.Ends, &r.Actor, asJSON(&r.Topics), &r.Reopened} }, `
		SELECT started, ends, actor, topics, reopened FROM rollout`)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return &r, err
}

// SetRollout replaces the rollout, or with nil removes it, and logs the entry.
// It belongs in a transaction under LockRules.
func (q Queries) SetRollout(ctx context.Context, r *Rollout, entry AuditEntry) error {
	_, err := q.exec(ctx, `DELETE FROM rollout`)
	if err == nil && r != nil {
		_, err = q.exec(ctx, `INSERT INTO rollout (id, started, ends, actor, topics, reopened) VALUES (1, $1, $2, $3, $4, $5)`,
			r.Started, r.Ends, r.Actor, asJSON(&r.Topics), r.Reopened)
	}
	if err != nil {
		return err
	}
	return q.auditRules(ctx, entry)
}

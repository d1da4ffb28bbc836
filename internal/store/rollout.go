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
}

// Rollout is nil if none was started, or it was cancelled.
func (q Queries) Rollout(ctx context.Context) (*Rollout, error) {
	r, err := one(ctx, q, func(r *Rollout) []any { return []any{&r.Started, &r.Ends, &r.Actor, asJSON(&r.Topics)} }, `
		SELECT started, ends, actor, topics FROM rollout`)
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
		_, err = q.exec(ctx, `INSERT INTO rollout (id, started, ends, actor, topics) VALUES (1, $1, $2, $3, $4)`,
			r.Started, r.Ends, r.Actor, asJSON(&r.Topics))
	}
	if err != nil {
		return err
	}
	return q.auditRules(ctx, entry)
}

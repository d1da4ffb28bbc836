package store

import (
	"context"
	"errors"
	"time"
)

// Rollout is a grace period, after which every topic needs a contract.
type Rollout struct {
	Started time.Time `json:"started"`
	Ends    time.Time `json:"ends"`
	Actor   string    `json:"actor"`
	// Topics lists, sorted, the topics that existed at the start. Only they get the grace period.
	Topics []string `json:"topics"`
	// Reopened means that the rollout was extended after it had ended.
	Reopened bool `json:"reopened,omitempty"`
}

// Rollout returns the rollout, or nil if none was started or it was cancelled.
func (q Queries) Rollout(ctx context.Context) (*Rollout, error) {
	r, err := one(ctx, q, func(r *Rollout) []any { return []any{&r.Started, &r.Ends, &r.Actor, asJSON(&r.Topics), &r.Reopened} }, `
		SELECT started, ends, actor, topics, reopened FROM rollout`)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return &r, err
}

// SetRollout replaces the rollout, or removes it if r is nil, and stores the audit entry.
// Call it in a transaction under LockRules.
func (q Queries) SetRollout(ctx context.Context, r *Rollout, entry AuditEntry) error {
	err := q.exec(ctx, `DELETE FROM rollout`)
	if err == nil && r != nil {
		err = q.exec(ctx, `INSERT INTO rollout (id, started, ends, actor, topics, reopened) VALUES (1, $1, $2, $3, $4, $5)`,
			r.Started, r.Ends, r.Actor, asJSON(&r.Topics), r.Reopened)
	}
	if err != nil {
		return err
	}
	return q.auditRules(ctx, entry)
}

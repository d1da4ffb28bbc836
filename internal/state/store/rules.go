package store

import (
	"context"
	"errors"
	"time"

	"contractgateway/contract"
)

// Rules is everything in the store, apart from contracts, that affects verdicts. Each
// replica keeps a copy on disk, as JSON.
type Rules struct {
	Overrides []Override `json:"overrides"`
	Breaches  []Breach   `json:"breaches"`
	Pauses    []Pause    `json:"pauses"`
	Rollout   *Rollout   `json:"rollout,omitempty"`
	// SchemaVersions holds only choices of live versions.
	SchemaVersions []SchemaVersion `json:"schema_versions,omitempty"`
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
	rules.SchemaVersions, err = q.SchemaVersions(ctx)
	if err != nil {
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

// Override is a mode that an operator has set for a limited time.
type Override struct {
	// Topic is empty for an override of all topics.
	Topic  string        `json:"topic"`
	Mode   contract.Mode `json:"mode"`
	Set    time.Time     `json:"set"`
	Until  time.Time     `json:"until"`
	Actor  string        `json:"actor"`
	Reason string        `json:"reason"`
}

// Overrides lists the overrides that have not ended by now, newest first.
func (q Queries) Overrides(ctx context.Context, now time.Time) ([]Override, error) {
	return list(ctx, q, func(o *Override) []any { return []any{&o.Topic, &o.Mode, &o.Set, &o.Until, &o.Actor, &o.Reason} }, `
		SELECT topic, mode, set_at, ends, actor, reason FROM overrides WHERE ends > $1 ORDER BY position DESC`, now)
}

// SetOverride replaces the topic's override, and deletes all overrides that have ended. Call
// it in a transaction under LockRules.
func (q Queries) SetOverride(ctx context.Context, o Override) error {
	if err := q.exec(ctx, `DELETE FROM overrides WHERE topic = $1 OR ends <= $2`, o.Topic, o.Set); err != nil {
		return err
	}
	// A sequence orders the overrides, because the replicas' clocks may differ.
	position, err := q.nextInSequence(ctx, "overrides")
	if err != nil {
		return err
	}
	err = q.exec(ctx, `INSERT INTO overrides (topic, position, mode, set_at, ends, actor, reason) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
		o.Topic, position, string(o.Mode), o.Set, o.Until, o.Actor, o.Reason)
	if err != nil {
		return err
	}
	return q.RulesChanged(ctx)
}

// ClearOverride removes the topic's override. Call it in a transaction under LockRules.
func (q Queries) ClearOverride(ctx context.Context, topic string) error {
	if err := q.exec(ctx, `DELETE FROM overrides WHERE topic = $1`, topic); err != nil {
		return err
	}
	return q.RulesChanged(ctx)
}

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

package store

import (
	"context"
	"time"

	"contractgateway/contract"
)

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

package store

import (
	"context"
	"time"
)

// AuditEntry says who changed what.
type AuditEntry struct {
	ID int64     `json:"id"`
	At time.Time `json:"at"`
	// Actor is a token's name, or "gateway" for what it did by itself.
	Actor string `json:"actor"`
	// Action is a command's name, such as "apply" or "incidents mute".
	Action string `json:"action"`
	// Topic is empty for a change to all of them.
	Topic  string `json:"topic"`
	Detail string `json:"detail"`
}

// Audit logs a change, and belongs in its transaction. It ignores the entry's ID.
func (q Queries) Audit(ctx context.Context, e AuditEntry) error {
	if err := q.HoldRules(ctx); err != nil {
		return err
	}
	id, err := q.next(ctx, "audit")
	if err != nil {
		return err
	}
	_, err = q.exec(ctx, `INSERT INTO audit (id, at, actor, action, topic, detail) VALUES ($1, $2, $3, $4, $5, $6)`,
		id, e.At, e.Actor, e.Action, e.Topic, e.Detail)
	return err
}

// AuditLog returns the newest entries first: one topic's, or all if topic is empty.
func (q Queries) AuditLog(ctx context.Context, topic string, limit int) ([]AuditEntry, error) {
	return list(ctx, q, func(e *AuditEntry) []any { return []any{&e.ID, &e.At, &e.Actor, &e.Action, &e.Topic, &e.Detail} }, `
		SELECT id, at, actor, action, topic, detail FROM audit
		WHERE $1 = '' OR topic = $1 ORDER BY id DESC LIMIT $2`, topic, limit)
}

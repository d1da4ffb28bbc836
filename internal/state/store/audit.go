package store

import (
	"context"
	"time"
)

// AuditEntry says who changed what.
type AuditEntry struct {
	ID int64     `json:"id"`
	At time.Time `json:"at"`
	// Actor is the name of an API token, or "gateway" for a change that the gateway made by itself.
	Actor string `json:"actor"`
	// Action is a command's name, such as "apply" or "incidents mute".
	Action string `json:"action"`
	// Topic is empty for a change to all topics.
	Topic  string `json:"topic"`
	Detail string `json:"detail"`
}

// Audit adds an entry to the audit log, and ignores e.ID. Call it in the transaction that makes the change.
func (q Queries) Audit(ctx context.Context, e AuditEntry) error {
	if err := q.AlsoLockRules(ctx); err != nil {
		return err
	}
	_, err := q.insertNumbered(ctx, "audit", "at, actor, action, topic, detail", e.At, e.Actor, e.Action, e.Topic, e.Detail)
	return err
}

// AuditLog returns a topic's entries, newest first. An empty topic selects all entries.
func (q Queries) AuditLog(ctx context.Context, topic string, limit int) ([]AuditEntry, error) {
	return list(ctx, q, func(e *AuditEntry) []any { return []any{&e.ID, &e.At, &e.Actor, &e.Action, &e.Topic, &e.Detail} }, `
		SELECT id, at, actor, action, topic, detail FROM audit
		WHERE $1 = '' OR topic = $1 ORDER BY id DESC LIMIT $2`, topic, limit)
}

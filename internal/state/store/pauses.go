package store

import (
	"context"
	"fmt"
	"time"

	"contractgateway/internal/base/text"
)

// MaxPauses limits the pauses of all topics together. Producers choose their own names, so there could be any number.
const MaxPauses = 1000

// ErrTooManyPauses is returned by Pause at the limit. The transaction is still usable afterwards.
var ErrTooManyPauses = fmt.Errorf("%s are paused already; resume some", text.Count(MaxPauses, "producer"))

// Pause makes each record of one producer on one topic a violation.
type Pause struct {
	Topic    string    `json:"topic"`
	Producer string    `json:"producer"`
	Since    time.Time `json:"since"`
	Actor    string    `json:"actor"`
	// Reason is copied into dead letters, so it must not hold values from records.
	Reason string `json:"reason"`
}

// Pauses lists the pauses of all topics.
func (q Queries) Pauses(ctx context.Context) ([]Pause, error) {
	return list(ctx, q, func(p *Pause) []any { return []any{&p.Topic, &p.Producer, &p.Since, &p.Actor, &p.Reason} }, `
		SELECT topic, producer, since, actor, reason FROM pauses ORDER BY topic, producer`)
}

// Pause stores a pause and an audit entry, unless the producer is already paused. Call it in
// a transaction, under any lock.
func (q Queries) Pause(ctx context.Context, p Pause) (paused bool, err error) {
	if err := q.AlsoLockRules(ctx); err != nil {
		return false, err
	}
	others, err := one(ctx, q, scalar[int64], `SELECT COUNT(*) FROM pauses WHERE topic <> $1 OR producer <> $2`, p.Topic, p.Producer)
	if err != nil {
		return false, err
	}
	if others >= MaxPauses {
		return false, ErrTooManyPauses
	}
	added, err := q.execCounted(ctx, `INSERT INTO pauses (topic, producer, since, actor, reason) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
		p.Topic, p.Producer, p.Since, p.Actor, p.Reason)
	if err != nil || added == 0 {
		return false, err
	}
	return true, q.auditRules(ctx, AuditEntry{
		At: p.Since, Actor: p.Actor, Action: "drift pause", Topic: p.Topic, Detail: "paused producer " + p.Producer + ": " + p.Reason,
	})
}

// Resume ends a pause and stores an audit entry, if the producer is paused. Call it in a transaction, under any lock.
func (q Queries) Resume(ctx context.Context, topic, producer, actor string, now time.Time) (resumed bool, err error) {
	if err := q.AlsoLockRules(ctx); err != nil {
		return false, err
	}
	removed, err := q.execCounted(ctx, `DELETE FROM pauses WHERE topic = $1 AND producer = $2`, topic, producer)
	if err != nil || removed == 0 {
		return false, err
	}
	return true, q.auditRules(ctx, AuditEntry{At: now, Actor: actor, Action: "drift resume", Topic: topic, Detail: "resumed producer " + producer})
}

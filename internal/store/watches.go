package store

import (
	"context"

	"contractgateway/internal/incident"
)

// Health returns what the watch knows, by topic: of one, or of all if topic is
// empty. A topic without a contract has none until it has had a record.
func (q Queries) Health(ctx context.Context, topic string) ([]incident.Health, error) {
	return list(ctx, q, whole[incident.Health],
		`SELECT health FROM watches WHERE $1 = '' OR topic = $1 ORDER BY topic`, topic)
}

// Watches returns every topic's.
func (q Queries) Watches(ctx context.Context) ([]incident.Watch, error) {
	return list(ctx, q, func(w *incident.Watch) []any { return []any{asJSON(&w.Health), asJSON(&w.Memory)} }, `SELECT health, memory FROM watches`)
}

// SaveWatches stores watches, in place of their topics' earlier ones.
func (q Queries) SaveWatches(ctx context.Context, watches []*incident.Watch) error {
	var rows [][]any
	for _, w := range watches {
		rows = append(rows, []any{w.Topic, asJSON(&w.Health), asJSON(&w.Memory)})
	}
	return q.upsert(ctx, "watches", "topic, health, memory", 1, rows)
}

// DeleteWatch forgets a topic's.
func (q Queries) DeleteWatch(ctx context.Context, topic string) error {
	_, err := q.exec(ctx, `DELETE FROM watches WHERE topic = $1`, topic)
	return err
}

// Coverage returns how far the watch has got. It is zero before its first pass.
func (q Queries) Coverage(ctx context.Context) (incident.Coverage, error) {
	return oneOrZero(ctx, q, whole[incident.Coverage], `SELECT state FROM coverage`)
}

// SaveCoverage replaces the stored one.
func (q Queries) SaveCoverage(ctx context.Context, c incident.Coverage) error {
	return q.upsert(ctx, "coverage", "id, state", 1, [][]any{{1, asJSON(&c)}})
}

package store

import (
	"context"
	"encoding/json"

	"contractgateway/internal/health/incident"
)

// Health returns what the watch knows, by topic: of one, or of all if topic is
// empty. A topic without a contract has none until it has had a record.
func (q Queries) Health(ctx context.Context, topic string) ([]incident.Health, error) {
	return list(ctx, q, whole[incident.Health],
		`SELECT health FROM watches WHERE $1 = '' OR topic = $1 ORDER BY topic`, topic)
}

// Watches returns every topic's. It leaves out one that cannot be read, whose topic then starts afresh.
func (q Queries) Watches(ctx context.Context) ([]incident.Watch, error) {
	type row struct{ health, memory []byte }
	rows, err := list(ctx, q, func(r *row) []any { return []any{&r.health, &r.memory} }, `SELECT health, memory FROM watches`)
	watches := make([]incident.Watch, 0, len(rows))
	for _, r := range rows {
		var w incident.Watch
		if json.Unmarshal(r.health, &w.Health) == nil && json.Unmarshal(r.memory, &w.Memory) == nil {
			watches = append(watches, w)
		}
	}
	return watches, err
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

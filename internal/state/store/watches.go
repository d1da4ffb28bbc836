package store

import (
	"context"
	"encoding/json"

	"contractgateway/internal/health/incident"
)

// Health returns what the monitor knows about a topic. An empty topic selects all topics. A
// topic without a contract has no entry until it has had a record.
func (q Queries) Health(ctx context.Context, topic string) ([]incident.Health, error) {
	return list(ctx, q, jsonColumn[incident.Health],
		`SELECT health FROM watches WHERE $1 = '' OR topic = $1 ORDER BY topic`, topic)
}

// Watches returns the monitor's state for every topic. It skips a row that cannot be
// decoded, so that topic starts afresh.
func (q Queries) Watches(ctx context.Context) ([]incident.Evaluator, error) {
	type row struct{ health, memory []byte }
	rows, err := list(ctx, q, func(r *row) []any { return []any{&r.health, &r.memory} }, `SELECT health, memory FROM watches`)
	watches := make([]incident.Evaluator, 0, len(rows))
	for _, r := range rows {
		var w incident.Evaluator
		if json.Unmarshal(r.health, &w.Health) == nil && json.Unmarshal(r.memory, &w.State) == nil {
			watches = append(watches, w)
		}
	}
	return watches, err
}

// SaveWatches replaces the monitor's state for the given topics.
func (q Queries) SaveWatches(ctx context.Context, watches []*incident.Evaluator) error {
	var rows [][]any
	for _, w := range watches {
		rows = append(rows, []any{w.Topic, asJSON(&w.Health), asJSON(&w.State)})
	}
	return q.upsert(ctx, "watches", "topic, health, memory", 1, rows)
}

// DeleteWatch deletes the monitor's state for a topic.
func (q Queries) DeleteWatch(ctx context.Context, topic string) error {
	return q.exec(ctx, `DELETE FROM watches WHERE topic = $1`, topic)
}

// Coverage returns how far the monitor has processed the counts. It is zero before the first pass.
func (q Queries) Coverage(ctx context.Context) (incident.Coverage, error) {
	return oneOrZero(ctx, q, jsonColumn[incident.Coverage], `SELECT state FROM coverage`)
}

// SaveCoverage replaces the stored coverage.
func (q Queries) SaveCoverage(ctx context.Context, c incident.Coverage) error {
	return q.upsert(ctx, "coverage", "id, state", 1, [][]any{{1, asJSON(&c)}})
}

package store

import (
	"context"

	"contractgateway/internal/incident"
)

// Health returns what the watch knows, by topic: of one, or of all if topic is
// empty. A topic without a contract has none until it has had a record.
func (q Queries) Health(ctx context.Context, topic string) ([]incident.Health, error) {
	return list(ctx, q, func(h *incident.Health) []any { return []any{asJSON(h)} },
		`SELECT health FROM watches WHERE $1 = '' OR topic = $1 ORDER BY topic`, topic)
}

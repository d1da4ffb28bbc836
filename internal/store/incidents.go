package store

import (
	"context"
	"math"

	"contractgateway/internal/incident"
)

// IncidentFilter selects incidents. Its zero value selects the open ones.
type IncidentFilter struct {
	Topic, Owner string
	// Resolved includes the resolved ones.
	Resolved bool
	// Limit is zero for no limit.
	Limit int
}

// Incidents returns the newest first.
func (q Queries) Incidents(ctx context.Context, f IncidentFilter) ([]incident.Incident, error) {
	state := "resolved = 0 AND "
	if f.Resolved {
		state = ""
	}
	if f.Limit == 0 {
		f.Limit = math.MaxInt32
	}
	return list(ctx, q, func(i *incident.Incident) []any { return []any{asJSON(i)} }, `
		SELECT incident FROM incidents WHERE `+state+`($1 = '' OR topic = $1) AND ($2 = '' OR owner = $2)
		ORDER BY id DESC LIMIT $3`, f.Topic, f.Owner, f.Limit)
}

package store

import (
	"context"
	"time"
)

// How long rows are kept. Width.Retention gives the retention of time series.
const (
	replicaRetention  = 7 * 24 * time.Hour
	incidentRetention = 90 * 24 * time.Hour
	auditRetention    = 400 * 24 * time.Hour
)

// Prune deletes the time series points, ended replicas, resolved incidents, drift state and
// audit entries that are past their retention.
func (q Queries) Prune(ctx context.Context, now time.Time) error {
	for _, width := range []Width{Minutes, Hours} {
		if err := q.exec(ctx, `DELETE FROM counts WHERE width = $1 AND start < $2`, width.key(), width.floor(now.Add(-width.Retention()))); err != nil {
			return err
		}
	}
	return q.deleteOlder(ctx, now, map[string]time.Duration{
		`DELETE FROM replicas WHERE ended AND counted < $1`:               replicaRetention,
		`DELETE FROM incidents WHERE resolved > 0 AND resolved < $1`:      incidentRetention,
		`DELETE FROM drift_events WHERE state <> 'open' AND updated < $1`: incidentRetention,
		`DELETE FROM drift_topics WHERE updated < $1`:                     incidentRetention,
		`DELETE FROM drift_baselines WHERE at < $1`:                       auditRetention,
		`DELETE FROM audit WHERE at < $1`:                                 auditRetention,
	})
}

// deleteOlder runs each statement with $1 set to now minus the statement's retention.
func (q Queries) deleteOlder(ctx context.Context, now time.Time, statements map[string]time.Duration) error {
	for statement, kept := range statements {
		if err := q.exec(ctx, statement, now.Add(-kept)); err != nil {
			return err
		}
	}
	return nil
}

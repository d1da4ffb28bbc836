package store

import (
	"context"
	"time"
)

// How long things are kept. Series say it in Width.Kept.
const (
	keptReplicas  = 7 * 24 * time.Hour
	keptIncidents = 90 * 24 * time.Hour
	keptAudit     = 400 * 24 * time.Hour
)

// Prune deletes the points, ended replicas, resolved incidents, settled drift
// and audit entries that are past their time.
func (q Queries) Prune(ctx context.Context, now time.Time) error {
	for _, width := range []Width{Minutes, Hours} {
		if _, err := q.exec(ctx, `DELETE FROM counts WHERE width = $1 AND start < $2`, width.key(), width.floor(now.Add(-width.Kept()))); err != nil {
			return err
		}
	}
	return q.deleteOlder(ctx, now, map[string]time.Duration{
		`DELETE FROM replicas WHERE ended AND counted < $1`:               keptReplicas,
		`DELETE FROM incidents WHERE resolved > 0 AND resolved < $1`:      keptIncidents,
		`DELETE FROM drift_events WHERE state <> 'open' AND updated < $1`: keptIncidents,
		`DELETE FROM drift_topics WHERE updated < $1`:                     keptIncidents,
		`DELETE FROM drift_baselines WHERE at < $1`:                       keptAudit,
		`DELETE FROM audit WHERE at < $1`:                                 keptAudit,
	})
}

// deleteOlder runs each statement with the time that lies so long before now.
func (q Queries) deleteOlder(ctx context.Context, now time.Time, statements map[string]time.Duration) error {
	for statement, kept := range statements {
		if _, err := q.exec(ctx, statement, now.Add(-kept)); err != nil {
			return err
		}
	}
	return nil
}

package store

import (
	"context"
	"time"

	"contractgateway/internal/health/tally"
)

// Replica is one run of one gateway process. It is stored as JSON with the counts that a stopped replica left on disk.
type Replica struct {
	ID string `json:"ID"`
	// Started is when the replica began to take records, and Counted is the time up to which it has flushed their counts.
	Started time.Time `json:"Started"`
	Counted time.Time `json:"Counted"`
	// Ended means that no more counts are expected from the replica.
	Ended bool `json:"Ended"`
}

// Flush stores a replica's counts up to r.Counted for the lease holder. It is idempotent, so
// it can be retried after a lost response.
func (s *Store) Flush(ctx context.Context, r Replica, entries []tally.Entry) error {
	flush := func(q Queries) error {
		advanced, err := q.execCounted(ctx, `
			INSERT INTO replicas (id, started, counted, ended) VALUES ($1, $2, $3, $4)
			ON CONFLICT (id) DO UPDATE SET counted = $3, ended = $4 WHERE replicas.counted < $3`, r.ID, r.Started, r.Counted, r.Ended)
		if err != nil || advanced == 0 || len(entries) == 0 {
			return err
		}
		return q.exec(ctx, `INSERT INTO flushes (counted, replica, size, entries) VALUES ($1, $2, $3, $4)`,
			r.Counted, r.ID, len(entries), asJSON(&entries))
	}
	if len(entries) == 0 {
		return flush(s.Queries)
	}
	return s.Tx(ctx, LockCounts, flush)
}

// Replicas lists the replicas that have not ended, and those that have flushed counts later than past.
func (q Queries) Replicas(ctx context.Context, past time.Time) ([]Replica, error) {
	return list(ctx, q, func(r *Replica) []any { return []any{&r.ID, &r.Started, &r.Counted, &r.Ended} },
		`SELECT id, started, counted, ended FROM replicas WHERE NOT ended OR counted > $1 ORDER BY id`, past)
}

// EndReplica marks a replica as ended, unless it has flushed since r was read. Its next flush clears the mark.
func (q Queries) EndReplica(ctx context.Context, r Replica) error {
	return q.exec(ctx, `UPDATE replicas SET ended = TRUE WHERE id = $1 AND counted = $2`, r.ID, r.Counted)
}

// TakeFlushes removes and returns the flushes up to a time, in no order. If they hold many more
// than limit entries, it stops at an earlier time. It also returns the time that it reached.
func (q Queries) TakeFlushes(ctx context.Context, upTo time.Time, limit int) ([]tally.Flush, time.Time, error) {
	type moment struct {
		counted time.Time
		entries int
	}
	moments, err := list(ctx, q, func(m *moment) []any { return []any{&m.counted, &m.entries} },
		`SELECT counted, SUM(size) FROM flushes WHERE counted <= $1 GROUP BY counted ORDER BY counted`, upTo)
	if err != nil || len(moments) == 0 {
		return nil, upTo, err
	}
	for _, m := range moments[:len(moments)-1] {
		limit -= m.entries
		if limit <= 0 {
			upTo = m.counted
			break
		}
	}
	flushes, err := list(ctx, q, func(f *tally.Flush) []any { return []any{&f.Counted, asJSON(&f.Entries)} },
		`DELETE FROM flushes WHERE counted <= $1 RETURNING counted, entries`, upTo)
	return flushes, upTo, err
}

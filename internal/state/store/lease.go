package store

import (
	"context"
	"time"
)

// Lease takes or renews a lease until a time, and returns its term. The term is a number that
// rises whenever the holder changes. Lease returns 0 while another replica holds the lease.
//
// A holder can stall past the end of its lease. So work that must not overlap renews the lease in its own transaction.
func (q Queries) Lease(ctx context.Context, name, holder string, now, until time.Time) (term int64, err error) {
	return oneOrZero(ctx, q, scalar[int64], `
		INSERT INTO leases (name, holder, term, expires) VALUES ($1, $2, 1, $4)
		ON CONFLICT (name) DO UPDATE SET holder = $2, expires = $4, term = leases.term + CASE WHEN leases.holder = $2 THEN 0 ELSE 1 END
		WHERE leases.holder = $2 OR leases.expires <= $3
		RETURNING term`, name, holder, now, until)
}

// ReleaseLease ends the lease at once, if holder has it.
func (q Queries) ReleaseLease(ctx context.Context, name, holder string) error {
	return q.exec(ctx, `UPDATE leases SET expires = 0 WHERE name = $1 AND holder = $2`, name, holder)
}

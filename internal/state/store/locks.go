package store

import (
	"context"
	"time"

	"contractgateway/internal/base/panics"
)

// Lock names the data that a transaction changes. Transactions under the same lock run one
// at a time across all replicas, so each can safely read and then write.
type Lock int32

// The locks. Do not renumber them: replicas of different releases share them during an upgrade.
const (
	// Lock 1 is unused. Release 1 took it for migrations, and may have left it held behind PgBouncer.
	_ Lock = iota + 1
	// LockRules covers contracts and whatever else decides verdicts.
	LockRules
	// LockCounts covers counts and profiles.
	LockCounts
	// LockIncidents covers findings, incidents and their notices.
	LockIncidents
	// LockPages covers the outbox.
	LockPages
	lockSchema
	lockWriterSchemas
)

// lockSpace keeps the gateway's advisory locks apart from other programs'.
const lockSpace int32 = 0x43477779

// Tx runs work in a transaction, and commits if work returns nil. work must use only the Queries that
// it is given, because SQLite has a single connection. It must not wait on anything else: PostgreSQL
// ends a transaction that is idle for ten seconds, so that a frozen replica cannot keep a lock.
func (s *Store) Tx(ctx context.Context, lock Lock, work func(Queries) error) error {
	if err := s.Ready(ctx); err != nil {
		return err
	}
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return s.wrapError(err)
	}
	defer func() { _ = tx.Rollback() }() // After a commit there is nothing to undo.
	q := Queries{store: s, on: tx}
	if s.postgres {
		const take = `SELECT set_config('idle_in_transaction_session_timeout', '10s', true), pg_advisory_xact_lock($1, $2)`
		if err := q.exec(ctx, take, lockSpace, int32(lock)); err != nil {
			return err
		}
	}
	if err := work(q); err != nil {
		return err
	}
	return s.wrapError(tx.Commit())
}

// Savepoint runs work under a savepoint. If work fails or panics, its changes are rolled back, its error is
// returned as failure, and the transaction can continue. A non-nil err means that the transaction cannot continue.
func (q Queries) Savepoint(ctx context.Context, work func() error) (failure, err error) {
	if err := q.exec(ctx, `SAVEPOINT attempt`); err != nil {
		return nil, err
	}
	failure = panics.Catch(work)
	if failure != nil {
		if err := q.exec(ctx, `ROLLBACK TO SAVEPOINT attempt`); err != nil {
			return nil, failure
		}
	}
	return failure, q.exec(ctx, `RELEASE SAVEPOINT attempt`)
}

// AlsoLockRules takes LockRules in a transaction that may already hold another lock. All code that changes
// rules or writes the audit log takes this lock first, which prevents deadlocks between such transactions.
func (q Queries) AlsoLockRules(ctx context.Context) error {
	if !q.store.postgres {
		return nil
	}
	return q.exec(ctx, `SELECT pg_advisory_xact_lock($1, $2)`, lockSpace, int32(LockRules))
}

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

package store

import (
	"context"

	"contractgateway/internal/base/panics"
)

// Lock names what a transaction changes. Transactions under one lock run one
// after another, on whichever replica, so each may read and then write.
type Lock int32

// The locks. Their numbers are shared with other releases during an upgrade.
const (
	// Release 1 took the first for its migrations, and may have left it held behind PgBouncer.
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
)

// lockSpace keeps the gateway's advisory locks apart from other programs'.
const lockSpace int32 = 0x43477779

// Tx runs work in a transaction, which it commits if work returns nil. Work must
// use only the Queries that it is given, since SQLite has a single connection,
// and must not wait on anything else: PostgreSQL ends a transaction that idles
// for ten seconds, so that a frozen replica cannot hold a lock.
func (s *Store) Tx(ctx context.Context, lock Lock, work func(Queries) error) error {
	if err := s.Ready(ctx); err != nil {
		return err
	}
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return s.failed(err)
	}
	defer func() { _ = tx.Rollback() }() // After a commit there is nothing to undo.
	q := Queries{store: s, on: tx}
	if s.postgres {
		const take = `SELECT set_config('idle_in_transaction_session_timeout', '10s', true), pg_advisory_xact_lock($1, $2)`
		if _, err := q.exec(ctx, take, lockSpace, int32(lock)); err != nil {
			return err
		}
	}
	if err := work(q); err != nil {
		return err
	}
	return s.failed(tx.Commit())
}

// Attempt runs one topic's part of a transaction. If work fails or panics, that is the
// failure, its changes are undone, and the transaction can go on. An err ends the transaction.
func (q Queries) Attempt(ctx context.Context, work func() error) (failure, err error) {
	if _, err := q.exec(ctx, `SAVEPOINT attempt`); err != nil {
		return nil, err
	}
	failure = panics.Catch(work)
	if failure != nil {
		if _, err := q.exec(ctx, `ROLLBACK TO SAVEPOINT attempt`); err != nil {
			return nil, failure
		}
	}
	_, err = q.exec(ctx, `RELEASE SAVEPOINT attempt`)
	return failure, err
}

// HoldRules adds LockRules to a transaction under another lock. Whatever changes
// rules or writes the audit log takes it first, so no two of them deadlock.
func (q Queries) HoldRules(ctx context.Context) error {
	if !q.store.postgres {
		return nil
	}
	_, err := q.exec(ctx, `SELECT pg_advisory_xact_lock($1, $2)`, lockSpace, int32(LockRules))
	return err
}

package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/pressly/goose/v3"

	"contractgateway/internal/base/panics"
)

// migrations only ever add to the schema, so that replicas of the previous release can still start and run on a
// migrated database. Therefore every query must name its columns, and every new column needs a default. A new member
// of stored JSON may also go missing, because an older replica drops unknown members when it rewrites the row.
//
//go:embed migrations/*.sql
var migrations embed.FS

// migrationTimeout ends a migration if the database has stopped responding.
const migrationTimeout = 5 * time.Minute

// Ready migrates the database to this release's schema, unless that has been done. The context limits only the caller's
// wait. The migration itself continues, because it might never finish if each short query timeout rolled it back.
func (s *Store) Ready(ctx context.Context) error {
	if s.migrated.Load() {
		return nil
	}
	done := s.migrating.DoChan("", func() (any, error) {
		if s.migrated.Load() {
			return nil, nil
		}
		ctx, cancel := context.WithTimeout(s.open, migrationTimeout)
		defer cancel()
		err := panics.Catch(func() error { return s.migrate(ctx) })
		s.migrated.Store(err == nil)
		return nil, err
	})
	select {
	case result := <-done:
		return s.wrapError(result.Err)
	case <-ctx.Done():
		return s.wrapError(ctx.Err())
	}
}

func (s *Store) migrate(ctx context.Context) error {
	if !s.postgres {
		// SQLite has no lock that spans transactions. If another process runs a step first, this
		// process's step is rolled back, and the next attempt finds the step done.
		tries := backoff.WithMaxRetries(backoff.NewConstantBackOff(20*time.Millisecond), 50)
		return backoff.Retry(func() error { return s.runMigrations(ctx, goose.DialectSQLite3) }, backoff.WithContext(tries, ctx))
	}
	// Poll for the lock. Replicas that blocked on it could use up a connection pooler's
	// connections, and starve the migration.
	return backoff.Retry(func() error {
		err := s.migrateUnderLock(ctx)
		if err != nil && !errors.Is(err, errMigrating) {
			return backoff.Permanent(err)
		}
		return err
	}, backoff.WithContext(backoff.NewConstantBackOff(100*time.Millisecond), ctx))
}

var errMigrating = errors.New("another replica is migrating the schema")

func (s *Store) migrateUnderLock(ctx context.Context) error {
	// Goose's own lock does not cover the creation of its version table. This lock belongs to a transaction, not
	// a session, because a connection pooler would keep the session, and so the lock, open for other clients.
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // The transaction only holds the lock.
	const take = `SELECT set_config('idle_in_transaction_session_timeout', $1, true), pg_try_advisory_xact_lock($2, $3)`
	var timeout string
	var locked bool
	err = tx.QueryRowContext(ctx, take, fmt.Sprint(migrationTimeout.Milliseconds()), lockSpace, int32(lockSchema)).Scan(&timeout, &locked)
	if err != nil {
		return err
	}
	if !locked {
		return errMigrating
	}
	return s.runMigrations(ctx, goose.DialectPostgres)
}

func (s *Store) runMigrations(ctx context.Context, dialect goose.Dialect) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, s.db, files, goose.WithTableName("gateway_migrations"), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate the schema: %w", err)
	}
	return nil
}

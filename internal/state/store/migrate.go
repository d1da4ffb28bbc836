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

// migrations only ever add, so replicas of the previous release keep working, and
// can start, on a database that a newer one has migrated. So a query names its
// columns, a new column has a default, and a stored JSON member may go missing:
// an older replica drops the members that it does not know when it rewrites one.
//
//go:embed migrations/*.sql
var migrations embed.FS

// migrationTimeout ends a migration whose database has stopped answering.
const migrationTimeout = 5 * time.Minute

// Ready brings the database to this release's schema, unless that has been done.
// The context bounds only the wait: a migration that each hurried query cut
// short and rolled back might never finish.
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
		return s.failed(result.Err)
	case <-ctx.Done():
		return s.failed(ctx.Err())
	}
}

func (s *Store) migrate(ctx context.Context) error {
	if !s.postgres {
		// SQLite has no lock that spans transactions. Whoever loses a step to
		// another process fails it whole, and finds it done on the next try.
		tries := backoff.WithMaxRetries(backoff.NewConstantBackOff(20*time.Millisecond), 50)
		return backoff.Retry(func() error { return s.runMigrations(ctx, goose.DialectSQLite3) }, backoff.WithContext(tries, ctx))
	}
	// Replicas that waited inside the database could take all of a pooler's connections from the one that migrates.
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
	// Goose's own lock does not cover the creation of its version table. This one ends with
	// its transaction, since a pooler would keep a session, and so its lock, for other clients.
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // It has changed nothing.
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

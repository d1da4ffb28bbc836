package store_test

import (
	"database/sql"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/pressly/goose/v3"

	"contractgateway/internal/state/store"
	"contractgateway/internal/state/store/storetest"
)

// A later release adds a column and a table while one replica runs and before another starts.
func TestThisReleaseWorksOnTheSchemaOfALaterOne(t *testing.T) {
	location, ctx := storetest.Location(t), t.Context()
	work := func(s *store.Store, entries int) {
		t.Helper()
		must(t, s.Tx(ctx, store.LockRules, func(q store.Queries) error { return q.Audit(ctx, store.AuditEntry{Action: "apply"}) }))
		if log, err := s.AuditLog(ctx, "", 10); err != nil || len(log) != entries {
			t.Errorf("the log is %v (%v), want %d entries", log, err, entries)
		}
	}
	running := storetest.OpenAt(t, location)
	work(running, 1)

	driver, source, dialect := "pgx", location, goose.DialectPostgres
	if path, ok := strings.CutPrefix(location, "sqlite:"); ok {
		driver, source, dialect = "sqlite", path, goose.DialectSQLite3
	}
	db, err := sql.Open(driver, source)
	must(t, err)
	defer db.Close()
	later, err := goose.NewProvider(dialect, db, fstest.MapFS{"999_later.sql": {Data: []byte(`-- +goose Up
ALTER TABLE audit ADD COLUMN origin TEXT NOT NULL DEFAULT '';
CREATE TABLE later (id BIGINT PRIMARY KEY);
`)}}, goose.WithTableName("gateway_migrations"))
	must(t, err)
	_, err = later.Up(ctx)
	must(t, err)

	work(running, 2)
	work(storetest.OpenAt(t, location), 3)
	if version, err := later.GetDBVersion(ctx); err != nil || version != 999 {
		t.Errorf("the schema is at version %d (%v), so the later release would migrate again", version, err)
	}
}

// Package store keeps the state that replicas share, in PostgreSQL or SQLite. Both databases
// run the same queries, so the SQL must be portable: parameters are $1 and $2, times are
// Unix milliseconds in BIGINT columns, and structures are JSON in TEXT columns.
//
// Open does not connect. The first query that reaches the database migrates it, so a gateway
// can start while PostgreSQL is down.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"golang.org/x/sync/singleflight"
	_ "modernc.org/sqlite" // Registers the driver.
)

const (
	// maxConnections bounds one replica's connections to PostgreSQL.
	maxConnections = 8
	connectTimeout = 5 * time.Second
	// readOnlyTransaction is the SQLSTATE with which a standby refuses a write.
	readOnlyTransaction = "25006"
)

// Store is one database. Its Queries run outside any transaction.
type Store struct {
	Queries

	db       *sql.DB
	postgres bool
	// name says where the database is, without credentials.
	name string

	migrating singleflight.Group
	migrated  atomic.Bool
	// open is cancelled by Close.
	open  context.Context
	close context.CancelFunc
}

// errLocation never repeats the location, which may hold a password.
var errLocation = errors.New("the registry's URL cannot be read; write postgres://USER:PASSWORD@HOST:5432/DATABASE, " +
	"with any special character of the password percent-encoded, or sqlite:PATH")

// IsPostgres reports whether a location names a PostgreSQL database.
func IsPostgres(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}

// Open takes a PostgreSQL URL, or sqlite:PATH, whose file and folder it creates.
func Open(location string) (*Store, error) {
	s := &Store{postgres: IsPostgres(location)}
	open := s.openSQLite
	if s.postgres {
		open = s.openPostgres
	}
	if err := open(location); err != nil {
		return nil, err
	}
	s.open, s.close = context.WithCancel(context.Background())
	s.Queries = Queries{store: s, on: s.db}
	return s, nil
}

func (s *Store) openPostgres(location string) error {
	settings, err := pgx.ParseConfig(location)
	if err != nil {
		return errLocation
	}
	if settings.ConnectTimeout == 0 {
		settings.ConnectTimeout = connectTimeout
	}
	if !strings.Contains(location, "default_query_exec_mode=") {
		// Named prepared statements belong to a session, which a connection pooler in transaction mode does not keep.
		settings.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	severalHosts := slices.ContainsFunc(settings.Fallbacks, func(f *pgconn.FallbackConfig) bool { return f.Host != settings.Host || f.Port != settings.Port })
	if severalHosts && settings.ValidateConnect == nil {
		settings.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	// Close a connection to a read-only server. After a failover, the next connection may reach the new primary.
	usable := settings.OnPgError
	settings.OnPgError = func(conn *pgconn.PgConn, failure *pgconn.PgError) bool {
		return failure.Code != readOnlyTransaction && usable(conn, failure)
	}
	s.name = fmt.Sprintf("PostgreSQL at %s:%d/%s", settings.Host, settings.Port, settings.Database)
	s.db = stdlib.OpenDB(*settings)
	s.db.SetMaxOpenConns(maxConnections)
	s.db.SetMaxIdleConns(maxConnections)
	s.db.SetConnMaxIdleTime(5 * time.Minute)
	return nil
}

func (s *Store) openSQLite(location string) error {
	path, ok := strings.CutPrefix(location, "sqlite:")
	path = strings.TrimPrefix(path, "//")
	if !ok || path == "" {
		return errLocation
	}
	path, err := filepath.Abs(path)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return fmt.Errorf("create the registry's folder: %w", err)
	}
	source := url.URL{Scheme: "file", Path: filepath.ToSlash(path), RawQuery: url.Values{
		"_pragma": {"busy_timeout(10000)", "journal_mode(WAL)", "foreign_keys(ON)"},
		"_txlock": {"immediate"},
	}.Encode()}
	s.name = "SQLite at " + path
	if s.db, err = sql.Open("sqlite", source.String()); err != nil {
		return fmt.Errorf("open %s: %w", s.name, err)
	}
	s.db.SetMaxOpenConns(1)
	return nil
}

// String says where the database is, without credentials.
func (s *Store) String() string { return s.name }

// Close cancels a running migration, and waits for running queries.
func (s *Store) Close() error {
	s.close()
	return s.db.Close()
}

// Error is a failure of the database itself, as opposed to an invalid request.
type Error struct {
	database string
	cause    error
}

func (e *Error) Error() string { return e.database + ": " + e.cause.Error() }
func (e *Error) Unwrap() error { return e.cause }

// IsFailure reports whether err is or wraps an Error.
func IsFailure(err error) bool {
	_, found := errors.AsType[*Error](err)
	return found
}

func (s *Store) wrapError(err error) error {
	if err == nil {
		return nil
	}
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == readOnlyTransaction {
		// The idle connections go to the same read-only server, so close them too.
		s.db.SetMaxIdleConns(0)
		s.db.SetMaxIdleConns(maxConnections)
	}
	return &Error{s.name, err}
}

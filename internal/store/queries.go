package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

// ErrNotFound is the answer when a query for one thing finds none.
var ErrNotFound = errors.New("not found")

// Queries is the store's SQL, inside a transaction or outside any.
type Queries struct {
	store *Store
	on    interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	}
}

// exec returns how many rows a statement changed.
func (q Queries) exec(ctx context.Context, statement string, args ...any) (int64, error) {
	if err := q.store.Ready(ctx); err != nil {
		return 0, err
	}
	result, err := q.on.ExecContext(ctx, statement, portable(args)...)
	if err != nil {
		return 0, q.store.failed(err)
	}
	changed, err := result.RowsAffected()
	return changed, q.store.failed(err)
}

// list reads each row of a query into a T, whose fields columns lists in order.
// With no rows the result is empty but not nil, so that it encodes as [].
func list[T any](ctx context.Context, q Queries, columns func(*T) []any, query string, args ...any) ([]T, error) {
	if err := q.store.Ready(ctx); err != nil {
		return nil, err
	}
	rows, err := q.on.QueryContext(ctx, query, portable(args)...)
	if err != nil {
		return nil, q.store.failed(err)
	}
	defer rows.Close()
	all := []T{}
	for rows.Next() {
		var row T
		targets := columns(&row)
		for i, target := range targets {
			if at, ok := target.(*time.Time); ok {
				targets[i] = (*millis)(at)
			}
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, q.store.failed(err)
		}
		all = append(all, row)
	}
	return all, q.store.failed(rows.Err())
}

// one is list for a single row. Without any it returns ErrNotFound.
func one[T any](ctx context.Context, q Queries, columns func(*T) []any, query string, args ...any) (row T, err error) {
	switch rows, err := list(ctx, q, columns, query, args...); {
	case err != nil:
		return row, err
	case len(rows) == 0:
		return row, ErrNotFound
	default:
		return rows[0], nil
	}
}

// scalar is the columns of a query that selects one.
func scalar[T any](value *T) []any { return []any{value} }

// portable gives arguments the same meaning in both databases. PostgreSQL
// refuses NUL and invalid UTF-8 in text, which names from the wire may hold.
func portable(args []any) []any {
	converted := make([]any, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case string:
			converted[i] = strings.ReplaceAll(strings.ToValidUTF8(arg, "\uFFFD"), "\x00", "\uFFFD")
		case time.Time:
			converted[i] = int64(0)
			if !arg.IsZero() {
				converted[i] = arg.UnixMilli()
			}
		default:
			converted[i] = arg
		}
	}
	return converted
}

// millis reads a time. The zero time is stored as 0, and NULL reads as it too.
type millis time.Time

func (m *millis) Scan(column any) error {
	var n sql.NullInt64
	if err := n.Scan(column); err != nil {
		return err
	}
	*m = millis{}
	if n.Int64 != 0 {
		*m = millis(time.UnixMilli(n.Int64).UTC())
	}
	return nil
}

// document is a structure in a TEXT column, as an argument or as a target.
type document[T any] struct{ value *T }

func asJSON[T any](value *T) document[T] { return document[T]{value} }

func (d document[T]) Value() (driver.Value, error) {
	text, err := json.Marshal(d.value)
	return string(text), err
}

func (d document[T]) Scan(column any) error {
	var text sql.NullString
	if err := text.Scan(column); err != nil || !text.Valid {
		return err
	}
	if err := json.Unmarshal([]byte(text.String), d.value); err != nil {
		return fmt.Errorf("read a stored %T: %w", *d.value, err)
	}
	return nil
}

package store

import (
	"context"
	"database/sql"
	"errors"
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

// oneOrZero is one for a row that need not exist.
func oneOrZero[T any](ctx context.Context, q Queries, columns func(*T) []any, query string, args ...any) (T, error) {
	row, err := one(ctx, q, columns, query, args...)
	if errors.Is(err, ErrNotFound) {
		return row, nil
	}
	return row, err
}

// whole is the columns of a query that selects one, which holds the T as JSON.
func whole[T any](value *T) []any { return []any{asJSON(value)} }

// scalar is the columns of a query that selects one.
func scalar[T any](value *T) []any { return []any{value} }

// next counts a sequence up, from 1. A number is never given twice, also after
// the rows that held it have been pruned.
func (q Queries) next(ctx context.Context, sequence string) (int64, error) {
	return one(ctx, q, scalar[int64], `
		INSERT INTO sequences (name, last) VALUES ($1, 1)
		ON CONFLICT (name) DO UPDATE SET last = sequences.last + 1
		RETURNING last`, sequence)
}

// last is the number that a sequence stands at, or 0.
func (q Queries) last(ctx context.Context, sequence string) (int64, error) {
	return oneOrZero(ctx, q, scalar[int64], `SELECT last FROM sequences WHERE name = $1`, sequence)
}

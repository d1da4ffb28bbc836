package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// ErrNotFound is returned when a query for one row finds none.
var ErrNotFound = errors.New("not found")

// Queries runs the store's SQL, either inside a transaction or outside any.
type Queries struct {
	store *Store
	on    interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	}
}

func (q Queries) exec(ctx context.Context, statement string, args ...any) error {
	_, err := q.execCounted(ctx, statement, args...)
	return err
}

// execCounted returns how many rows a statement changed.
func (q Queries) execCounted(ctx context.Context, statement string, args ...any) (int64, error) {
	if err := q.store.Ready(ctx); err != nil {
		return 0, err
	}
	result, err := q.on.ExecContext(ctx, statement, portable(args)...)
	if err != nil {
		return 0, q.store.wrapError(err)
	}
	changed, err := result.RowsAffected()
	return changed, q.store.wrapError(err)
}

// list reads each row of a query into a T. The function columns returns pointers to the T's fields,
// in column order. Without rows the result is empty but not nil, so that it encodes as [] in JSON.
func list[T any](ctx context.Context, q Queries, columns func(*T) []any, query string, args ...any) ([]T, error) {
	if err := q.store.Ready(ctx); err != nil {
		return nil, err
	}
	rows, err := q.on.QueryContext(ctx, query, portable(args)...)
	if err != nil {
		return nil, q.store.wrapError(err)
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
			return nil, q.store.wrapError(err)
		}
		all = append(all, row)
	}
	return all, q.store.wrapError(rows.Err())
}

// one returns the first row of a query, or ErrNotFound.
func one[T any](ctx context.Context, q Queries, columns func(*T) []any, query string, args ...any) (row T, err error) {
	rows, err := list(ctx, q, columns, query, args...)
	if err != nil || len(rows) == 0 {
		return row, cmp.Or(err, ErrNotFound)
	}
	return rows[0], nil
}

// oneOrZero returns the first row of a query, or the zero value.
func oneOrZero[T any](ctx context.Context, q Queries, columns func(*T) []any, query string, args ...any) (T, error) {
	row, err := one(ctx, q, columns, query, args...)
	if errors.Is(err, ErrNotFound) {
		return row, nil
	}
	return row, err
}

// jsonColumn is the columns function for a query that selects a single column of JSON.
func jsonColumn[T any](value *T) []any { return []any{asJSON(value)} }

// scalar is the columns function for a query that selects a single plain column.
func scalar[T any](value *T) []any { return []any{value} }

// nextInSequence returns a sequence's next number, starting at 1. Numbers are never reused, even after rows are pruned.
func (q Queries) nextInSequence(ctx context.Context, sequence string) (int64, error) {
	return one(ctx, q, scalar[int64], `
		INSERT INTO sequences (name, last) VALUES ($1, 1)
		ON CONFLICT (name) DO UPDATE SET last = sequences.last + 1
		RETURNING last`, sequence)
}

// lastInSequence returns the last number that a sequence gave out, or 0.
func (q Queries) lastInSequence(ctx context.Context, sequence string) (int64, error) {
	return oneOrZero(ctx, q, scalar[int64], `SELECT last FROM sequences WHERE name = $1`, sequence)
}

// rowsPerStatement saves round trips but keeps statements short, because the SQLite driver's
// time grows with the square of the number of parameters.
const rowsPerStatement = 20

// upsert inserts rows, and replaces existing rows that have the same key. The first keyColumns columns form the key.
func (q Queries) upsert(ctx context.Context, table, columns string, keyColumns int, rows [][]any) error {
	names := strings.Split(columns, ", ")
	var updates []string
	for _, name := range names[keyColumns:] {
		updates = append(updates, name+" = excluded."+name)
	}
	for chunk := range slices.Chunk(rows, rowsPerStatement) {
		values := make([]string, len(chunk))
		for i := range chunk {
			values[i] = placeholders(i*len(names)+1, len(names))
		}
		statement := fmt.Sprintf("INSERT INTO %s (%s) VALUES %s ON CONFLICT (%s) DO UPDATE SET %s",
			table, columns, strings.Join(values, ", "), strings.Join(names[:keyColumns], ", "), strings.Join(updates, ", "))
		if err := q.exec(ctx, statement, slices.Concat(chunk...)...); err != nil {
			return err
		}
	}
	return nil
}

// insertNumbered adds a row whose id is the next number of the sequence named after the table, and returns that id.
func (q Queries) insertNumbered(ctx context.Context, table, columns string, values ...any) (int64, error) {
	id, err := q.nextInSequence(ctx, table)
	if err != nil {
		return 0, err
	}
	values = append([]any{id}, values...)
	return id, q.exec(ctx, fmt.Sprintf("INSERT INTO %s (id, %s) VALUES %s", table, columns, placeholders(1, len(values))), values...)
}

// placeholders returns one row of parameters, such as ($3, $4).
func placeholders(first, count int) string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint("$", first+i)
	}
	return "(" + strings.Join(names, ", ") + ")"
}

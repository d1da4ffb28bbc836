package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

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

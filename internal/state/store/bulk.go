package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// rowsAtOnce keeps round trips few, and statements short: SQLite's driver takes
// quadratic time over their parameters.
const rowsAtOnce = 20

// upsert writes rows to a table, in place of those with the same key. The key
// is the first keyed of the columns.
func (q Queries) upsert(ctx context.Context, table, columns string, keyed int, rows [][]any) error {
	names := strings.Split(columns, ", ")
	var updates []string
	for _, name := range names[keyed:] {
		updates = append(updates, name+" = excluded."+name)
	}
	for chunk := range slices.Chunk(rows, rowsAtOnce) {
		values := make([]string, len(chunk))
		for i := range chunk {
			places := make([]string, len(names))
			for j := range places {
				places[j] = fmt.Sprint("$", i*len(names)+j+1)
			}
			values[i] = "(" + strings.Join(places, ", ") + ")"
		}
		statement := fmt.Sprintf("INSERT INTO %s (%s) VALUES %s ON CONFLICT (%s) DO UPDATE SET %s",
			table, columns, strings.Join(values, ", "), strings.Join(names[:keyed], ", "), strings.Join(updates, ", "))
		if _, err := q.exec(ctx, statement, slices.Concat(chunk...)...); err != nil {
			return err
		}
	}
	return nil
}

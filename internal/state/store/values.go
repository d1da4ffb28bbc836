package store

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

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

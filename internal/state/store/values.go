package store

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// portable converts arguments so that both databases store the same values. It replaces NUL and
// invalid UTF-8, which PostgreSQL refuses in text, and which names sent by clients may contain.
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

// millis scans a time from Unix milliseconds. Both 0 and NULL become the zero time.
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

// jsonValue stores a value as JSON in a TEXT column. It works both as a query argument and as a scan target.
type jsonValue[T any] struct{ value *T }

func asJSON[T any](value *T) jsonValue[T] { return jsonValue[T]{value} }

func (d jsonValue[T]) Value() (driver.Value, error) {
	text, err := json.Marshal(d.value)
	return string(text), err
}

func (d jsonValue[T]) Scan(column any) error {
	var text sql.NullString
	if err := text.Scan(column); err != nil || !text.Valid {
		return err
	}
	if err := json.Unmarshal([]byte(text.String), d.value); err != nil {
		return fmt.Errorf("read a stored %T: %w", *d.value, err)
	}
	return nil
}

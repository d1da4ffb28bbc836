//go:build e2e

package debezium

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/big"
	"testing"

	"github.com/jackc/pgx/v5"

	"contractgateway/internal/testing/e2e/rig"
)

// The consumer shares no code with the gateway, and reads Connect's encodings by itself.

// order is a row, with its total in cents, its date in days and its time in microseconds.
type order struct {
	ID             int64
	Ref, Address   string
	Total          int64
	Placed, Micros int64
	Note           string
	HasNote        bool
}

type changeEvent struct {
	Op            string
	Before, After map[string]json.RawMessage
}

// readEvent returns the zero event for a tombstone.
func readEvent(t *testing.T, value []byte) changeEvent {
	var wrapper struct{ Payload changeEvent }
	if value != nil {
		rig.Must(t, json.Unmarshal(value, &wrapper))
	}
	return wrapper.Payload
}

func column[T any](t *testing.T, row map[string]json.RawMessage, name string) (value T) {
	if row[name] != nil {
		rig.Must(t, json.Unmarshal(row[name], &value))
	}
	return value
}

func cents(t *testing.T, encoded string) int64 {
	b, err := base64.StdEncoding.DecodeString(encoded)
	rig.Must(t, err)
	n := new(big.Int).SetBytes(b).Int64()
	if b[0] >= 0x80 {
		n -= 1 << (8 * len(b))
	}
	return n
}

// consume applies the topic's changes in order, as a sink would.
func (s *site) consume(t *testing.T) map[int64]order {
	orders := map[int64]order{}
	for _, record := range s.kafka.Read(t, topic) {
		event := readEvent(t, record.Value)
		row := event.After
		switch event.Op {
		case "d":
			delete(orders, column[int64](t, event.Before, "id"))
		case "c", "r", "u":
			o := order{
				ID: column[int64](t, row, "id"), Ref: column[string](t, row, "ref"), Total: cents(t, column[string](t, row, "total")),
				Address: cmp.Or(column[string](t, row, "email"), column[string](t, row, "contact")),
				Placed:  column[int64](t, row, "placed"), Micros: column[int64](t, row, "created"),
				Note: column[string](t, row, "note"), HasNote: string(row["note"]) != "null",
			}
			if o.Note == "__debezium_unavailable_value" {
				o.Note = orders[o.ID].Note
			}
			orders[o.ID] = o
		}
	}
	return orders
}

// awaitSameRows waits until a consumer of the topic has exactly the table's rows.
func (s *site) awaitSameRows(t *testing.T) {
	t.Helper()
	rows, _ := s.db.Query(t.Context(), `SELECT id, ref::text, coalesce(to_jsonb(o) ->> 'email', to_jsonb(o) ->> 'contact'), (total * 100)::bigint,
		placed - date '1970-01-01', (extract(epoch FROM created) * 1000000)::bigint, coalesce(note, ''), note IS NOT NULL FROM orders o`)
	table, err := pgx.CollectRows(rows, pgx.RowToStructByPos[order])
	rig.Must(t, err)
	rig.Eventually(t, "the topic to give the table's rows", func(context.Context) error {
		consumed := s.consume(t)
		for _, want := range table {
			if consumed[want.ID] != want {
				return fmt.Errorf("it gives %+v, want %+v", consumed[want.ID], want)
			}
		}
		if len(consumed) != len(table) {
			return fmt.Errorf("it gives %d rows, want %d", len(consumed), len(table))
		}
		return nil
	})
}

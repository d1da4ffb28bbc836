package store

import (
	"context"
	"slices"
)

// Breach is a field that is over its null SLA. Under `on_null_breach: enforce`, a null in
// that field is a violation. Records whose only violation is such a null still count in the
// null rate, so the breach lasts until the producer is fixed.
type Breach struct {
	Topic   string `json:"topic"`
	Version string `json:"version"`
	Field   string `json:"field"`
}

func breachColumns(b *Breach) []any { return []any{&b.Topic, &b.Version, &b.Field} }

// Breaches lists the breaches of all topics.
func (q Queries) Breaches(ctx context.Context) ([]Breach, error) {
	return list(ctx, q, breachColumns, `SELECT topic, version, field FROM breaches ORDER BY topic, version, field`)
}

// maxBreachChanges limits how many rows one call of SetBreaches adds, and how many it removes.
const maxBreachChanges = 500

// SetBreaches replaces a topic's breaches, whatever its policy, and makes the replicas reload if anything
// changed. A large change takes several calls. Call it in the transaction that records the findings.
func (q Queries) SetBreaches(ctx context.Context, topic string, breaches []Breach) error {
	stored, err := list(ctx, q, breachColumns, `SELECT topic, version, field FROM breaches WHERE topic = $1`, topic)
	if err != nil {
		return err
	}
	var changed int64
	change := func(statement string, these, except []Breach) error {
		excepted := map[Breach]bool{}
		for _, b := range except {
			excepted[b] = true
		}
		these = slices.DeleteFunc(slices.Clone(these), func(b Breach) bool { return excepted[b] })
		for _, b := range these[:min(len(these), maxBreachChanges)] {
			rows, err := q.execCounted(ctx, statement, topic, b.Version, b.Field)
			if err != nil {
				return err
			}
			changed += rows
		}
		return nil
	}
	if err := change(`DELETE FROM breaches WHERE topic = $1 AND version = $2 AND field = $3`, stored, breaches); err != nil {
		return err
	}
	err = change(`INSERT INTO breaches (topic, version, field) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, breaches, stored)
	if err != nil || changed == 0 {
		return err
	}
	return q.RulesChanged(ctx)
}

package store

import (
	"context"
	"slices"
)

// Breach is a field that is over its null SLA. Under on_null_breach: enforce,
// a null in it is a violation. Records that have no other violation still count
// in the null rates, so the breach clears when the producer mends, and no sooner.
type Breach struct {
	Topic   string `json:"topic"`
	Version string `json:"version"`
	Field   string `json:"field"`
}

func breachColumns(b *Breach) []any { return []any{&b.Topic, &b.Version, &b.Field} }

// Breaches lists those of every topic.
func (q Queries) Breaches(ctx context.Context) ([]Breach, error) {
	return list(ctx, q, breachColumns, `SELECT topic, version, field FROM breaches ORDER BY topic, version, field`)
}

// maxBreachChanges bounds the rows that one call of SetBreaches adds, and those that it removes.
const maxBreachChanges = 500

// SetBreaches replaces a topic's breaches, whatever its policy, and tells the
// replicas if that is a change. A large change takes several calls. It belongs in the
// transaction that records the findings.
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
			rows, err := q.exec(ctx, statement, topic, b.Version, b.Field)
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

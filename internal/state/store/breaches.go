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
	// Event is the event type among whose records the rate is measured, or empty if the contract has no event types.
	Event string `json:"event,omitempty"`
	// Field is the path of a field, or of a rule that is over its max_failing.
	Field string `json:"field"`
}

const allBreaches = `SELECT topic, version, event, field FROM (
	SELECT topic, version, '' AS event, field FROM breaches UNION ALL SELECT topic, version, event, field FROM event_breaches) AS both_kinds`

func breachColumns(b *Breach) []any { return []any{&b.Topic, &b.Version, &b.Event, &b.Field} }

// Breaches lists the breaches of all topics.
func (q Queries) Breaches(ctx context.Context) ([]Breach, error) {
	return list(ctx, q, breachColumns, allBreaches+` ORDER BY topic, version, event, field`)
}

// maxBreachChanges limits how many rows one call of SetBreaches adds, and how many it removes.
const maxBreachChanges = 500

// SetBreaches replaces a topic's breaches, whatever its policy, and makes the replicas reload if anything
// changed. A large change takes several calls. Call it in the transaction that records the findings.
func (q Queries) SetBreaches(ctx context.Context, topic string, breaches []Breach) error {
	stored, err := list(ctx, q, breachColumns, allBreaches+` WHERE topic = $1`, topic)
	if err != nil {
		return err
	}
	var changed int64
	change := func(plain, ofEvent string, these, except []Breach) error {
		excepted := map[Breach]bool{}
		for _, b := range except {
			excepted[b] = true
		}
		these = slices.DeleteFunc(slices.Clone(these), func(b Breach) bool { return excepted[b] })
		for _, b := range these[:min(len(these), maxBreachChanges)] {
			statement, args := plain, []any{topic, b.Version, b.Field}
			if b.Event != "" {
				statement, args = ofEvent, append(args, b.Event)
			}
			rows, err := q.execCounted(ctx, statement, args...)
			if err != nil {
				return err
			}
			changed += rows
		}
		return nil
	}
	err = change(`DELETE FROM breaches WHERE topic = $1 AND version = $2 AND field = $3`,
		`DELETE FROM event_breaches WHERE topic = $1 AND version = $2 AND field = $3 AND event = $4`, stored, breaches)
	if err != nil {
		return err
	}
	err = change(`INSERT INTO breaches (topic, version, field) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
		`INSERT INTO event_breaches (topic, version, field, event) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, breaches, stored)
	if err != nil || changed == 0 {
		return err
	}
	return q.RulesChanged(ctx)
}

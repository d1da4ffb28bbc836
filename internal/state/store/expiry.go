package store

import (
	"context"
	"time"
)

// ExpiringLetters counts a topic's unreplayed dead letters that Kafka will soon delete.
type ExpiringLetters struct {
	Topic   string
	Letters int64
	// Expires is when Kafka may delete the oldest of the dead letters. Since is when the topic
	// first had expiring dead letters.
	Expires, Since time.Time
}

// SetExpiringLetters replaces a topic's count, but keeps the stored Since. A count of zero deletes the row.
func (q Queries) SetExpiringLetters(ctx context.Context, e ExpiringLetters) (err error) {
	if e.Letters == 0 {
		_, err = q.exec(ctx, `DELETE FROM expiring_letters WHERE topic = $1`, e.Topic)
		return err
	}
	_, err = q.exec(ctx, `
		INSERT INTO expiring_letters (topic, letters, expires, since) VALUES ($1, $2, $3, $4)
		ON CONFLICT (topic) DO UPDATE SET letters = $2, expires = $3`, e.Topic, e.Letters, e.Expires, e.Since)
	return err
}

// ExpiringLetters lists the topics that have expiring dead letters.
func (q Queries) ExpiringLetters(ctx context.Context) ([]ExpiringLetters, error) {
	return list(ctx, q, func(e *ExpiringLetters) []any { return []any{&e.Topic, &e.Letters, &e.Expires, &e.Since} },
		`SELECT topic, letters, expires, since FROM expiring_letters ORDER BY topic`)
}

package store

import (
	"context"
	"time"
)

// DeadLetterSetting is a dead_letter_topic that has applied at some time.
type DeadLetterSetting struct {
	// Topics is a glob for the topics that it applied to. Template may hold {topic}.
	Topics, Template string
}

// AddDeadLetterSetting permanently records a dead_letter_topic setting of gateway.yaml.
func (q Queries) AddDeadLetterSetting(ctx context.Context, s DeadLetterSetting) error {
	return q.exec(ctx, `INSERT INTO dead_letter_history (topics, template) VALUES ($1, $2) ON CONFLICT DO NOTHING`, s.Topics, s.Template)
}

// DeadLetterSettings lists every dead_letter_topic setting that gateway.yaml has had on any replica.
func (q Queries) DeadLetterSettings(ctx context.Context) ([]DeadLetterSetting, error) {
	return list(ctx, q, func(s *DeadLetterSetting) []any { return []any{&s.Topics, &s.Template} },
		`SELECT topics, template FROM dead_letter_history ORDER BY topics, template`)
}

// RevisionsWithDeadLetterTopic returns a topic's revisions, retired or not, that may set
// dead_letter_topic, and those of all families. An empty topic selects all topics.
func (q Queries) RevisionsWithDeadLetterTopic(ctx context.Context, topic string) ([]ContractRevision, error) {
	return list(ctx, q, revisionColumns, selectRevisions+`
		WHERE ($1 = '' OR v.topic = $1 OR `+isGlob("v.topic")+`) AND r.source LIKE '%dead_letter_topic%'`, topic)
}

// ExpiringLetters counts a topic's unreplayed dead letters that Kafka will soon delete.
type ExpiringLetters struct {
	Topic   string
	Letters int64
	// Expires is when Kafka may delete the oldest of the dead letters. Since is when the topic
	// first had expiring dead letters.
	Expires, Since time.Time
}

// SetExpiringLetters replaces a topic's count, but keeps the stored Since. A count of zero deletes the row.
func (q Queries) SetExpiringLetters(ctx context.Context, e ExpiringLetters) error {
	if e.Letters == 0 {
		return q.exec(ctx, `DELETE FROM expiring_letters WHERE topic = $1`, e.Topic)
	}
	return q.exec(ctx, `
		INSERT INTO expiring_letters (topic, letters, expires, since) VALUES ($1, $2, $3, $4)
		ON CONFLICT (topic) DO UPDATE SET letters = $2, expires = $3`, e.Topic, e.Letters, e.Expires, e.Since)
}

// ExpiringLetters lists the topics that have expiring dead letters.
func (q Queries) ExpiringLetters(ctx context.Context) ([]ExpiringLetters, error) {
	return list(ctx, q, func(e *ExpiringLetters) []any { return []any{&e.Topic, &e.Letters, &e.Expires, &e.Since} },
		`SELECT topic, letters, expires, since FROM expiring_letters ORDER BY topic`)
}

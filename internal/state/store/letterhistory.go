package store

import "context"

// DeadLetterSetting is a dead_letter_topic that has applied at some time.
type DeadLetterSetting struct {
	// Topics is a glob for the topics that it applied to. Template may hold {topic}.
	Topics, Template string
}

// AddDeadLetterSetting permanently records a dead_letter_topic setting of gateway.yaml.
func (q Queries) AddDeadLetterSetting(ctx context.Context, s DeadLetterSetting) error {
	_, err := q.exec(ctx, `INSERT INTO dead_letter_history (topics, template) VALUES ($1, $2) ON CONFLICT DO NOTHING`, s.Topics, s.Template)
	return err
}

// DeadLetterSettings lists every dead_letter_topic setting that gateway.yaml has had on any replica.
func (q Queries) DeadLetterSettings(ctx context.Context) ([]DeadLetterSetting, error) {
	return list(ctx, q, func(s *DeadLetterSetting) []any { return []any{&s.Topics, &s.Template} },
		`SELECT topics, template FROM dead_letter_history ORDER BY topics, template`)
}

// RevisionsWithDeadLetterTopic returns a topic's revisions, retired or not, that may set
// dead_letter_topic. An empty topic selects all topics.
func (q Queries) RevisionsWithDeadLetterTopic(ctx context.Context, topic string) ([]ContractRevision, error) {
	return list(ctx, q, revisionColumns, selectRevisions+` WHERE ($1 = '' OR v.topic = $1) AND r.source LIKE '%dead_letter_topic%'`, topic)
}

package ops

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"contractgateway/internal/store"
)

// SurveyLetters counts each topic's letters that are about to expire, for the
// monitor to warn of. A topic that cannot be read keeps its last count.
func (o *Ops) SurveyLetters(ctx context.Context) error {
	topics, err := kafkaTopics(ctx, o.Letters.Reader.Client)
	if err != nil {
		return fmt.Errorf("list the topics: %w", err)
	}
	counted, err := o.Store.ExpiringLetters(ctx)
	exists, due := map[string]bool{}, map[string]bool{}
	for _, e := range counted {
		due[e.Topic] = true
	}
	for _, topic := range topics {
		exists[topic] = true
	}
	snapshot := o.Catalog.Snapshot()
	for topic := range exists {
		if !snapshot.HoldsDeadLetters(topic) && exists[snapshot.Topic(topic).Policy.DeadLetterTopic] {
			due[topic] = true
		}
	}
	for topic := range due {
		err = cmp.Or(err, o.surveyTopic(ctx, topic))
	}
	return err
}

func (o *Ops) surveyTopic(ctx context.Context, topic string) error {
	now := time.Now()
	count, first, err := o.Letters.Expiring(ctx, o.Catalog.Snapshot().Topic(topic).Policy.DeadLetterTopic, topic, now)
	if err != nil {
		return err
	}
	return o.Store.SetExpiringLetters(ctx, store.ExpiringLetters{Topic: topic, Letters: count, Expires: first, Since: now})
}

package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/state/store"
)

// SurveyLetters counts each topic's letters that are about to expire, for the
// monitor to warn of. A topic that cannot be read keeps its last count.
func (o DeadLetterService) SurveyLetters(ctx context.Context) error {
	topics, err := listStreams(ctx, o.Transport)
	if err != nil {
		return fmt.Errorf("list the topics: %w", err)
	}
	history, err := o.deadLetterHistory(ctx, "")
	if err != nil {
		return err
	}
	counted, err := o.Store.ExpiringLetters(ctx)
	snapshot := o.Catalog.Snapshot()
	exists, due := map[string]bool{}, map[string]dlq.Selection{}
	for _, e := range counted {
		due[e.Topic] = allLetters(snapshot.Topic(e.Topic), history)
	}
	for _, topic := range topics {
		exists[topic] = true
	}
	for topic := range exists {
		s := allLetters(snapshot.Topic(topic), history)
		s.Others = slices.DeleteFunc(s.Others, func(name string) bool { return !exists[name] })
		if !snapshot.HoldsDeadLetters(topic) && (exists[s.From] || len(s.Others) > 0) {
			due[topic] = s
		}
	}
	for _, s := range due {
		err = cmp.Or(err, o.surveyTopic(ctx, s))
	}
	return err
}

// surveyTopic counts all of the topic's letters, whatever else the selection filters by.
func (o DeadLetterService) surveyTopic(ctx context.Context, s dlq.Selection) error {
	s.Filter = dlq.Filter{Topic: s.Topic}
	now := time.Now()
	count, first, err := o.Transport.Expiring(ctx, s, now)
	if err != nil {
		return err
	}
	return o.Store.SetExpiringLetters(ctx, store.ExpiringLetters{Topic: s.Topic, Letters: count, Expires: first, Since: now})
}

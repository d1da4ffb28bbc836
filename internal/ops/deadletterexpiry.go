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

// CountExpiring stores, for each topic, how many dead letters Kafka will soon delete, so that the
// monitor can warn the owner. A topic whose dead letters cannot be read keeps its previous count.
func (s DeadLetterService) CountExpiring(ctx context.Context) error {
	topics, err := listStreams(ctx, s.Transport)
	if err != nil {
		return fmt.Errorf("list the topics: %w", err)
	}
	history, err := s.topicHistory(ctx, "")
	if err != nil {
		return err
	}
	counted, err := s.Store.ExpiringLetters(ctx)
	snapshot := s.Catalog.Snapshot()
	exists, due := map[string]bool{}, map[string]dlq.Selection{}
	for _, e := range counted {
		due[e.Topic] = allLetters(snapshot.Topic(e.Topic), history)
	}
	for _, topic := range topics {
		exists[topic] = true
	}
	for topic := range exists {
		selection := allLetters(snapshot.Topic(topic), history)
		selection.Others = slices.DeleteFunc(selection.Others, func(name string) bool { return !exists[name] })
		if !snapshot.HoldsDeadLetters(topic) && (exists[selection.From] || len(selection.Others) > 0) {
			due[topic] = selection
		}
	}
	for _, selection := range due {
		err = cmp.Or(err, s.countExpiringOf(ctx, selection))
	}
	return err
}

// countExpiringOf is CountExpiring for the selection's topic. It ignores the selection's other filters.
func (s DeadLetterService) countExpiringOf(ctx context.Context, selection dlq.Selection) error {
	selection.Filter = dlq.Filter{Topic: selection.Topic}
	now := time.Now()
	count, first, err := s.Transport.Expiring(ctx, selection, now)
	if err != nil {
		return err
	}
	return s.Store.SetExpiringLetters(ctx, store.ExpiringLetters{Topic: selection.Topic, Letters: count, Expires: first, Since: now})
}

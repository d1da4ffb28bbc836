package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/store"
)

// LetterTopic counts a topic's dead letters, including those that have been replayed.
type LetterTopic struct {
	// Family is the glob of the topic's contracts, or empty.
	Topic, Family, Owner      string
	LastHour, LastDay, Last30 int64
}

// Topics lists the topics that had dead letters in the last 30 days. Topics with the most recent dead letters come first.
func (s DeadLetterService) Topics(ctx context.Context) (topics []LetterTopic, err error) {
	var totals [3]map[string]tally.Sum
	for i, period := range []time.Duration{time.Hour, 24 * time.Hour, 30 * 24 * time.Hour} {
		if totals[i], err = s.Store.Totals(ctx, "", period, time.Now()); err != nil {
			return nil, err
		}
	}
	snapshot := s.Catalog.Snapshot()
	for topic := range totals[2] {
		letters := func(i int) int64 { return totals[i][topic].Diverted + totals[i][topic].Rejected }
		if letters(2) > 0 {
			rules := snapshot.Topic(topic)
			topics = append(topics, LetterTopic{topic, rules.Family, rules.Policy.Owner, letters(0), letters(1), letters(2)})
		}
	}
	slices.SortFunc(topics, func(a, b LetterTopic) int {
		return cmp.Or(cmp.Compare(b.LastHour, a.LastHour), cmp.Compare(b.LastDay, a.LastDay), strings.Compare(a.Topic, b.Topic))
	})
	return topics, nil
}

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

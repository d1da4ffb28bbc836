package monitor

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/gate"
	"contractgateway/internal/health/drift"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/store"
)

// The most profile windows and revised versions that one pass handles. The rest wait for the next pass.
const (
	maxWindows = 1000
	maxRevised = 50
)

// DriftTerms returns the part of a topic's rules that drift detection needs.
func DriftTerms(rules *gate.Rules) incident.TopicRules {
	return incident.TopicRules{Policy: rules.Policy, Contracts: rules.Contracts()}
}

// DriftSource is the monitor's source of drift findings. It keeps all state in the store, so
// any replica can act on any drift event.
type DriftSource struct{ Catalog *catalog.Catalog }

// Findings checks new profile windows and contract revisions for drift, and returns a
// finding for each open drift event. It loads only the topics that have something new.
func (s DriftSource) Findings(ctx context.Context, q store.Queries, now time.Time, fail func(topic string, cause error)) (map[string][]incident.Finding, error) {
	rules := s.Catalog.Snapshot()
	updates, err := readDriftUpdates(ctx, q, now)
	if err != nil {
		return nil, err
	}
	for _, topic := range slices.Sorted(maps.Keys(updates)) {
		topicRules := rules.Topic(topic)
		if !topicRules.Inspected() || topic == tally.Other {
			continue
		}
		failure, err := q.Savepoint(ctx, func() error {
			editor, err := OpenDrift(ctx, q, topic)
			if err != nil {
				return err
			}
			for _, apply := range updates[topic] {
				apply(editor.Topic, DriftTerms(topicRules))
			}
			return editor.Save(ctx, incident.Gateway, now)
		})
		if err != nil {
			return nil, err
		}
		if failure != nil {
			fail(topic, failure)
		}
	}
	open, err := q.DriftEvents(ctx, store.DriftFilter{Limit: math.MaxInt32})
	findings := map[string][]incident.Finding{}
	for _, e := range slices.Backward(open) {
		if rules.Topic(e.Topic).Inspected() {
			findings[e.Topic] = append(findings[e.Topic], e.Finding())
		}
	}
	return findings, err
}

// driftUpdate applies one new profile window or contract revision to a topic's drift state.
type driftUpdate func(*drift.Topic, incident.TopicRules)

func readDriftUpdates(ctx context.Context, q store.Queries, now time.Time) (map[string][]driftUpdate, error) {
	updates := map[string][]driftUpdate{}
	histories, err := q.TakeRevisions(ctx, maxRevised)
	if err != nil {
		return nil, err
	}
	for _, history := range histories {
		var previous *contract.Contract
		for _, revision := range slices.Backward(history) {
			before := previous
			after, _, err := contract.Parse(revision.Topic, []byte(revision.Source))
			if err != nil {
				continue // Package reload reports contracts that do not parse.
			}
			previous = after
			if before != nil {
				updates[after.Topic] = append(updates[after.Topic], func(t *drift.Topic, terms incident.TopicRules) { t.Revise(terms, before, after, now) })
			}
		}
	}
	windows, err := q.TakeProfileWindows(ctx, maxWindows)
	for _, w := range windows {
		updates[w.Topic] = append(updates[w.Topic], func(t *drift.Topic, terms incident.TopicRules) { t.Add(terms, w.Window, now) })
	}
	return updates, err
}

// ExpiringLetters is a Source that warns before Kafka deletes dead letters that have not been replayed.
func ExpiringLetters(ctx context.Context, q store.Queries, _ time.Time, _ func(string, error)) (map[string][]incident.Finding, error) {
	expiring, err := q.ExpiringLetters(ctx)
	findings := map[string][]incident.Finding{}
	for _, e := range expiring {
		subject := fmt.Sprintf("%d diverted records have", e.Letters)
		if e.Letters == 1 {
			subject = "1 diverted record has"
		}
		findings[e.Topic] = []incident.Finding{{
			Kind: incident.LettersExpiring, Severity: incident.Warning, Since: e.Since, Records: e.Letters,
			Summary: subject + " not been replayed, and Kafka may delete dead letters from " + e.Expires.UTC().Format("2006-01-02 15:04 UTC") + " on",
			Action:  "gateway dlq replay " + e.Topic + " --dry-run",
		}}
	}
	return findings, err
}

// Package monitor keeps drift in the store. It judges new profiles and contract
// revisions in the monitor's passes, and carries out what rules and operators decide.
// It keeps nothing in memory, so any replica may act on any event.
package monitor

import (
	"context"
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

// What one pass takes on at most. The rest waits for the next.
const (
	maxWindows = 1000
	maxRevised = 50
)

// DriftTerms is what drift needs of a topic's rules.
func DriftTerms(rules *gate.Rules) incident.Terms {
	return incident.Terms{Policy: rules.Policy, Contracts: rules.Contracts()}
}

// DriftSource is the monitor's source of drift findings.
type DriftSource struct{ Catalog *catalog.Catalog }

// Findings judges what is new, and returns the open events. Its work follows the
// topics that have had a flush, however many others there are.
func (s DriftSource) Findings(ctx context.Context, q store.Queries, now time.Time, fail func(topic string, cause error)) (map[string][]incident.Finding, error) {
	rules := s.Catalog.Snapshot()
	news, err := readNews(ctx, q, now)
	if err != nil {
		return nil, err
	}
	for _, topic := range slices.Sorted(maps.Keys(news)) {
		held := rules.Topic(topic)
		if !held.Inspected() || topic == tally.Other {
			continue
		}
		failure, err := q.Savepoint(ctx, func() error {
			sheet, err := OpenDrift(ctx, q, topic)
			if err != nil {
				return err
			}
			for _, tell := range news[topic] {
				tell(sheet.Topic, DriftTerms(held))
			}
			return sheet.Save(ctx, incident.Gateway, now)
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

// item is a window or a revision, ready to be told to its topic.
type item func(*drift.Topic, incident.Terms)

func readNews(ctx context.Context, q store.Queries, now time.Time) (map[string][]item, error) {
	news := map[string][]item{}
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
				continue // It is reported where rules are loaded.
			}
			previous = after
			if before != nil {
				news[after.Topic] = append(news[after.Topic], func(t *drift.Topic, terms incident.Terms) { t.Revise(terms, before, after, now) })
			}
		}
	}
	windows, err := q.TakeProfileWindows(ctx, maxWindows)
	for _, w := range windows {
		news[w.Topic] = append(news[w.Topic], func(t *drift.Topic, terms incident.Terms) { t.Add(terms, w.Window, now) })
	}
	return news, err
}

package catalog

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/state/revisions"
)

// Fit gives base the registry's live contracts, for each topic where they can be
// put in force. A topic whose contracts cannot be read or compiled, or clash with
// the other rules, keeps what it has in base, and held says why. The error is set
// only if base itself does not compile. The catalog may be nil; it lends its validators.
func (c *Catalog) Fit(base Source, live []revisions.Revision) (fitted Source, held map[string]error, err error) {
	f := fitting{source: base, wanted: map[string][]*contract.Contract{}, held: map[string]error{}, asOf: time.Now()}
	if c != nil {
		c.mu.Lock()
		f.compiled = c.newest()
		c.mu.Unlock()
	}
	changedAt := map[string]time.Time{}
	for _, revision := range live {
		f.wanted[revision.Topic] = append(f.wanted[revision.Topic], revision.Contract)
		if revision.At.After(changedAt[revision.Topic]) {
			changedAt[revision.Topic] = revision.At
		}
		if revision.Unreadable != "" {
			f.held[revision.Topic] = errors.New(revision.Unreadable)
		}
	}
	inForce := revisions.ByTopic(base.Contracts)
	topics := slices.Concat(slices.Collect(maps.Keys(f.wanted)), slices.Collect(maps.Keys(inForce)), base.Closed)
	slices.Sort(topics)
	topics = slices.DeleteFunc(slices.Compact(topics), func(topic string) bool {
		return f.held[topic] != nil || len(inForce[topic]) > 0 && reflect.DeepEqual(inForce[topic], f.wanted[topic])
	})
	if f.take(topics) == nil {
		return f.source, f.held, nil
	}
	if err := f.take(nil); err != nil {
		return base, nil, err
	}
	// Of two topics that clash, the one that changed later is held.
	slices.SortStableFunc(topics, func(a, b string) int { return changedAt[a].Compare(changedAt[b]) })
	refused := f.takeEach(topics)
	f.takeEach(refused) // A later topic's change may have made room for one of these.
	return f.source, f.held, nil
}

// WithoutHeld returns proposed, except that a topic which is held, and which
// proposed leaves as it is in live, has the contracts that it keeps. So one such
// topic does not stand in the way of changes to the others.
func (c *Catalog) WithoutHeld(base Source, live []revisions.Revision, proposed []*contract.Contract) []*contract.Contract {
	fitted, held, err := c.Fit(base, live)
	if err != nil || len(held) == 0 {
		return proposed
	}
	stored, kept, wanted := revisions.ByTopic(revisions.Contracts(live)), revisions.ByTopic(fitted.Contracts), revisions.ByTopic(proposed)
	for topic := range held {
		if reflect.DeepEqual(stored[topic], wanted[topic]) {
			wanted[topic] = kept[topic]
		}
	}
	return inOrder(wanted)
}

// fitting is one call of Fit. source is what has been found to compile so far.
type fitting struct {
	source   Source
	compiled *ruleSet
	asOf     time.Time
	wanted   map[string][]*contract.Contract
	held     map[string]error
}

// take gives the topics their wanted contracts, all or none.
func (f *fitting) take(topics []string) error {
	next, contracts := f.source, revisions.ByTopic(f.source.Contracts)
	for _, topic := range topics {
		contracts[topic] = f.wanted[topic]
	}
	next.Contracts, next.Closed = inOrder(contracts), nil
	for _, topic := range f.source.Closed {
		if !slices.Contains(topics, topic) {
			next.Closed = append(next.Closed, topic)
		}
	}
	compiled, err := compile(next, f.asOf, f.compiled)
	if err != nil {
		return err
	}
	f.source, f.compiled = next, compiled
	for _, topic := range topics {
		delete(f.held, topic)
	}
	return nil
}

// takeEach finds the topics that do not fit by halving, and returns them.
func (f *fitting) takeEach(topics []string) (refused []string) {
	err := f.take(topics)
	switch {
	case err == nil || len(topics) == 0:
		return nil
	case len(topics) == 1:
		f.held[topics[0]] = err
		return topics
	}
	half := len(topics) / 2
	return slices.Concat(f.takeEach(topics[:half]), f.takeEach(topics[half:]))
}

func inOrder(topics map[string][]*contract.Contract) (contracts []*contract.Contract) {
	for _, topic := range slices.Sorted(maps.Keys(topics)) {
		contracts = append(contracts, topics[topic]...)
	}
	return contracts
}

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

// Reconcile returns base with the registry's live contracts, for each topic whose contracts can be
// put in force. If a topic's contracts cannot be read or compiled, or conflict with other rules,
// the topic keeps its contracts from base, and unusable gives the reason. The error is set only if
// base itself does not compile. c may be nil; it is used only to reuse compiled validators.
func (c *Catalog) Reconcile(base Source, live []revisions.Revision) (reconciled Source, unusable map[string]error, err error) {
	f := reconciler{source: base, wanted: map[string][]*contract.Contract{}, unusable: map[string]error{}, asOf: time.Now()}
	f.compiled = c.lockedNewest()
	changedAt := map[string]time.Time{}
	for _, revision := range live {
		f.wanted[revision.Topic] = append(f.wanted[revision.Topic], revision.Contract)
		if revision.At.After(changedAt[revision.Topic]) {
			changedAt[revision.Topic] = revision.At
		}
		if revision.Unreadable != "" {
			f.unusable[revision.Topic] = errors.New(revision.Unreadable)
		}
	}
	inForce := revisions.ByTopic(base.Contracts)
	topics := slices.Concat(slices.Collect(maps.Keys(f.wanted)), slices.Collect(maps.Keys(inForce)), base.Closed)
	slices.Sort(topics)
	topics = slices.DeleteFunc(slices.Compact(topics), func(topic string) bool {
		return f.unusable[topic] != nil || len(inForce[topic]) > 0 && reflect.DeepEqual(inForce[topic], f.wanted[topic])
	})
	if f.take(topics) == nil {
		return f.source, f.unusable, nil
	}
	if err := f.take(nil); err != nil {
		return base, nil, err
	}
	// If two topics conflict, the topic that changed later keeps its old contracts.
	slices.SortStableFunc(topics, func(a, b string) int { return changedAt[a].Compare(changedAt[b]) })
	refused := f.takeEach(topics)
	f.takeEach(refused) // A later topic's change may have removed the conflict.
	return f.source, f.unusable, nil
}

// KeepLastUsable prepares proposed contracts for Check. If a topic's live contracts are
// unusable and proposed does not change them, they are replaced by the contracts that the
// topic keeps from base. So one broken topic does not block changes to the others.
func (c *Catalog) KeepLastUsable(base Source, live []revisions.Revision, proposed []*contract.Contract) []*contract.Contract {
	reconciled, unusable, err := c.Reconcile(base, live)
	if err != nil || len(unusable) == 0 {
		return proposed
	}
	stored, kept, wanted := revisions.ByTopic(revisions.Contracts(live)), revisions.ByTopic(reconciled.Contracts), revisions.ByTopic(proposed)
	for topic := range unusable {
		if reflect.DeepEqual(stored[topic], wanted[topic]) {
			wanted[topic] = kept[topic]
		}
	}
	return inOrder(wanted)
}

// reconciler is the state of one call of Reconcile. Its source is what has compiled so far.
type reconciler struct {
	source   Source
	compiled *ruleSet
	asOf     time.Time
	wanted   map[string][]*contract.Contract
	unusable map[string]error
}

// take gives all of the topics their wanted contracts, or changes nothing and returns an error.
func (f *reconciler) take(topics []string) error {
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
		delete(f.unusable, topic)
	}
	return nil
}

// takeEach calls take for as many topics as it can, and returns the topics that fail. It finds them by bisection.
func (f *reconciler) takeEach(topics []string) (refused []string) {
	err := f.take(topics)
	switch {
	case err == nil || len(topics) == 0:
		return nil
	case len(topics) == 1:
		f.unusable[topics[0]] = err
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

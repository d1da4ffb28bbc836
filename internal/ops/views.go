package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/store"
	"contractgateway/internal/tally"
)

// Series returns a topic's counts over time, oldest first.
func (o *Ops) Series(ctx context.Context, topic string, width store.Width, since time.Time) ([]tally.Point, error) {
	return o.Store.Series(ctx, topic, width, since)
}

// ContractsInForce returns a topic's, lowest first. It needs no registry.
func (o *Ops) ContractsInForce(topic string) (contracts []*contract.Contract) {
	for _, v := range o.Catalog.Snapshot().Topic(topic).Versions {
		contracts = append(contracts, v.Contract)
	}
	return contracts
}

// ModeInForce needs no registry.
func (o *Ops) ModeInForce(topic string) contract.Mode {
	return o.Catalog.Snapshot().Topic(topic).Policy.Mode
}

// ConsumerGroups returns those that have offsets on a topic. After an error it still has those that it could read.
func (o *Ops) ConsumerGroups(ctx context.Context, topic string) ([]string, error) {
	groups, err := o.consumerGroups(ctx)
	return groups[topic], err
}

// RolloutUnderWay is RolloutStatus, but empty and cheap unless a rollout's date is still to come.
func (o *Ops) RolloutUnderWay(ctx context.Context) (RolloutStatus, error) {
	rollout, err := o.Store.Rollout(ctx)
	if err != nil || rollout == nil || rollout.Ends.Before(time.Now()) {
		return RolloutStatus{}, err
	}
	return o.RolloutStatus(ctx, "")
}

// ViolationCodes lists those by which dead letters can be chosen.
func ViolationCodes() []string { return slices.Clone(violationCodes) }

// LetterTopic is how many of a topic's records became dead letters, replayed since or not.
type LetterTopic struct {
	Topic, Owner              string
	LastHour, LastDay, Last30 int64
}

// LetterTopics lists the topics that had any in the last 30 days, those with the most lately first.
func (o *Ops) LetterTopics(ctx context.Context) (topics []LetterTopic, err error) {
	var totals [3]map[string]tally.Sum
	for i, period := range []time.Duration{time.Hour, 24 * time.Hour, 30 * 24 * time.Hour} {
		if totals[i], err = o.Store.Totals(ctx, "", period, time.Now()); err != nil {
			return nil, err
		}
	}
	snapshot := o.Catalog.Snapshot()
	for topic := range totals[2] {
		letters := func(i int) int64 { return totals[i][topic].Diverted + totals[i][topic].Rejected }
		if letters(2) > 0 {
			topics = append(topics, LetterTopic{topic, snapshot.Topic(topic).Policy.Owner, letters(0), letters(1), letters(2)})
		}
	}
	slices.SortFunc(topics, func(a, b LetterTopic) int {
		return cmp.Or(cmp.Compare(b.LastHour, a.LastHour), cmp.Compare(b.LastDay, a.LastDay), strings.Compare(a.Topic, b.Topic))
	})
	return topics, nil
}

// TryDrafts tests a topic's recent records as if its drafts were applied and enforced.
func (o *Ops) TryDrafts(ctx context.Context, topic string, drafts TopicDrafts) Trial {
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	untested := func(err error) Trial { return Trial{Topic: topic, Untested: err.Error()} }
	proposed := slices.Clone(o.Catalog.Source().Contracts)
	for _, d := range drafts.Drafts {
		drafted, _, err := contract.Parse("the draft of version "+d.Version, []byte(d.YAML))
		if err != nil {
			return untested(err)
		}
		proposed = append(slices.DeleteFunc(proposed, func(c *contract.Contract) bool { return c.Topic == topic && c.Version == drafted.Version }), drafted)
	}
	snapshot, err := o.preview(ctx, proposed)
	if err != nil {
		return untested(err)
	}
	enforced := *snapshot.Topic(topic)
	enforced.Policy.Mode = contract.ModeEnforce
	return o.tryTopic(ctx, o.Catalog.Snapshot().Topic(topic), &enforced)
}

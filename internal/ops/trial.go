package ops

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"contractgateway/contract"
	"contractgateway/internal/base/panics"
	"contractgateway/internal/gate"
	"contractgateway/internal/transport"
	"contractgateway/validate"
)

const (
	// A topic's recent records are the newest trialRecords of the last trialAge.
	trialRecords = 2000
	trialAge     = 7 * 24 * time.Hour
	// trialTimeout bounds the trials of one change, of which trialsAtOnce run together.
	trialTimeout = 15 * time.Second
	trialsAtOnce = 8
	// trialPercent is the share of records that a change may start to divert unforced.
	trialPercent     = 1
	maxTrialCauses   = 5
	maxTrialExamples = 3
)

// Trial is what a change would have done to a topic's recent records.
type Trial struct {
	Topic     string       `json:"topic"`
	Records   int64        `json:"records" doc:"How many were tested"`
	Diverted  int64        `json:"diverted" doc:"Those that pass today, and would be diverted or rejected"`
	OverLimit bool         `json:"over_limit" doc:"That is over 1% of them, so the change needs force"`
	Causes    []TrialCause `json:"causes,omitempty" doc:"The first five kinds of violation"`
	Untested  string       `json:"untested,omitempty" doc:"What could not be evaluated, and why"`

	Inconclusive bool `json:"inconclusive,omitempty" doc:"The topic's records were stripped or renamed on their way in, so they cannot show all that the change would divert"`
	// Examples holds records, so it is for admins only.
	Examples []TrialExample `json:"-"`
}

// TrialExample is a record that would be diverted.
type TrialExample struct {
	// Value is nil for a tombstone.
	Value      *Bytes
	Violations []validate.Violation
}

// TrialCause is one kind of violation, by each record's first.
type TrialCause struct {
	validate.Violation
	Records int64 `json:"records"`
}

// trialError names the topics that are over the limit, if any are.
func trialError(trials []Trial) error {
	var over []error
	for _, t := range trials {
		if t.OverLimit {
			over = append(over, fmt.Errorf("%s: the change would start diverting over %d%% of the recent records: %d of %d, first because %s",
				t.Topic, trialPercent, t.Diverted, t.Records, t.Causes[0].Message))
		}
	}
	return errors.Join(over...)
}

// try tests the recent records of each topic whose contracts would change.
func (o ContractService) try(ctx context.Context, proposed []*contract.Contract) ([]Trial, error) {
	live, err := liveContracts(ctx, o.Store, o.Catalog)
	if err != nil {
		return nil, err
	}
	after, err := preview(ctx, o.Store, o.Catalog, proposed)
	if err != nil {
		return nil, err
	}
	before, err := preview(ctx, o.Store, o.Catalog, live)
	if err != nil {
		before = o.Catalog.Snapshot() // What is stored is not in force, and this change may be its cure.
	}
	topics := changedTopics(live, proposed)
	trials := make([]Trial, len(topics))
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(trialsAtOnce)
	for i, topic := range topics {
		group.Go(func() error {
			err := panics.Run(func() {
				trials[i] = tryTopic(ctx, o.Transport, before.Topic(topic), after.Topic(topic))
				o.allowForRewrites(ctx, &trials[i], before.Topic(topic), after.Topic(topic))
			})
			if err != nil {
				o.Log.Error("cannot test a change on recent records", "topic", topic, "cause", err)
				trials[i] = Trial{Topic: topic, Untested: panics.ErrPanic.Error()}
			}
			return nil
		})
	}
	return trials, group.Wait()
}

func changedTopics(before, after []*contract.Contract) []string {
	texts := func(contracts []*contract.Contract) map[string]string {
		byTopic := map[string]string{}
		for _, c := range contracts {
			byTopic[c.Topic] += c.YAML()
		}
		return byTopic
	}
	was, will := texts(before), texts(after)
	all := maps.Clone(was)
	maps.Copy(all, will)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(topic string) bool { return was[topic] == will[topic] })
}

func tryTopic(ctx context.Context, broker transport.Transport, before, after *gate.Rules) Trial {
	trial := Trial{Topic: after.Topic}
	// An override ends by itself, so a topic whose enforcement is suspended is tested too.
	if !after.Rewrites() {
		trial.Untested = "the topic is not enforced, so nothing is diverted"
		return trial
	}
	today, proposed := gate.NewChecker(before), gate.NewChecker(after)
	err := broker.ReadRecent(ctx, after.Topic, time.Now().Add(-trialAge), trialRecords, func(m *gate.Message) error {
		if m.Arrived.IsZero() && after.EnforcesMaxAge() {
			trial.Untested = "max_age was not tested, since the topic does not record when records arrived"
		}
		trial.Records++
		// Violations count, and not actions, because a suspended topic will be enforced again.
		if before.Rewrites() && len(today.Check("", m).Violations) > 0 {
			return nil
		}
		if violations := proposed.Check("", m).Violations; len(violations) > 0 {
			trial.divert(after, m, violations)
		}
		return nil
	})
	switch {
	case errors.Is(err, transport.ErrNoStream):
		trial.Untested = "the topic does not exist yet"
	case err != nil && ctx.Err() != nil:
		trial.Untested = fmt.Sprintf("Kafka did not give all the recent records within %s", trialTimeout)
	case err != nil:
		trial.Untested = err.Error()
	case trial.Records == 0:
		trial.Untested = "the topic has no records from the last 7 days"
	}
	trial.OverLimit = 100*trial.Diverted > trialPercent*trial.Records
	return trial
}

func (t *Trial) divert(rules *gate.Rules, m *gate.Message, violations []validate.Violation) {
	v := violations[0]
	t.Diverted++
	if len(t.Examples) < maxTrialExamples {
		t.Examples = append(t.Examples, TrialExample{valueOf(rules, m), slices.Clone(violations)})
	}
	if at := slices.IndexFunc(t.Causes, func(c TrialCause) bool { return c.Code == v.Code && c.Field == v.Field }); at >= 0 {
		t.Causes[at].Records++
	} else if len(t.Causes) < maxTrialCauses {
		t.Causes = append(t.Causes, TrialCause{v, 1})
	}
}

package ops

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/panics"
	"contractgateway/internal/base/text"
	"contractgateway/internal/gate"
	"contractgateway/internal/health/profile"
	"contractgateway/internal/transport"
	"contractgateway/validate"
)

const (
	// A trial tests a topic's newest trialRecords records, but none that is older than trialAge.
	trialRecords = 2000
	trialAge     = 7 * 24 * time.Hour
	// trialTimeout limits all the trials of one change together. trialsAtOnce topics are tested in parallel.
	trialTimeout = 15 * time.Second
	trialsAtOnce = 8
	// A change needs force if it would newly block more than trialPercent percent of the tested records.
	trialPercent     = 1
	maxTrialCauses   = 5
	maxTrialExamples = 3
)

// Trial is the result of testing a change of contracts on a topic's recent records.
type Trial struct {
	Topic     string       `json:"topic"`
	Family    string       `json:"family,omitempty" doc:"The glob of the contracts that the topic has afterwards"`
	Records   int64        `json:"records" doc:"How many records were tested"`
	Diverted  int64        `json:"diverted" doc:"How many of the tested records pass now, but would be diverted or rejected after the change"`
	OverLimit bool         `json:"over_limit" doc:"True if diverted is over 1% of the tested records, so that the change needs force"`
	Causes    []TrialCause `json:"causes,omitempty" doc:"The first five kinds of violation"`
	Untested  string       `json:"untested,omitempty" doc:"What could not be evaluated, and why"`

	Inconclusive bool `json:"inconclusive,omitempty" doc:"True if fields were stripped or renamed before the records were written, so that the change may block more than the trial shows"`
	// Examples holds the content of records, so only admins may see it.
	Examples []TrialExample `json:"-"`
}

// TrialExample is a record that would be diverted.
type TrialExample struct {
	// Value is nil for a tombstone.
	Value      *Bytes
	Violations []validate.Violation
}

// TrialCause counts the records whose first violation has the same code and field.
type TrialCause struct {
	validate.Violation
	Records int64 `json:"records"`
}

// trialError returns an error for the trials that are over the limit, or nil if there are none.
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

// runTrials tests the recent records of each topic whose contracts would change.
func (s ContractService) runTrials(ctx context.Context, proposed []*contract.Contract) ([]Trial, error) {
	live, err := liveContracts(ctx, s.Store, s.Catalog)
	if err != nil {
		return nil, err
	}
	after, err := preview(ctx, s.Store, s.Catalog, proposed)
	if err != nil {
		return nil, err
	}
	before, err := preview(ctx, s.Store, s.Catalog, live)
	if err != nil {
		before = s.Catalog.Snapshot() // The stored contracts do not compile, and this change may be the fix.
	}
	topics, untested := s.trialTopics(ctx, changedTopics(live, proposed), before, after)
	trials := make([]Trial, len(topics))
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(trialsAtOnce)
	for i, topic := range topics {
		group.Go(func() error {
			err := panics.Run(func() {
				trials[i] = tryTopic(ctx, s.Transport, before.Topic(topic), after.Topic(topic))
				s.allowForRewrites(ctx, &trials[i], before.Topic(topic), after.Topic(topic))
			})
			if err != nil {
				s.Log.Error("cannot test a change on recent records", "topic", topic, "cause", err)
				trials[i] = Trial{Topic: topic, Untested: panics.ErrPanic.Error()}
			}
			return nil
		})
	}
	err = group.Wait()
	return slices.Concat(trials, untested), err
}

func changedTopics(before, after []*contract.Contract) []string {
	texts := func(contracts []*contract.Contract) map[string]string {
		byTopic := map[string]string{}
		for _, c := range contracts {
			byTopic[c.Topic] += c.YAML()
		}
		return byTopic
	}
	previous, proposed := texts(before), texts(after)
	all := maps.Clone(previous)
	maps.Copy(all, proposed)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(topic string) bool { return previous[topic] == proposed[topic] })
}

func tryTopic(ctx context.Context, broker transport.Transport, before, after *gate.Rules) Trial {
	trial := Trial{Topic: after.Topic, Family: after.Family}
	// Overrides expire, so a topic whose enforcement is suspended by an override is tested too.
	if !after.Rewrites() {
		trial.Untested = "the topic is not enforced, so nothing is diverted"
		return trial
	}
	today, proposed := gate.NewChecker(before), gate.NewChecker(after)
	var unread int64
	var lookupErr error
	err := broker.ReadRecent(ctx, after.Topic, time.Now().Add(-trialAge), trialRecords, func(m *gate.Message) error {
		if m.Arrived.IsZero() && after.EnforcesMaxAge() {
			trial.Untested = "max_age was not tested, since the topic does not record when records arrived"
		}
		err := proposed.Resolve(ctx, m)
		if err == nil && before.Rewrites() {
			err = today.Resolve(ctx, m)
		}
		if err != nil {
			unread++
			lookupErr = err
			return nil
		}
		trial.Records++
		// Compare violations rather than verdicts, because a suspended topic blocks nothing now but will be enforced again.
		if before.Rewrites() && len(today.Check("", m).Violations) > 0 {
			return nil
		}
		violations := proposed.Check("", m).Violations
		if len(violations) > 0 {
			trial.countBlocked(ctx, after, m, violations)
		}
		return nil
	})
	switch {
	case errors.Is(err, transport.ErrNoStream):
		trial.Untested = "the topic does not exist yet"
	case unread > 0:
		trial.Untested = text.Count(unread, "record") + ", since " + lookupErr.Error()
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

func (t *Trial) countBlocked(ctx context.Context, rules *gate.Rules, m *gate.Message, violations []validate.Violation) {
	v := violations[0]
	t.Diverted++
	if len(t.Examples) < maxTrialExamples {
		t.Examples = append(t.Examples, TrialExample{valueOf(ctx, rules, m), slices.Clone(violations)})
	}
	at := slices.IndexFunc(t.Causes, func(c TrialCause) bool { return c.Code == v.Code && c.Field == v.Field })
	if at >= 0 {
		t.Causes[at].Records++
	} else if len(t.Causes) < maxTrialCauses {
		t.Causes = append(t.Causes, TrialCause{v, 1})
	}
}

// allowForRewrites corrects a trial for fields that were stripped or renamed before the records were written to the topic.
// The trial cannot see such fields, but profiles describe records as producers sent them, so profiles show their types.
func (s ContractService) allowForRewrites(ctx context.Context, trial *Trial, before, after *gate.Rules) {
	if !before.Rewrites() || !after.Rewrites() {
		return
	}
	profiles := sync.OnceValue(func() []profile.Window {
		windows, _ := s.Store.Profiles(ctx, trial.Topic) // Without profiles, the trial is still marked inconclusive.
		return windows
	})
	var hidden []string
	for i := range before.Versions {
		old := &before.Versions[i]
		at := slices.IndexFunc(after.Versions, func(v gate.Version) bool { return v.Name == old.Name })
		if at < 0 {
			continue
		}
		next := &after.Versions[at]
		strips := before.PolicyOf(old).UnknownFields == contract.UnknownStrip
		if strips && after.PolicyOf(next).UnknownFields == contract.UnknownForbid {
			hidden = append(hidden, "undeclared keys")
		}
		for _, c := range contract.Compare(old.Contract, next.Contract) {
			if !changesValues(c) {
				continue
			}
			newKey := c.Kind == contract.ChangeAdded || c.Kind == contract.ChangeRenamed || c.Key == "aliases"
			lostAlias := c.LostAlias || c.Key == "aliases" && c.BreaksProducers
			if strips && newKey || lostAlias {
				hidden = append(hidden, c.Field)
			}
			if strips && c.Kind == contract.ChangeAdded {
				tryProfiles(trial, profiles(), old.Name, c, next.Contract.Lookup(c.Event, c.Field))
			}
		}
	}
	if hidden != nil {
		trial.Inconclusive = true
		trial.Untested = "the topic holds records as they were stripped or renamed, so it cannot tell whether producers meet the change to " +
			text.Some(hidden, maxNames)
	}
}

// changesValues reports whether a change concerns a field of the records' values, which alone are stripped and renamed.
func changesValues(c contract.Change) bool {
	return c.Key != "events" && c.Key != "rules" && !fieldpath.Within(c.Field, fieldpath.RecordKey) && !fieldpath.Within(c.Field, fieldpath.Headers)
}

// tryProfiles estimates from profiles how many of the tested records had the wrong type in a newly declared field.
func tryProfiles(trial *Trial, windows []profile.Window, version string, added contract.Change, f *contract.Field) {
	path := added.Field
	var records, wrongType int64
	for _, w := range windows {
		if w.Version != version {
			continue
		}
		records += w.Profile.Records
		profiled := w.Profile
		if added.Event != "" {
			profiled = w.Profile.Events[added.Event]
		}
		if profiled == nil || f == nil {
			continue
		}
		profiled.Root.Walk(func(at string, n, _ *profile.Node) {
			if at == path {
				wrongType += n.Counts.Misfits(f)
			}
		})
	}
	if wrongType == 0 || trial.Records == 0 {
		return
	}
	estimate := min(trial.Records, (wrongType*trial.Records+records-1)/records)
	trial.Diverted = max(trial.Diverted, estimate)
	trial.OverLimit = 100*trial.Diverted > trialPercent*trial.Records
	if len(trial.Causes) < maxTrialCauses {
		trial.Causes = append(trial.Causes, TrialCause{validate.Violation{
			Code: validate.CodeWrongType, Field: path, Expected: f.Types.String(), Found: "another type",
			Message: fmt.Sprintf("%s must be %s, but the topic's profile shows it with another type before it is stripped", path, f.Types),
		}, estimate})
	}
}

package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/health/drift"
	"contractgateway/internal/state/store"
	"contractgateway/internal/watch/monitor"
)

// DriftCheck is the result of comparing the latest records with their baselines.
type DriftCheck struct {
	Drifted   bool             `json:"drifted" doc:"True if any change has been neither accepted nor ignored"`
	Standings []drift.Standing `json:"standings" doc:"One entry for each topic, version and event type"`
}

// Check compares the latest records of one topic, of those that a glob matches, or of all if topic is empty, with their baselines. It changes nothing.
func (s DriftService) Check(ctx context.Context, topic string) (check DriftCheck, err error) {
	check.Standings = []drift.Standing{}
	topics, err := s.topicsOf(ctx, topic)
	if err != nil {
		return check, err
	}
	rules := s.Catalog.Snapshot()
	for _, name := range topics {
		t, err := s.Store.DriftTopic(ctx, name)
		if err != nil {
			return check, err
		}
		check.Standings = append(check.Standings, t.Check(monitor.DriftTerms(rules.Topic(name)))...)
	}
	if topic != "" && len(check.Standings) == 0 {
		return check, noTrafficError(topic)
	}
	for _, standing := range check.Standings {
		for _, p := range standing.Producers {
			check.Drifted = check.Drifted || slices.ContainsFunc(p.Changes, func(c drift.Checked) bool { return c.State == drift.Open })
		}
	}
	return check, nil
}

func noTrafficError(topic string) error {
	return Refuse(NotFound, fmt.Errorf("no JSON records of %s have been profiled yet", text.Quote(topic)),
		"send some through the gateway, or see `gateway drift check` for the topics that have")
}

// Baselines is a list of a topic's baselines.
type Baselines struct {
	Baselines []drift.Baseline `json:"baselines" doc:"Newest first"`
}

// BaselineHistory lists a topic's baselines, with one entry for each time that a baseline settled or changed.
func (s DriftService) BaselineHistory(ctx context.Context, topic string, limit int) (Baselines, error) {
	if err := checkTopicName(topic); err != nil {
		return Baselines{}, err
	}
	history, err := s.Store.BaselineHistory(ctx, topic, limit)
	return Baselines{history}, err
}

// BaselineScope selects some of a topic's baselines. Topic may be a glob. An empty Version or EventType selects all.
type BaselineScope struct{ Topic, Version, EventType string }

// SetBaseline makes a topic's current traffic the selected baselines.
func (s DriftService) SetBaseline(ctx context.Context, scope BaselineScope) (Baselines, error) {
	return s.changeBaseline(ctx, scope, "drift baseline set", (*drift.Topic).SetBaseline)
}

// ResetBaseline discards the selected baselines, so that they are learnt again.
func (s DriftService) ResetBaseline(ctx context.Context, scope BaselineScope) (Baselines, error) {
	return s.changeBaseline(ctx, scope, "drift baseline reset", (*drift.Topic).ResetBaseline)
}

// baselineAction is Topic.SetBaseline or Topic.ResetBaseline.
type baselineAction func(t *drift.Topic, version, actor string, now time.Time, eventTypes ...string)

func (s DriftService) changeBaseline(ctx context.Context, scope BaselineScope, action string, act baselineAction) (changed Baselines, err error) {
	if parsed, err := contract.ParseVersion(scope.Version); err == nil {
		scope.Version = parsed.String()
	}
	topics, err := s.topicsOf(ctx, scope.Topic)
	if err != nil {
		return changed, err
	}
	refusal := noTrafficError(scope.Topic)
	err = s.Store.Tx(ctx, store.LockIncidents, func(q store.Queries) error {
		for _, topic := range topics {
			editor, err := monitor.OpenDrift(ctx, q, topic)
			if err != nil {
				return err
			}
			versions, err := scope.versionsIn(editor.Topic)
			if err != nil {
				refusal = err
				continue
			}
			now, detail, eventTypes := storeNow(), "version: "+cmp.Or(scope.Version, "all"), []string(nil)
			if scope.EventType != "" {
				detail, eventTypes = detail+", event type: "+scope.EventType, []string{scope.EventType}
			}
			for _, v := range versions {
				act(editor.Topic, v, s.Actor, now, eventTypes...)
				changed.Baselines = append(changed.Baselines, editor.BaselineChanges[len(editor.BaselineChanges)-1])
			}
			if err := editor.Save(ctx, s.Actor, now); err != nil {
				return err
			}
			if err := q.Audit(ctx, store.AuditEntry{At: now, Actor: s.Actor, Action: action, Topic: topic, Detail: detail}); err != nil {
				return err
			}
		}
		if len(changed.Baselines) == 0 {
			return refusal
		}
		return nil
	})
	return changed, err
}

// versionsIn lists the versions of a topic that the scope selects, or says why there is none.
func (scope BaselineScope) versionsIn(t *drift.Topic) ([]string, error) {
	versions, hint := t.Versions(), "see `gateway drift check "+t.Name+"`"
	switch {
	case len(versions) == 0:
		return nil, noTrafficError(t.Name)
	case scope.Version != "" && !slices.Contains(versions, scope.Version):
		return nil, Refuse(NotFound, fmt.Errorf("%s has had no records of version %s", t.Name, text.Quote(scope.Version)), hint)
	case scope.Version != "":
		versions = []string{scope.Version}
	}
	versions = slices.DeleteFunc(versions, func(v string) bool {
		return scope.EventType != "" && !slices.Contains(t.EventTypes(v), scope.EventType)
	})
	if len(versions) == 0 {
		return nil, Refuse(NotFound, fmt.Errorf("%s has had no records of the event type %s", t.Name, text.Quote(scope.EventType)), hint)
	}
	return versions, nil
}

// topicsOf returns the topic with this name, or else the topics with a baseline that a glob matches. The empty name matches all.
func (s DriftService) topicsOf(ctx context.Context, name string) ([]string, error) {
	if name != "" && !policyfile.IsGlob(name) {
		return []string{name}, nil
	}
	topics, err := s.Store.DriftTopics(ctx)
	return slices.DeleteFunc(topics, func(topic string) bool {
		return policyfile.IsGlob(topic) || name != "" && !policyfile.Matches(name, topic)
	}), err
}

package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/health/drift"
	"contractgateway/internal/state/store"
	"contractgateway/internal/watch/monitor"
)

// DriftCheck is the result of comparing the latest records with their baselines.
type DriftCheck struct {
	Drifted   bool             `json:"drifted" doc:"True if any change has been neither accepted nor ignored"`
	Standings []drift.Standing `json:"standings" doc:"One entry for each topic and version"`
}

// Check compares the latest records of one topic, or of all if topic is empty, with their baselines. It changes nothing.
func (s DriftService) Check(ctx context.Context, topic string) (check DriftCheck, err error) {
	check.Standings = []drift.Standing{}
	topics := []string{topic}
	if topic == "" {
		if topics, err = s.Store.DriftTopics(ctx); err != nil {
			return check, err
		}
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

// SetBaseline makes a topic's current traffic the baseline of one contract version, or of every version if version is empty.
func (s DriftService) SetBaseline(ctx context.Context, topic, version string) (Baselines, error) {
	return s.changeBaseline(ctx, topic, version, "drift baseline set", (*drift.Topic).SetBaseline)
}

// ResetBaseline discards the baseline of one contract version, or of every version if
// version is empty, so that it is learnt again.
func (s DriftService) ResetBaseline(ctx context.Context, topic, version string) (Baselines, error) {
	return s.changeBaseline(ctx, topic, version, "drift baseline reset", (*drift.Topic).ResetBaseline)
}

func (s DriftService) changeBaseline(ctx context.Context, topic, version, action string, act func(*drift.Topic, string, string, time.Time)) (changed Baselines, err error) {
	if parsed, err := contract.ParseVersion(version); err == nil {
		version = parsed.String()
	}
	err = s.Store.Tx(ctx, store.LockIncidents, func(q store.Queries) error {
		editor, err := monitor.OpenDrift(ctx, q, topic)
		if err != nil {
			return err
		}
		versions, now := editor.Versions(), storeNow()
		switch {
		case len(versions) == 0:
			return noTrafficError(topic)
		case version != "" && !slices.Contains(versions, version):
			return Refuse(NotFound, fmt.Errorf("%s has had no records of version %s", topic, text.Quote(version)), "see `gateway drift check "+topic+"`")
		case version != "":
			versions = []string{version}
		}
		for _, v := range versions {
			act(editor.Topic, v, s.Actor, now)
			changed.Baselines = append(changed.Baselines, editor.BaselineChanges[len(editor.BaselineChanges)-1])
		}
		if err := editor.Save(ctx, s.Actor, now); err != nil {
			return err
		}
		return q.Audit(ctx, store.AuditEntry{At: now, Actor: s.Actor, Action: action, Topic: topic, Detail: "version: " + cmp.Or(version, "all")})
	})
	return changed, err
}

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

// DriftCheck is how the latest records compare with their baselines.
type DriftCheck struct {
	Drifted   bool             `json:"drifted" doc:"Whether any change is neither accepted nor ignored"`
	Standings []drift.Standing `json:"standings" doc:"By topic and version"`
}

// CheckDrift compares one topic, or all if topic is empty. It changes nothing.
func (o DriftService) CheckDrift(ctx context.Context, topic string) (check DriftCheck, err error) {
	check.Standings = []drift.Standing{}
	topics := []string{topic}
	if topic == "" {
		if topics, err = o.Store.DriftTopics(ctx); err != nil {
			return check, err
		}
	}
	rules := o.Catalog.Snapshot()
	for _, name := range topics {
		t, err := o.Store.DriftTopic(ctx, name)
		if err != nil {
			return check, err
		}
		check.Standings = append(check.Standings, t.Check(monitor.DriftTerms(rules.Topic(name)))...)
	}
	if topic != "" && len(check.Standings) == 0 {
		return check, noTraffic(topic)
	}
	for _, standing := range check.Standings {
		for _, p := range standing.Producers {
			check.Drifted = check.Drifted || slices.ContainsFunc(p.Changes, func(c drift.Checked) bool { return c.State == drift.Open })
		}
	}
	return check, nil
}

func noTraffic(topic string) error {
	return Refuse(NotFound, fmt.Errorf("no JSON records of %s have been profiled yet", text.Quote(topic)),
		"send some through the gateway, or see `gateway drift check` for the topics that have")
}

// Baselines is some of a topic's baselines.
type Baselines struct {
	Baselines []drift.Baseline `json:"baselines" doc:"Newest first"`
}

// BaselineHistory lists each time that one of a topic's baselines has settled or moved.
func (o DriftService) BaselineHistory(ctx context.Context, topic string, limit int) (Baselines, error) {
	if err := checkTopicName(topic); err != nil {
		return Baselines{}, err
	}
	history, err := o.Store.BaselineHistory(ctx, topic, limit)
	return Baselines{history}, err
}

// SetBaseline takes traffic as it is now for the baseline of one version, or of each if version is empty.
func (o DriftService) SetBaseline(ctx context.Context, topic, version string) (Baselines, error) {
	return o.changeBaseline(ctx, topic, version, "drift baseline set", (*drift.Topic).SetBaseline)
}

// ResetBaseline has the baseline of one version, or of each if version is empty, learnt afresh.
func (o DriftService) ResetBaseline(ctx context.Context, topic, version string) (Baselines, error) {
	return o.changeBaseline(ctx, topic, version, "drift baseline reset", (*drift.Topic).ResetBaseline)
}

func (o DriftService) changeBaseline(ctx context.Context, topic, version, action string, act func(*drift.Topic, string, string, time.Time)) (changed Baselines, err error) {
	if parsed, err := contract.ParseVersion(version); err == nil {
		version = parsed.String()
	}
	err = o.Store.Tx(ctx, store.LockIncidents, func(q store.Queries) error {
		sheet, err := monitor.OpenDrift(ctx, q, topic)
		if err != nil {
			return err
		}
		versions, now := sheet.Versions(), stamp()
		switch {
		case len(versions) == 0:
			return noTraffic(topic)
		case version != "" && !slices.Contains(versions, version):
			return Refuse(NotFound, fmt.Errorf("%s has had no records of version %s", topic, text.Quote(version)), "see `gateway drift check "+topic+"`")
		case version != "":
			versions = []string{version}
		}
		for _, v := range versions {
			act(sheet.Topic, v, o.Actor, now)
			changed.Baselines = append(changed.Baselines, sheet.Moves[len(sheet.Moves)-1])
		}
		if err := sheet.Save(ctx, o.Actor, now); err != nil {
			return err
		}
		return q.Audit(ctx, store.AuditEntry{At: now, Actor: o.Actor, Action: action, Topic: topic, Detail: "version: " + cmp.Or(version, "all")})
	})
	return changed, err
}

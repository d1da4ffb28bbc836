package ops

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/config"
	"contractgateway/internal/gate"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/revisions"
)

// phaseIn is how long after a change some replica may still judge by the rules before it.
var phaseIn = catalog.DefaultTiming.Lead + time.Second

// Stage is where a topic stands on the way to enforcement.
type Stage string

// The stages.
const (
	// StageWaiting is observed until its date.
	StageWaiting  Stage = "waiting"
	StageEnforced Stage = "enforced"
	// StageExempt has no date that would enforce it.
	StageExempt Stage = "exempt"
)

// RolloutStatus is what would be blocked if every date came now.
type RolloutStatus struct {
	At       time.Time      `json:"at"`
	Rollout  *RolloutWindow `json:"rollout,omitempty" doc:"Absent unless one was started"`
	Topics   []RolloutTopic `json:"topics" doc:"By name"`
	Warnings []string       `json:"warnings,omitempty"`
}

// RolloutWindow is a rollout's dates.
type RolloutWindow struct {
	Started time.Time `json:"started"`
	Ends    time.Time `json:"ends"`
	Actor   string    `json:"actor"`
}

// RolloutTopic is one topic's part of a RolloutStatus.
type RolloutTopic struct {
	Topic       string              `json:"topic"`
	Owner       string              `json:"owner"`
	Stage       Stage               `json:"stage" enum:"waiting,enforced,exempt" doc:"Overrides do not count"`
	EnforceFrom time.Time           `json:"enforce_from,omitzero" doc:"The date of a topic that is waiting"`
	Exemption   string              `json:"exemption,omitempty" doc:"Why the topic is exempt"`
	HasContract bool                `json:"has_contract"`
	Outlook     incident.Outlook    `json:"outlook,omitempty" enum:"all_blocked,some_blocked,untested,ready" doc:"The worst of its producers'. Absent if it is exempt"`
	LastDay     tally.Sum           `json:"last_day"`
	Producers   []incident.Forecast `json:"producers,omitempty"`
}

// Blocks reports whether enforcing the topic blocks records of a producer that is known.
func (t RolloutTopic) Blocks() bool {
	return len(t.Producers) > 0 && (t.Outlook == incident.AllBlocked || t.Outlook == incident.SomeBlocked)
}

// rolloutView is what the registry holds now, which the catalog may not have yet.
type rolloutView struct {
	source catalog.Source
	// These are by topic. revised is when its contracts last changed.
	live    map[string][]*contract.Contract
	highest map[string]*contract.Contract
	revised map[string]time.Time
	watches map[string]incident.Watch
	lastDay map[string]tally.Sum
}

func (o RolloutService) readRollout(ctx context.Context) (v rolloutView, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	v = rolloutView{
		source:  catalog.Source{Rules: o.Catalog.Source().Rules},
		live:    map[string][]*contract.Contract{},
		highest: map[string]*contract.Contract{}, revised: map[string]time.Time{}, watches: map[string]incident.Watch{},
	}
	if v.source.Stored.Rollout, err = o.Store.Rollout(ctx); err != nil {
		return v, err
	}
	versions, err := revisions.New(o.Store).Versions(ctx)
	if err != nil {
		return v, err
	}
	for _, r := range versions {
		v.revised[r.Topic] = tally.Later(v.revised[r.Topic], tally.Later(r.At, r.RetiredAt))
		if r.RetiredAt.IsZero() {
			v.highest[r.Topic], v.live[r.Topic] = r.Contract, append(v.live[r.Topic], r.Contract)
		}
	}
	watches, err := o.Store.Watches(ctx)
	if err != nil {
		return v, err
	}
	for _, w := range watches {
		v.watches[w.Topic] = w
	}
	v.lastDay, err = o.Store.Totals(ctx, "", 24*time.Hour, time.Now())
	return v, err
}

// topics adds those that have a contract or have had records, which the
// gateway's own identity may not be allowed to list.
func (v rolloutView) topics(inKafka []string) []string {
	names := slices.Concat(inKafka, slices.Collect(maps.Keys(v.highest)), slices.Collect(maps.Keys(v.watches)))
	slices.Sort(names)
	return slices.Compact(names)
}

// RolloutStatus covers one topic, or all if topic is empty. It needs no rollout,
// since a topic may have an enforce_from of its own.
func (o RolloutService) RolloutStatus(ctx context.Context, topic string) (RolloutStatus, error) {
	view, err := o.readRollout(ctx)
	if err != nil {
		return RolloutStatus{}, err
	}
	inKafka, err := listStreams(ctx, o.Transport)
	names := view.topics(inKafka)
	if topic != "" {
		if !slices.Contains(names, topic) && err == nil {
			return RolloutStatus{}, Refuse(NotFound, fmt.Errorf("there is no topic %.300q in Kafka, and no contract for it", topic),
				"see `gateway rollout status --all` for the names")
		}
		names = []string{topic}
	}
	status := o.describeRollout(view, names)
	if err != nil {
		status.Warnings = append(status.Warnings, "Kafka did not list its topics, so those without records or a contract are missing: "+err.Error())
	}
	return status, nil
}

func (o RolloutService) describeRollout(v rolloutView, names []string) RolloutStatus {
	status := RolloutStatus{At: stamp(), Topics: []RolloutTopic{}}
	policy, snapshot := v.source.Policy(), o.Catalog.Snapshot()
	policy.Overrides = nil
	if r := v.source.Stored.Rollout; r != nil {
		status.Rollout = &RolloutWindow{r.Started, r.Ends, r.Actor}
		if !policy.Defaults.EnforceFrom.IsZero() {
			status.Warnings = append(status.Warnings, "`defaults.enforce_from` in gateway.yaml beats the rollout's date on every topic; remove it")
		}
	}
	for _, name := range names {
		e := policy.Resolve(name, v.highest[name], status.At)
		t := RolloutTopic{Topic: name, Owner: e.Owner, Stage: StageEnforced, HasContract: v.highest[name] != nil, LastDay: v.lastDay[name]}
		t.Exemption = exemption(e)
		switch {
		case snapshot.HoldsDeadLetters(name):
			t.Stage, t.Exemption = StageExempt, "it holds dead letters"
		case t.Exemption != "":
			t.Stage = StageExempt
		case e.Pending:
			t.Stage, t.EnforceFrom = StageWaiting, e.EnforceFrom
		}
		if t.Stage != StageExempt {
			w := v.watches[name]
			t.Producers = w.Forecasts(incident.Terms{Policy: e, Contracts: v.live[name], Revisions: gate.Revisions(v.live[name], e)}, v.revised[name].Add(phaseIn))
			for _, f := range t.Producers {
				t.Outlook = f.Outlook.Worse(cmp.Or(t.Outlook, incident.Ready))
			}
			t.Outlook = cmp.Or(t.Outlook, incident.Untested)
			if !t.HasContract {
				t.Outlook = incident.AllBlocked
			}
		}
		status.Topics = append(status.Topics, t)
	}
	return status
}

// exemption says why no date will enforce a topic, or nothing if one will or has.
func exemption(e config.Effective) string {
	switch {
	case e.Pending || e.Mode == contract.ModeEnforce:
		return ""
	case e.From.Mode != config.LevelBuiltIn:
		return fmt.Sprintf("its mode is %s, from %s", e.Mode, e.From.Mode)
	case e.Mode == contract.ModeOff:
		return "it is internal"
	}
	return "it has no contract and no date"
}

// RolloutUnderWay is RolloutStatus, but empty and cheap unless a rollout's date is still to come.
func (o RolloutService) RolloutUnderWay(ctx context.Context) (RolloutStatus, error) {
	rollout, err := o.Store.Rollout(ctx)
	if err != nil || rollout == nil || rollout.Ends.Before(time.Now()) {
		return RolloutStatus{}, err
	}
	return o.RolloutStatus(ctx, "")
}

package ops

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/config"
	"contractgateway/internal/gate"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/revisions"
)

// propagationDelay is how long after a change a replica may still be using the previous rules.
var propagationDelay = catalog.DefaultTiming.Delay + time.Second

// Stage is how far a topic has come towards enforcement.
type Stage string

// The stages of a topic.
const (
	// StageWaiting means that the topic is observed until its enforcement date.
	StageWaiting  Stage = "waiting"
	StageEnforced Stage = "enforced"
	// StageExempt means that the topic is not enforced, and has no enforcement date.
	StageExempt Stage = "exempt"
)

// RolloutStatus forecasts which records would be blocked if every waiting topic were enforced now.
type RolloutStatus struct {
	At       time.Time      `json:"at"`
	Rollout  *RolloutWindow `json:"rollout,omitempty" doc:"Absent if there is no rollout"`
	Topics   []RolloutTopic `json:"topics" doc:"Sorted by name"`
	Warnings []string       `json:"warnings,omitempty"`
}

// RolloutWindow holds a rollout's dates, and who started it.
type RolloutWindow struct {
	Started time.Time `json:"started"`
	Ends    time.Time `json:"ends"`
	Actor   string    `json:"actor"`
}

// RolloutTopic is the forecast for one topic.
type RolloutTopic struct {
	Topic       string              `json:"topic"`
	Owner       string              `json:"owner"`
	Stage       Stage               `json:"stage" enum:"waiting,enforced,exempt" doc:"Overrides do not affect the stage"`
	EnforceFrom time.Time           `json:"enforce_from,omitzero" doc:"When a waiting topic will be enforced"`
	Exemption   string              `json:"exemption,omitempty" doc:"Why the topic is exempt"`
	HasContract bool                `json:"has_contract"`
	Outlook     incident.Outlook    `json:"outlook,omitempty" enum:"all_blocked,some_blocked,untested,ready" doc:"The worst outlook among the topic's producers. Absent if the topic is exempt"`
	LastDay     tally.Sum           `json:"last_day"`
	Producers   []incident.Forecast `json:"producers,omitempty"`
}

// Blocks reports whether enforcing the topic would block records from a known producer.
func (t RolloutTopic) Blocks() bool {
	return len(t.Producers) > 0 && (t.Outlook == incident.AllBlocked || t.Outlook == incident.SomeBlocked)
}

// rolloutView is the registry's current data, which may be newer than the catalog.
type rolloutView struct {
	source   catalog.Source
	snapshot *catalog.Snapshot
	families config.Families
	// These maps are keyed by topic, or by glob. revised is when the topic's contracts last changed.
	live    map[string][]*contract.Contract
	highest map[string]*contract.Contract
	revised map[string]time.Time
	watches map[string]incident.Evaluator
	lastDay map[string]tally.Sum
}

func (s RolloutService) read(ctx context.Context) (v rolloutView, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*outageTimeout)
	defer cancel()
	v = rolloutView{
		source:  catalog.Source{Rules: s.Catalog.Source().Rules},
		live:    map[string][]*contract.Contract{},
		highest: map[string]*contract.Contract{}, revised: map[string]time.Time{}, watches: map[string]incident.Evaluator{},
	}
	if v.source.Stored.Rollout, err = s.Store.Rollout(ctx); err != nil {
		return v, err
	}
	versions, err := revisions.New(s.Store).Versions(ctx)
	if err != nil {
		return v, err
	}
	for _, r := range versions {
		v.revised[r.Topic] = tally.Later(v.revised[r.Topic], tally.Later(r.At, r.RetiredAt))
		if r.RetiredAt.IsZero() {
			v.highest[r.Topic] = r.Contract
			v.live[r.Topic] = append(v.live[r.Topic], r.Contract)
		}
	}
	watches, err := s.Store.Watches(ctx)
	if err != nil {
		return v, err
	}
	for _, w := range watches {
		v.watches[w.Topic] = w
	}
	v.families, v.snapshot = config.FamiliesOf(slices.Collect(maps.Values(v.highest))), s.Catalog.Snapshot()
	v.lastDay, err = s.Store.Totals(ctx, "", 24*time.Hour, time.Now())
	return v, err
}

// topics returns inKafka plus every topic that has a contract or has had records, because
// the gateway's Kafka user may lack the ACLs to list some topics.
func (v rolloutView) topics(inKafka []string) []string {
	names := slices.Concat(inKafka, slices.Collect(maps.Keys(v.highest)), slices.Collect(maps.Keys(v.watches)))
	names = slices.DeleteFunc(names, func(name string) bool {
		return policyfile.IsGlob(name) || !v.watches[name].Deleted.IsZero() && !slices.Contains(inKafka, name)
	})
	slices.Sort(names)
	return slices.Compact(names)
}

// contractName returns the name under which a topic's contracts are stored: the glob of its family, or its own.
func (v rolloutView) contractName(topic string) string {
	if v.highest[topic] != nil || v.snapshot.HoldsDeadLetters(topic) {
		return topic
	}
	return cmp.Or(v.families.Of(topic), topic)
}

// contractOf returns the highest version that covers a topic, or nil.
func (v rolloutView) contractOf(topic string) *contract.Contract {
	return v.highest[v.contractName(topic)]
}

// Status returns the forecast for one topic, for those that a glob matches, or for all if topic is empty. It also
// works without a rollout, because a topic may have its own enforce_from.
func (s RolloutService) Status(ctx context.Context, topic string) (RolloutStatus, error) {
	view, err := s.read(ctx)
	if err != nil {
		return RolloutStatus{}, err
	}
	inKafka, err := listStreams(ctx, s.Transport)
	names := view.topics(inKafka)
	if policyfile.IsGlob(topic) {
		if err := checkTopicGlob(topic); err != nil {
			return RolloutStatus{}, err
		}
		names = slices.DeleteFunc(names, func(name string) bool { return !policyfile.Matches(topic, name) })
		if len(names) == 0 && err == nil {
			return RolloutStatus{}, Refuse(NotFound, fmt.Errorf("%s matches no topic", topic), "see `gateway rollout status --all` for the names")
		}
	} else if topic != "" {
		if !slices.Contains(names, topic) && err == nil {
			return RolloutStatus{}, Refuse(NotFound, fmt.Errorf("there is no topic %.300q in Kafka, and no contract for it", topic),
				"see `gateway rollout status --all` for the names")
		}
		names = []string{topic}
	}
	status := view.describe(names)
	if err != nil {
		status.Warnings = append(status.Warnings, "Kafka did not list its topics, so those without records or a contract are missing: "+err.Error())
	}
	return status, nil
}

func (v rolloutView) describe(names []string) RolloutStatus {
	status := RolloutStatus{At: storeNow(), Topics: []RolloutTopic{}}
	policy := v.source.Policy()
	policy.Overrides = nil
	r := v.source.Stored.Rollout
	if r != nil {
		status.Rollout = &RolloutWindow{r.Started, r.Ends, r.Actor}
		if !policy.Defaults.EnforceFrom.IsZero() {
			status.Warnings = append(status.Warnings, "`defaults.enforce_from` in gateway.yaml beats the rollout's date on every topic; remove it")
		}
	}
	for _, name := range names {
		stored := v.contractName(name)
		e := policy.Resolve(name, v.highest[stored], status.At)
		t := RolloutTopic{Topic: name, Owner: e.Owner, Stage: StageEnforced, HasContract: v.highest[stored] != nil, LastDay: v.lastDay[name]}
		t.Exemption = exemption(e)
		switch {
		case v.snapshot.HoldsDeadLetters(name):
			t.Stage, t.Exemption = StageExempt, "it holds dead letters"
		case t.Exemption != "":
			t.Stage = StageExempt
		case e.Pending:
			t.Stage, t.EnforceFrom = StageWaiting, e.EnforceFrom
		}
		if t.Stage != StageExempt {
			w := v.watches[name]
			rules := incident.TopicRules{Policy: e, Contracts: v.live[stored]}
			if len(w.State.Failing) > 0 { // Only a failure is compared with the revisions, which are slow to compute for each topic of a family.
				rules.Revisions = gate.Revisions(v.live[stored], e)
			}
			t.Producers = w.Forecasts(rules, tally.Later(v.revised[stored], v.revised[name]).Add(propagationDelay))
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

// exemption returns why a topic will never be enforced. It returns "" if the topic is enforced or has an enforcement date.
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

// ActiveStatus returns the Status of all topics while a rollout's window is open. Otherwise it returns an empty status.
func (s RolloutService) ActiveStatus(ctx context.Context) (RolloutStatus, error) {
	rollout, err := s.Store.Rollout(ctx)
	if err != nil || rollout == nil || rollout.Ends.Before(time.Now()) {
		return RolloutStatus{}, err
	}
	return s.Status(ctx, "")
}

package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/gate"
	"contractgateway/internal/health/drift"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/store"
	"contractgateway/internal/watch/monitor"
)

// TopicStatus is one topic's rules in force, and how its traffic stands against them.
type TopicStatus struct {
	Replica
	TopicSummary
	Policy       []PolicyValue       `json:"policy"`
	Freshness    *FreshnessPromise   `json:"freshness,omitempty" doc:"What the highest version promises"`
	Nulls        []NullStatus        `json:"nulls" doc:"Each field that has a null SLA"`
	Producers    []incident.Producer `json:"producers" doc:"The declared ones, and the latest others"`
	Bypassed     time.Time           `json:"bypassed,omitzero" doc:"When the topic last grew by more records than the gateway had passed"`
	NotEvaluated []string            `json:"not_evaluated" doc:"What cannot be judged yet, and why"`
}

// FreshnessPromise holds durations as they are written in a contract.
type FreshnessPromise struct {
	Every  string `json:"every,omitempty"`
	Grace  string `json:"grace,omitempty"`
	MaxAge string `json:"max_age,omitempty"`
}

// NullStatus is a field's null rate, and what is done about it.
type NullStatus struct {
	incident.NullRate
	Enforced bool `json:"enforced" doc:"Whether a null in the field is being refused"`
}

// TopicStatus refuses a name that nothing knows, so that a job that waits on a
// misspelt topic does not pass.
func (o StatusService) TopicStatus(ctx context.Context, topic string) (TopicStatus, error) {
	if err := checkTopicName(topic); err != nil {
		return TopicStatus{}, err
	}
	w, replica := o.readWatched(ctx, topic)
	snapshot := o.Catalog.Snapshot()
	rules := snapshot.Topic(topic)
	health, seen := w.health[topic]
	coming := slices.ContainsFunc(o.Catalog.Source().Contracts, func(c *contract.Contract) bool {
		return c.Topic == topic && !slices.ContainsFunc(rules.Versions, func(v gate.Version) bool { return v.Contract.YAML() == c.YAML() })
	})
	if len(rules.Versions) == 0 && !coming && !w.down {
		coming = o.published(ctx, topic)
	}
	if len(rules.Versions) == 0 && !seen && !coming && !w.down && w.incidents[topic] == nil && isMissing(ctx, o.Transport, topic) {
		return TopicStatus{}, noSuchTopic(topic)
	}
	if coming {
		replica.Warnings = append(replica.Warnings, "a change to the contracts of "+topic+" comes into force in a few seconds")
	}
	letters := o.checkLetterTopics(ctx, snapshot, rules)
	s := TopicStatus{
		Replica: replica, TopicSummary: w.summarise(rules, letters), Policy: policyValues(rules.Policy), Freshness: promiseOf(rules),
		Nulls: nullStatuses(rules, health), Producers: append([]incident.Producer{}, health.Producers...), Bypassed: health.Bypassed,
	}
	letters.showKeptRetention(s.Policy, rules.Policy)
	s.NotEvaluated = append(s.unjudged(rules, health), letters.unchecked...)
	if !w.down && rules.Inspected() {
		s.NotEvaluated = append(s.NotEvaluated, o.unsettled(ctx, rules)...)
	}
	return s, nil
}

func noSuchTopic(topic string) error {
	return Refuse(NotFound, fmt.Errorf("there is no topic %s in Kafka, and no contract for it", topic), "see `gateway status --all` for the names")
}

// CheckTopic refuses a name that neither Kafka nor the registry knows. If either cannot be asked, it passes.
func (o StatusService) CheckTopic(ctx context.Context, topic string) error {
	if len(o.Catalog.Snapshot().Topic(topic).Versions) > 0 {
		return nil
	}
	if err := checkTopicName(topic); err != nil || !isMissing(ctx, o.Transport, topic) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	health, healthErr := o.Store.Health(ctx, topic)
	incidents, incidentsErr := o.Store.Incidents(ctx, store.IncidentFilter{Topic: topic, Resolved: true, Limit: 1})
	versions, versionsErr := ContractService{Store: o.Store}.Contracts(ctx, topic, true)
	if len(health)+len(incidents)+len(versions.Contracts) > 0 {
		return nil
	}
	if errors.Join(healthErr, incidentsErr, versionsErr) == nil {
		return noSuchTopic(topic)
	}
	return nil
}

// published asks the registry, which alone knows of a contract straight after an apply.
func (o StatusService) published(ctx context.Context, topic string) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	live, err := o.Store.NewestRevisions(ctx, false)
	return err == nil && slices.ContainsFunc(live, func(r store.ContractRevision) bool { return r.Topic == topic })
}

func promiseOf(rules *gate.Rules) *FreshnessPromise {
	if len(rules.Versions) == 0 {
		return nil
	}
	f := rules.Versions[len(rules.Versions)-1].Contract.Freshness
	if f == nil {
		return nil
	}
	var promise FreshnessPromise
	if f.Every > 0 {
		promise.Every, promise.Grace = text.Duration(f.Every), text.Duration(f.Grace)
	}
	if f.MaxAge > 0 {
		promise.MaxAge = text.Duration(f.MaxAge)
	}
	return &promise
}

// nullStatuses goes by the contracts, so that an SLA shows before it has a rate.
func nullStatuses(rules *gate.Rules, health incident.Health) []NullStatus {
	statuses, rates := []NullStatus{}, map[[2]string]incident.NullRate{}
	for _, rate := range health.Nulls {
		rates[[2]string{rate.Version, rate.Field}] = rate
	}
	for _, v := range rules.Versions {
		for _, field := range v.Validator.NullFields() {
			if field.MaxNull == nil {
				continue
			}
			rate := rates[[2]string{v.Name, field.Path}]
			rate.Version, rate.Field, rate.Limit = v.Name, field.Path, *field.MaxNull
			statuses = append(statuses, NullStatus{rate, rules.Enforced() && v.ForbidsNull(field.Path)})
		}
	}
	return statuses
}

func (s TopicStatus) unjudged(rules *gate.Rules, health incident.Health) []string {
	switch {
	case !rules.Inspected():
		return []string{"anything: the mode is off"}
	case len(rules.Versions) == 0:
		return []string{"types, null rates and freshness: the topic has no contract"}
	case s.RegistryDown != "":
		return []string{"null rates and freshness: the registry is down"}
	}
	notes := []string{}
	for _, v := range rules.Versions {
		if v.Contract.Format == contract.FormatOpaque {
			notes = append(notes, "the payload of version "+v.Name+": its format is opaque, so it is unchecked")
		}
	}
	if health.GrowthUnknown {
		notes = append(notes, "whether producers bypass the gateway: Kafka does not give the topic's end offsets")
	}
	if len(s.Nulls) > incident.MaxNullLimits {
		notes = append(notes, fmt.Sprintf("the last %d null SLAs: a topic's versions may have %d in all", len(s.Nulls)-incident.MaxNullLimits, incident.MaxNullLimits))
	}
	for _, n := range s.Nulls[:min(len(s.Nulls), incident.MaxNullLimits)] {
		if !n.Evaluated {
			notes = append(notes, fmt.Sprintf("the null rate of %s in version %s: it has %d of the %d records that null_min_records asks for",
				n.Field, n.Version, n.Total, rules.Policy.NullMinRecords))
		}
	}
	if s.Freshness == nil || s.Freshness.Every == "" {
		notes = append(notes, "silence: the contract has no freshness.every")
	} else if s.Flow == "" || s.Flow == incident.FlowWaiting {
		notes = append(notes, "silence: no record has come yet, and none is overdue")
	}
	if health.AgeUnknown {
		notes = append(notes, "max_age: some records have no time to hold against it")
	}
	return notes
}

// Series returns a topic's counts over time, oldest first.
func (o StatusService) Series(ctx context.Context, topic string, width store.Width, since time.Time) ([]tally.Point, error) {
	return o.Store.Series(ctx, topic, width, since)
}

// unsettled says which of a topic's baselines are still being learnt.
func (o StatusService) unsettled(ctx context.Context, rules *gate.Rules) (notes []string) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	t, err := o.Store.DriftTopic(ctx, rules.Topic)
	if err != nil {
		return []string{"drift: the registry is down"}
	}
	for _, s := range t.Check(monitor.DriftTerms(rules)) {
		what := "drift"
		if s.Contract {
			what = "drift in values"
		}
		if s.Version != "" {
			what += " of version " + s.Version
		}
		if s.Settled.IsZero() {
			notes = append(notes, fmt.Sprintf("%s: its baseline has %d of %d records, and settles after a day at the latest", what, s.Records, drift.SettleRecords))
		}
	}
	return notes
}

// ConsumerGroups returns those that have offsets on a topic. After an error it still has those that it could read.
func (o StatusService) ConsumerGroups(ctx context.Context, topic string) ([]string, error) {
	groups, err := consumerGroups(ctx, o.Transport)
	return groups[topic], err
}

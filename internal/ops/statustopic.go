package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/config"
	"contractgateway/internal/gate"
	"contractgateway/internal/health/drift"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/store"
	"contractgateway/internal/watch/monitor"
)

// TopicStatus holds a topic's rules in force, and how well its traffic meets them.
type TopicStatus struct {
	Replica
	TopicSummary
	Policy       []PolicyValue       `json:"policy"`
	Freshness    *FreshnessPromise   `json:"freshness,omitempty" doc:"The freshness settings of the highest contract version"`
	Nulls        []NullStatus        `json:"nulls" doc:"Each field that has a null SLA"`
	Producers    []incident.Producer `json:"producers" doc:"The declared producers, and the other producers that were seen most recently"`
	Bypassed     time.Time           `json:"bypassed,omitzero" doc:"When the topic last received more records than had passed through the gateway"`
	NotEvaluated []string            `json:"not_evaluated" doc:"The checks that cannot be made yet, each with the reason"`
}

// FreshnessPromise holds a contract's freshness settings, with durations in the contract's notation.
type FreshnessPromise struct {
	Every  string `json:"every,omitempty"`
	Grace  string `json:"grace,omitempty"`
	MaxAge string `json:"max_age,omitempty"`
}

// NullStatus is a field's null rate, and whether nulls in the field are being blocked.
type NullStatus struct {
	incident.NullRate
	Enforced bool `json:"enforced" doc:"Whether records with a null in this field are being blocked"`
}

// Topic returns one topic's status. It refuses an unknown topic, so that a job that checks a misspelt name fails.
func (s StatusService) Topic(ctx context.Context, topic string) (TopicStatus, error) {
	if err := checkTopicName(topic); err != nil {
		return TopicStatus{}, err
	}
	w, replica := s.readTraffic(ctx, topic)
	snapshot := s.Catalog.Snapshot()
	rules := snapshot.Topic(topic)
	health, seen := w.health[topic]
	changePending := slices.ContainsFunc(s.Catalog.Source().Contracts, func(c *contract.Contract) bool {
		return c.Topic == topic && !slices.ContainsFunc(rules.Versions, func(v gate.Version) bool { return v.Contract.YAML() == c.YAML() })
	})
	if len(rules.Versions) == 0 && !changePending && !w.down {
		changePending = s.hasStoredContract(ctx, topic)
	}
	if len(rules.Versions) == 0 && !seen && !changePending && !w.down && w.incidents[topic] == nil && isMissing(ctx, s.Transport, topic) {
		return TopicStatus{}, noSuchTopicError(topic)
	}
	if changePending {
		replica.Warnings = append(replica.Warnings, "a change to the contracts of "+topic+" comes into force in a few seconds")
	}
	letters := s.checkDeadLetterTopics(ctx, snapshot, rules)
	status := TopicStatus{
		Replica: replica, TopicSummary: w.summarise(rules, letters), Policy: policyValues(rules.Policy), Freshness: freshnessOf(rules),
		Nulls: nullStatuses(rules, health), Producers: append([]incident.Producer{}, health.Producers...), Bypassed: health.Bypassed,
	}
	letters.showActualRetention(status.Policy, rules.Policy)
	status.NotEvaluated = append(status.skippedChecks(rules, health), letters.unchecked...)
	status.NotEvaluated = append(status.NotEvaluated, uncheckedNote(topic, status.LastHour)...)
	if !w.down && rules.Inspected() {
		status.NotEvaluated = append(status.NotEvaluated, s.learningBaselines(ctx, rules)...)
	}
	return status, nil
}

func noSuchTopicError(topic string) error {
	return Refuse(NotFound, fmt.Errorf("there is no topic %s in Kafka, and no contract for it", topic), "see `gateway status --all` for the names")
}

// CheckTopic refuses a topic that neither Kafka nor the registry knows. If either is unreachable, the topic is accepted.
func (s StatusService) CheckTopic(ctx context.Context, topic string) error {
	if len(s.Catalog.Snapshot().Topic(topic).Versions) > 0 {
		return nil
	}
	if err := checkTopicName(topic); err != nil || !isMissing(ctx, s.Transport, topic) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, outageTimeout)
	defer cancel()
	health, healthErr := s.Store.Health(ctx, topic)
	incidents, incidentsErr := s.Store.Incidents(ctx, store.IncidentFilter{Topic: topic, Resolved: true, Limit: 1})
	versions, versionsErr := ContractService{Store: s.Store}.List(ctx, topic, true)
	if len(health)+len(incidents)+len(versions.Contracts) == 0 && errors.Join(healthErr, incidentsErr, versionsErr) == nil {
		return noSuchTopicError(topic)
	}
	return nil
}

// hasStoredContract queries the registry, because right after an apply the catalog does not have the contract yet.
func (s StatusService) hasStoredContract(ctx context.Context, topic string) bool {
	ctx, cancel := context.WithTimeout(ctx, outageTimeout)
	defer cancel()
	live, err := s.Store.NewestRevisions(ctx, false)
	return err == nil && slices.ContainsFunc(live, func(r store.ContractRevision) bool { return r.Topic == topic })
}

func freshnessOf(rules *gate.Rules) *FreshnessPromise {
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

// nullStatuses lists every null SLA in the contracts, including those that have no measured rate yet.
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

func (s TopicStatus) skippedChecks(rules *gate.Rules, health incident.Health) []string {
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
	if len(s.Nulls) > contract.MaxNullSLAs {
		notes = append(notes, fmt.Sprintf("the last %d null SLAs: a topic's versions may have %d in all", len(s.Nulls)-contract.MaxNullSLAs, contract.MaxNullSLAs))
	}
	for _, n := range s.Nulls[:min(len(s.Nulls), contract.MaxNullSLAs)] {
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

// Series returns a topic's record counts over time, oldest first.
func (s StatusService) Series(ctx context.Context, topic string, width store.Width, since time.Time) ([]tally.Point, error) {
	return s.Store.Series(ctx, topic, width, since)
}

// learningBaselines returns a note for each of a topic's drift baselines that has not settled yet.
func (s StatusService) learningBaselines(ctx context.Context, rules *gate.Rules) (notes []string) {
	ctx, cancel := context.WithTimeout(ctx, outageTimeout)
	defer cancel()
	t, err := s.Store.DriftTopic(ctx, rules.Topic)
	if err != nil {
		return []string{"drift: the registry is down"}
	}
	for _, standing := range t.Check(monitor.DriftTerms(rules)) {
		what := "drift"
		if standing.Contract {
			what = "drift in values"
		}
		if standing.Version != "" {
			what += " of version " + standing.Version
		}
		if standing.Settled.IsZero() {
			notes = append(notes, fmt.Sprintf("%s: its baseline has %d of %d records, and settles after a day at the latest", what, standing.Records, drift.SettleRecords))
		}
	}
	return notes
}

// ConsumerGroups returns the groups that have offsets on a topic. After an error, the result has the groups that could be read.
func (s StatusService) ConsumerGroups(ctx context.Context, topic string) ([]string, error) {
	groups, err := consumerGroups(ctx, s.Transport)
	return groups[topic], err
}

// PolicyValue is one key of a topic's policy.
type PolicyValue struct {
	Key   string       `json:"key"`
	Value string       `json:"value" doc:"As it is written in a file, or empty for none"`
	From  config.Level `json:"from" enum:"built-in,rollout,defaults,topics,contract,override,kafka"`
}

func policyValues(policy config.Effective) (values []PolicyValue) {
	for _, setting := range policy.Settings() {
		values = append(values, PolicyValue(setting))
	}
	return values
}

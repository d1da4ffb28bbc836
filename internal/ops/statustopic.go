package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile/policyfile"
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
	Nulls        []NullStatus        `json:"nulls" doc:"Each field that has a null SLA, once for each of its event types. Empty for a family, whose topics each have their own rates"`
	Contract     ContractOutline     `json:"contract,omitzero" doc:"What the highest contract version demands beyond the fields of the value"`
	Events       []EventStatus       `json:"events,omitempty" doc:"Each declared event type"`
	RuleRates    []RuleStatus        `json:"rule_rates,omitempty" doc:"Each rule that has a max_failing"`
	Senders      []incident.Sender   `json:"senders,omitempty" doc:"Which producer sends which version. Those that still do come first, from the lowest version up"`
	Sunsets      []Sunset            `json:"sunsets,omitempty"`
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

// Topic returns the status of one topic, or of one family as a whole. It refuses an unknown topic, so that a job that checks a misspelt name fails.
func (s StatusService) Topic(ctx context.Context, topic string) (TopicStatus, error) {
	if policyfile.IsGlob(topic) {
		return s.family(ctx, topic)
	}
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
	if (len(rules.Versions) == 0 || rules.Family != "") && !seen && !changePending && !w.down && w.incidents[topic] == nil && isMissing(ctx, s.Transport, topic) {
		if rules.Family != "" {
			return TopicStatus{}, Refuse(NotFound, fmt.Errorf("there is no topic %s in Kafka", topic), "see `gateway status "+policyfile.ShellWord(rules.Family)+"` for the family's topics")
		}
		return TopicStatus{}, noSuchTopicError(topic)
	}
	if changePending {
		replica.Warnings = append(replica.Warnings, "a change to the contracts of "+topic+" comes into force in a few seconds")
	}
	letters := s.checkDeadLetterTopics(ctx, snapshot, rules)
	status := s.describe(ctx, rules, w.summarise(rules, letters), health, replica)
	if rules.Family != "" && !seen && status.Condition == ConditionOK {
		status.Condition = ConditionUnknown // The glob also matches names that no topic has.
	}
	letters.showActualRetention(status.Policy, rules.Policy)
	status.NotEvaluated = append(status.NotEvaluated, letters.unchecked...)
	status.NotEvaluated = append(status.NotEvaluated, uncheckedNote(topic, status.LastHour)...)
	if !w.down && rules.Inspected() {
		status.NotEvaluated = append(status.NotEvaluated, s.learningBaselines(ctx, rules)...)
	}
	return status, nil
}

// describe adds the details to the summary of a topic or a family.
func (s StatusService) describe(ctx context.Context, rules *gate.Rules, summary TopicSummary, health incident.Health, replica Replica) TopicStatus {
	status := TopicStatus{
		Replica: replica, TopicSummary: summary, Policy: policyValues(rules.Policy), Nulls: []NullStatus{},
		Producers: append([]incident.Producer{}, health.Producers...), Bypassed: health.Bypassed,
		Events: eventStatuses(rules, health), Senders: sendersOf(summary.Versions, health), Sunsets: sunsetsOf(rules, health),
	}
	if len(rules.Versions) > 0 {
		highest := rules.Versions[len(rules.Versions)-1].Contract
		status.Freshness, status.Contract = promiseOf(highest.Freshness), outlineOf(highest)
	}
	var rates []NullStatus
	if !summary.IsFamily() {
		rates = rateStatuses(rules, health)
	}
	status.addRates(rates)
	status.NotEvaluated = status.skippedChecks(rules, health, rates)
	if len(status.Events) > 0 && replica.RegistryDown == "" && s.countEvents(ctx, &status) != nil {
		status.NotEvaluated = append(status.NotEvaluated, "the counts of each event type: the registry did not give them, so they are shown as zero")
	}
	return status
}

func noSuchTopicError(topic string) error {
	return Refuse(NotFound, fmt.Errorf("there is no topic %s in Kafka, and no contract for it", topic), "see `gateway status --all` for the names")
}

// CheckTopic refuses a topic that neither Kafka nor the registry knows. If either is unreachable, the topic is accepted.
// So is any well-formed glob.
func (s StatusService) CheckTopic(ctx context.Context, topic string) error {
	if len(s.Catalog.Snapshot().Topic(topic).Versions) > 0 {
		return nil
	}
	if policyfile.IsGlob(topic) {
		return checkTopicGlob(topic)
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

func promiseOf(f *contract.Freshness) *FreshnessPromise {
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

func (s TopicStatus) skippedChecks(rules *gate.Rules, health incident.Health, rates []NullStatus) []string {
	switch {
	case !rules.Inspected():
		return []string{"anything: the mode is off"}
	case len(rules.Versions) == 0:
		return []string{"types, null rates and freshness: the topic has no contract"}
	case s.RegistryDown != "":
		return []string{"null rates and freshness: the registry is down"}
	case !health.Deleted.IsZero():
		return []string{"anything: the topic has been deleted or long been idle, so its family does not watch it until it returns"}
	case s.Family != "" && !s.IsFamily() && health.LastSeen.IsZero():
		return []string{"null rates, freshness and bypasses: a family watches a topic only from its first record through the gateway"}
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
	notes = append(notes, skippedRates(rates, rules.Policy.NullMinRecords)...)
	if s.Freshness == nil || s.Freshness.Every == "" {
		notes = append(notes, s.noCadenceNote())
	} else if s.Flow == "" && !s.IsFamily() || s.Flow == incident.FlowWaiting {
		notes = append(notes, "silence: no record has come yet, and none is overdue")
	}
	if health.AgeUnknown {
		notes = append(notes, "max_age: some records have no time to hold against it")
	}
	return notes
}

func (s TopicStatus) noCadenceNote() string {
	if slices.ContainsFunc(s.Events, func(e EventStatus) bool { return e.Freshness != nil && e.Freshness.Every != "" }) {
		return "silence of the topic as a whole: only event types have a freshness.every"
	}
	return "silence: the contract has no freshness.every"
}

// skippedRates returns notes on the rates that are not judged. The event types share one note, because they can be hundreds.
func skippedRates(rates []NullStatus, minRecords int) (notes []string) {
	if len(rates) > contract.MaxNullSLAs {
		notes = append(notes, fmt.Sprintf("the last %d null SLAs: a topic's versions may have %d in all", len(rates)-contract.MaxNullSLAs, contract.MaxNullSLAs))
	}
	var events []string
	for _, n := range rates[:min(len(rates), contract.MaxNullSLAs)] {
		what := "the null rate of " + n.Field
		if _, isRule := fieldpath.RuleName(n.Field); isRule {
			what = "how often " + fieldpath.Describe(n.Field) + " fails"
		}
		switch {
		case n.Evaluated:
		case n.Event == "":
			notes = append(notes, fmt.Sprintf("%s in version %s: it has %d of the %d records that null_min_records asks for", what, n.Version, n.Total, minRecords))
		case !slices.Contains(events, n.Event):
			events = append(events, n.Event)
		}
	}
	if len(events) > 0 {
		notes = append(notes, fmt.Sprintf("some rates of %s (%s): each needs the %d records that null_min_records asks for",
			text.Count(int64(len(events)), "event type"), text.Some(events, maxNames), minRecords))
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

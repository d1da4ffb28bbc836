package ops

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/config"
	"contractgateway/internal/gate"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/store"
	"contractgateway/internal/transport"
)

// StatusService reports on the health of topics.
type StatusService struct {
	Store        *store.Store
	Catalog      *catalog.Catalog
	Transport    transport.Transport
	RuleWarnings func() []string
	WatchFailure func() error
}

// Status returns the service for the health of topics.
func (o *Ops) Status() StatusService {
	return StatusService{o.Store, o.Catalog, o.Transport, o.RuleWarnings, o.WatchFailure}
}

// statusPeriod is the period that the record counts of a status cover.
const statusPeriod = time.Hour

// maxMonitorLag is how far monitoring may normally lag: one lease plus the wait for a lost replica, at the longest interval.
const maxMonitorLag = 2 * time.Minute

// Condition says whether someone should look at a topic.
type Condition string

// The conditions of a topic.
const (
	ConditionOK        Condition = "ok"
	ConditionAttention Condition = "attention"
	// ConditionUnknown means that the registry is down, or that no problem is known, but monitoring has stopped, no record was
	// checked, or there is no topic to watch.
	ConditionUnknown Condition = "unknown"
)

// Replica holds the problems of the responding replica that could make a status incomplete or out of date.
type Replica struct {
	At           time.Time `json:"at"`
	RegistryDown string    `json:"registry_down,omitempty" doc:"The error, if the registry could not be read. The status then shows the last known rules, without counts or incidents"`
	Unwatched    string    `json:"unwatched,omitempty" doc:"The reason, if the registry can be read but topics are not being monitored"`
	Warnings     []string  `json:"warnings,omitempty" doc:"Problems of this replica, such as reasons why its rules may differ from the configured rules"`
}

// TopicSummary is one topic's entry in a Status.
type TopicSummary struct {
	Topic              string              `json:"topic"`
	Family             string              `json:"family,omitempty" doc:"The glob of the topic's contracts, if they cover a family"`
	Owner              string              `json:"owner"`
	Mode               contract.Mode       `json:"mode"`
	Override           *Override           `json:"override,omitempty" doc:"The override that sets the mode"`
	Versions           []string            `json:"versions" doc:"The contract versions in force, lowest first"`
	Opaque             bool                `json:"opaque,omitempty" doc:"True if a version in force has the format opaque, whose payloads are not validated"`
	Condition          Condition           `json:"condition" enum:"ok,attention,unknown"`
	Incident           *incident.Incident  `json:"incident,omitempty" doc:"The open incident, which makes the topic need attention"`
	DeadLetterProblems []DeadLetterProblem `json:"dead_letter_problems,omitempty"`
	LastHour           tally.Sum           `json:"last_hour"`
	incident.Arrivals
}

// Status is the health of every topic that has a contract or has had records.
type Status struct {
	Replica
	Topics    []TopicSummary  `json:"topics" doc:"Topics that need attention come first, by urgency. The rest are sorted by name"`
	Families  []FamilySummary `json:"families,omitempty" doc:"Sorted by glob. Their topics are in topics too"`
	Family    *TopicStatus    `json:"family,omitempty" doc:"The details of a family, if the topics were selected by its glob"`
	Unchecked []string        `json:"unchecked,omitempty" doc:"The checks that could not be made, each with the reason"`
}

// trafficState is what the registry knows about each topic's traffic.
type trafficState struct {
	down, stale bool
	health      map[string]incident.Health
	totals      map[string]tally.Sum
	incidents   map[string]*incident.Incident
	// familyGroups holds, by glob, the incidents that page for a family's topics.
	familyGroups map[string][]incident.Incident
}

// readTraffic reads one topic, or all if topic is empty. A registry failure is reported in the Replica, not as an error.
func (s StatusService) readTraffic(ctx context.Context, topic string) (trafficState, Replica) {
	ctx, cancel := context.WithTimeout(ctx, outageTimeout)
	defer cancel()
	replica := Replica{At: storeNow()}
	w := trafficState{health: map[string]incident.Health{}, incidents: map[string]*incident.Incident{}, familyGroups: map[string][]incident.Incident{}}
	var open []incident.Incident
	health, err := s.Store.Health(ctx, topic)
	if err == nil {
		w.totals, err = s.Store.Totals(ctx, topic, statusPeriod, replica.At)
	}
	if err == nil {
		open, err = s.Store.Incidents(ctx, store.IncidentFilter{Topic: topic})
	}
	var coverage incident.Coverage
	if err == nil {
		coverage, err = s.Store.Coverage(ctx)
	}
	if s.RuleWarnings != nil {
		replica.Warnings = s.RuleWarnings()
	}
	if err != nil {
		replica.RegistryDown = err.Error()
		return trafficState{down: true}, replica
	}
	replica.Unwatched = s.monitoringFailure(coverage, replica.At)
	if replica.Unwatched != "" {
		w.stale, replica.Warnings = true, append(replica.Warnings, replica.Unwatched)
	}
	for _, h := range health {
		w.health[h.Topic] = h
	}
	for i := range open {
		if !open[i].IsGroup() {
			w.incidents[open[i].Topic] = &open[i]
		} else if open[i].Family != "" {
			w.familyGroups[open[i].Family] = append(w.familyGroups[open[i].Family], open[i])
		}
	}
	for _, groups := range w.familyGroups {
		slices.SortStableFunc(groups, func(a, b incident.Incident) int { return b.Severity.Rank() - a.Severity.Rank() })
	}
	return w, replica
}

func (s StatusService) monitoringFailure(coverage incident.Coverage, now time.Time) string {
	const consequence = ", so new faults are neither shown nor paged"
	if s.WatchFailure != nil {
		if err := s.WatchFailure(); err != nil {
			if failure, ofStore := errors.AsType[*store.Error](err); ofStore {
				return "writes to the registry fail" + consequence + ": " + failure.Error()
			}
			return "this replica fails to watch the topics" + consequence + "; its log has the cause"
		}
	}
	if !coverage.Horizon.IsZero() && now.Sub(coverage.Horizon) > maxMonitorLag {
		return "no records have been judged since " + coverage.Horizon.UTC().Format(time.RFC3339) + consequence + "; see the replicas' logs"
	}
	return ""
}

func (w trafficState) summarise(rules *gate.Rules, letters deadLetterCheck) TopicSummary {
	s := TopicSummary{
		Topic: rules.Topic, Family: rules.Family, Owner: rules.Policy.Owner, Mode: rules.Policy.Mode, Versions: []string{}, Condition: ConditionOK,
		Incident: w.incidents[rules.Topic], LastHour: w.totals[rules.Topic], Arrivals: w.health[rules.Topic].Arrivals,
		DeadLetterProblems: letters.problems[rules.Topic],
	}
	for _, v := range rules.Versions {
		s.Versions = append(s.Versions, v.Name)
		s.Opaque = s.Opaque || v.Contract.Format == contract.FormatOpaque
	}
	if rules.Policy.From.Mode == config.LevelOverride {
		s.Override = new(describeOverride(rules.Policy.Override))
	}
	if !w.down && (s.Incident != nil || s.HasUrgentDeadLetterProblem()) {
		s.Condition = ConditionAttention
	} else if w.down || w.stale || s.LastHour.NoneChecked() || !w.health[rules.Topic].Deleted.IsZero() {
		s.Condition = ConditionUnknown
	}
	return s
}

// HasUrgentDeadLetterProblem reports whether the topic's dead-letter topic has an urgent problem.
func (s TopicSummary) HasUrgentDeadLetterProblem() bool {
	return slices.ContainsFunc(s.DeadLetterProblems, func(p DeadLetterProblem) bool { return p.Urgent })
}

// All returns the health of one owner's topics, or of every topic if owner is empty.
func (s StatusService) All(ctx context.Context, owner string) Status {
	status, _ := s.list(ctx, "*", owner)
	return status
}

// list returns the health of the topics that match a glob, and of each family that has that glob or lies within it.
func (s StatusService) list(ctx context.Context, glob, owner string) (Status, trafficState) {
	w, replica := s.readTraffic(ctx, "")
	snapshot := s.Catalog.Snapshot()
	names := slices.AppendSeq(slices.Collect(maps.Keys(w.health)), maps.Keys(w.incidents))
	for _, rules := range slices.Concat(snapshot.WithContracts(), snapshot.Families()) {
		names = append(names, rules.Topic)
	}
	slices.Sort(names)
	var topics, families []*gate.Rules
	for _, name := range slices.Compact(names) {
		rules, open := snapshot.Topic(name), w.incidents[name]
		switch {
		case owner != "" && rules.Policy.Owner != owner && (open == nil || open.Owner != owner):
		case policyfile.IsGlob(name):
			if (name == glob || policyfile.Covers(glob, name)) && (rules.Family == name || open != nil) {
				families = append(families, rules)
			}
		case (glob == "*" || policyfile.Matches(glob, name)) && w.health[name].Deleted.IsZero():
			topics = append(topics, rules)
		}
	}
	letters := s.checkDeadLetterTopics(ctx, snapshot, topics...)
	status := Status{Replica: replica, Topics: []TopicSummary{}, Unchecked: slices.Concat(letters.unchecked, s.leftOutNotes(ctx, snapshot, families))}
	for _, rules := range topics {
		status.Topics = append(status.Topics, w.summarise(rules, letters))
		status.Unchecked = append(status.Unchecked, uncheckedNote(rules.Topic, w.totals[rules.Topic])...)
	}
	for _, rules := range families {
		status.Families = append(status.Families, w.summariseFamily(rules, status.Topics, letters))
	}
	slices.SortFunc(status.Topics, func(a, b TopicSummary) int {
		return cmp.Or(b.urgency()-a.urgency(), strings.Compare(a.Topic, b.Topic))
	})
	return status, w
}

// uncheckedNote returns a note if any of the last hour's records passed unchecked.
func uncheckedNote(topic string, lastHour tally.Sum) []string {
	if lastHour.Unchecked == 0 {
		return nil
	}
	return []string{text.Count(lastHour.Unchecked, "accepted record") + " of " + topic + " in the last hour: the schema had not been looked up yet"}
}

// urgency ranks topics by their incident's severity. Within a severity, an unacknowledged incident ranks higher.
func (s TopicSummary) urgency() int {
	switch {
	case s.Incident == nil && s.HasUrgentDeadLetterProblem():
		return 1
	case s.Incident == nil:
		return 0
	}
	rank := 2 + 2*max(s.Incident.Severity.Rank(), 0)
	if s.Incident.Acknowledged.IsZero() {
		rank++
	}
	return rank
}

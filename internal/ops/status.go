package ops

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"contractgateway/contract"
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
	Troubles     func() []string
	WatchFailure func() error
}

// Status returns the StatusService.
func (o *Ops) Status() StatusService {
	return StatusService{o.Store, o.Catalog, o.Transport, o.Troubles, o.WatchFailure}
}

// statusPeriod is the time over which a status counts records.
const statusPeriod = time.Hour

// watchLag is how far the watch may be behind: a lease and the wait for a lost replica, at the slowest pace.
const watchLag = 2 * time.Minute

// Condition is whether someone should look at a topic.
type Condition string

// The conditions.
const (
	ConditionOK        Condition = "ok"
	ConditionAttention Condition = "attention"
	// ConditionUnknown is that of a topic without an incident while the registry is down, or topics are not being watched.
	ConditionUnknown Condition = "unknown"
)

// Replica is how far the replica that answers can be relied on.
type Replica struct {
	At           time.Time `json:"at"`
	RegistryDown string    `json:"registry_down,omitempty" doc:"Why the registry did not answer. The rules are then the last known, and the rest is missing"`
	Unwatched    string    `json:"unwatched,omitempty" doc:"Why new faults would not be noticed, although the registry can be read"`
	Warnings     []string  `json:"warnings,omitempty" doc:"Why this replica's rules may not be those that were asked for"`
}

// TopicSummary is a topic's line in the status of all.
type TopicSummary struct {
	Topic              string              `json:"topic"`
	Owner              string              `json:"owner"`
	Mode               contract.Mode       `json:"mode"`
	Override           *Override           `json:"override,omitempty" doc:"The override that sets the mode"`
	Versions           []string            `json:"versions" doc:"Those of the contracts in force, lowest first"`
	Opaque             bool                `json:"opaque,omitempty" doc:"A version in force has the format opaque, so its payload is unchecked"`
	Condition          Condition           `json:"condition" enum:"ok,attention,unknown"`
	Incident           *incident.Incident  `json:"incident,omitempty" doc:"The open incident, which makes the topic need attention"`
	DeadLetterProblems []DeadLetterProblem `json:"dead_letter_problems,omitempty"`
	LastHour           tally.Sum           `json:"last_hour"`
	incident.Arrivals
}

// Status is the health of every topic that has a contract or has had records.
type Status struct {
	Replica
	Topics    []TopicSummary `json:"topics" doc:"Those that need attention come first, the most urgent at the top, and the rest by name"`
	Unchecked []string       `json:"unchecked,omitempty" doc:"What the conditions do not cover, and why"`
}

// watched is what the registry knows of traffic, by topic.
type watched struct {
	down, stale bool
	health      map[string]incident.Health
	totals      map[string]tally.Sum
	incidents   map[string]*incident.Incident
}

// readWatched reads one topic, or all if topic is empty. An outage is part of its answer.
func (o StatusService) readWatched(ctx context.Context, topic string) (watched, Replica) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	replica := Replica{At: stamp()}
	w := watched{health: map[string]incident.Health{}, incidents: map[string]*incident.Incident{}}
	var open []incident.Incident
	health, err := o.Store.Health(ctx, topic)
	if err == nil {
		w.totals, err = o.Store.Totals(ctx, topic, statusPeriod, replica.At)
	}
	if err == nil {
		open, err = o.Store.Incidents(ctx, store.IncidentFilter{Topic: topic})
	}
	var coverage incident.Coverage
	if err == nil {
		coverage, err = o.Store.Coverage(ctx)
	}
	if o.Troubles != nil {
		replica.Warnings = o.Troubles()
	}
	if err != nil {
		replica.RegistryDown = err.Error()
		return watched{down: true}, replica
	}
	replica.Unwatched = o.unwatched(coverage, replica.At)
	if replica.Unwatched != "" {
		w.stale, replica.Warnings = true, append(replica.Warnings, replica.Unwatched)
	}
	for _, h := range health {
		w.health[h.Topic] = h
	}
	for i := range open {
		if !open[i].IsGroup() {
			w.incidents[open[i].Topic] = &open[i]
		}
	}
	return w, replica
}

func (o StatusService) unwatched(coverage incident.Coverage, now time.Time) string {
	const consequence = ", so new faults are neither shown nor paged"
	if o.WatchFailure != nil {
		if err := o.WatchFailure(); err != nil {
			if failure, ofStore := errors.AsType[*store.Error](err); ofStore {
				return "writes to the registry fail" + consequence + ": " + failure.Error()
			}
			return "this replica fails to watch the topics" + consequence + "; its log has the cause"
		}
	}
	if !coverage.Horizon.IsZero() && now.Sub(coverage.Horizon) > watchLag {
		return "no records have been judged since " + coverage.Horizon.UTC().Format(time.RFC3339) + consequence + "; see the replicas' logs"
	}
	return ""
}

func (w watched) summarise(rules *gate.Rules, letters letterCheck) TopicSummary {
	s := TopicSummary{
		Topic: rules.Topic, Owner: rules.Policy.Owner, Mode: rules.Policy.Mode, Versions: []string{}, Condition: ConditionOK,
		Incident: w.incidents[rules.Topic], LastHour: w.totals[rules.Topic], Arrivals: w.health[rules.Topic].Arrivals,
		DeadLetterProblems: letters.problems[rules.Topic],
	}
	for _, v := range rules.Versions {
		s.Versions, s.Opaque = append(s.Versions, v.Name), s.Opaque || v.Contract.Format == contract.FormatOpaque
	}
	if rules.Policy.From.Mode == config.LevelOverride {
		s.Override = new(describeOverride(rules.Policy.Override))
	}
	if !w.down && (s.Incident != nil || s.CannotKeepLetters()) {
		s.Condition = ConditionAttention
	} else if w.down || w.stale {
		s.Condition = ConditionUnknown
	}
	return s
}

// CannotKeepLetters reports whether a problem with its dead-letter topic makes the topic need attention.
func (s TopicSummary) CannotKeepLetters() bool {
	return slices.ContainsFunc(s.DeadLetterProblems, func(p DeadLetterProblem) bool { return p.Urgent })
}

// Status covers one owner's topics, or all if owner is empty.
func (o StatusService) Status(ctx context.Context, owner string) Status {
	w, replica := o.readWatched(ctx, "")
	snapshot := o.Catalog.Snapshot()
	var names []string
	for _, rules := range snapshot.Governed() {
		names = append(names, rules.Topic)
	}
	for name := range w.health {
		names = append(names, name)
	}
	for name := range w.incidents {
		names = append(names, name)
	}
	slices.Sort(names)
	var topics []*gate.Rules
	for _, name := range slices.Compact(names) {
		rules, open := snapshot.Topic(name), w.incidents[name]
		if owner == "" || rules.Policy.Owner == owner || open != nil && open.Owner == owner {
			topics = append(topics, rules)
		}
	}
	letters := o.checkLetterTopics(ctx, snapshot, topics...)
	status := Status{Replica: replica, Topics: []TopicSummary{}, Unchecked: letters.unchecked}
	for _, rules := range topics {
		status.Topics = append(status.Topics, w.summarise(rules, letters))
	}
	slices.SortFunc(status.Topics, func(a, b TopicSummary) int {
		return cmp.Or(b.urgency()-a.urgency(), strings.Compare(a.Topic, b.Topic))
	})
	return status
}

// urgency puts an incident that nobody has taken up before one of the same severity that somebody has.
func (s TopicSummary) urgency() int {
	switch {
	case s.Incident == nil && s.CannotKeepLetters():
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

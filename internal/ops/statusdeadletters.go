package ops

import (
	"context"
	"slices"
	"time"

	"contractgateway/internal/base/text"
	"contractgateway/internal/config"
	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/transport"
)

// deadLetterCheckTimeout is short, because operators need the status most when Kafka is slow or down.
const deadLetterCheckTimeout = 3 * time.Second

// levelKafka marks a policy value that was read from the topic's configuration in Kafka.
const levelKafka config.Level = "kafka"

// DeadLetterProblem is something wrong with a topic's dead-letter topic.
type DeadLetterProblem struct {
	Problem string `json:"problem"`
	Effect  string `json:"effect,omitempty"`
	Remedy  string `json:"remedy,omitempty" doc:"How to fix the problem, as a shell command where possible"`
	Urgent  bool   `json:"urgent" doc:"Whether the problem sets the topic's condition to attention"`
}

// deadLetterCheck is the result of checking the dead-letter topics of some source topics.
type deadLetterCheck struct {
	// problems is keyed by source topic.
	problems  map[string][]DeadLetterProblem
	reports   []transport.RouteStatus
	unchecked []string
}

// checkDeadLetterTopics checks the dead-letter topics in Kafka. It skips source topics that cannot have dead letters.
func (s StatusService) checkDeadLetterTopics(ctx context.Context, snapshot *catalog.Snapshot, topics ...*gate.Rules) deadLetterCheck {
	ctx, cancel := context.WithTimeout(ctx, deadLetterCheckTimeout)
	defer cancel()
	topics = slices.DeleteFunc(slices.Clone(topics), func(rules *gate.Rules) bool {
		return !rules.Inspected() || len(rules.Versions) == 0 && !rules.Enforced()
	})
	check := deadLetterCheck{problems: map[string][]DeadLetterProblem{}, reports: s.Transport.CheckRoutes(ctx, dlq.Routes(topics...))}
	add := func(topic string, problem DeadLetterProblem) {
		if !slices.Contains(check.problems[topic], problem) {
			check.problems[topic] = append(check.problems[topic], problem)
		}
	}
	var hidden bool
	var failure error
	for _, report := range check.reports {
		source := report.Route.Source
		for _, p := range report.Problems {
			enforced := snapshot.Topic(source).Enforced()
			if !enforced {
				p.Effect = "once the topic is enforced, " + p.Effect
			}
			add(source, DeadLetterProblem{p.Cause, p.Effect, p.Remedy, enforced && p.Severity != transport.Advisory})
		}
		hidden = hidden || report.ACLsHidden
		if failure == nil && len(report.Problems) == 0 {
			failure = report.Err
		}
	}
	for _, conflict := range snapshot.DeadLetterConflicts() {
		add(conflict.Topic, DeadLetterProblem{Problem: conflict.Text})
	}
	if hidden {
		check.unchecked = append(check.unchecked, "who can read dead letters: the ACLs are unchecked, because the gateway lacks Describe on the cluster")
	}
	if failure != nil {
		check.unchecked = append(check.unchecked, "whether dead letters can be written: this is unchecked, because Kafka did not tell ("+failure.Error()+")")
	}
	return check
}

// showActualRetention replaces dead_letter_retention in values with the retention that the dead-letter topic has in Kafka.
func (c deadLetterCheck) showActualRetention(values []PolicyValue, policy config.Effective) {
	row := slices.IndexFunc(values, func(v PolicyValue) bool { return v.Key == "dead_letter_retention" })
	at := slices.IndexFunc(c.reports, func(r transport.RouteStatus) bool { return r.Route.Topic == policy.DeadLetterTopic })
	if at < 0 {
		return
	}
	retention := c.reports[at].Retention
	switch {
	case retention < 0:
		values[row].Value, values[row].From = "unlimited", levelKafka
	case retention > 0 && retention != policy.DeadLetterRetention:
		values[row].Value, values[row].From = text.Duration(retention), levelKafka
	}
}

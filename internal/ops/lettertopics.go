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

// letterCheckTimeout is short, because a status is wanted most while Kafka is in trouble.
const letterCheckTimeout = 3 * time.Second

// levelKafka marks a policy value that is a setting of the topic in Kafka.
const levelKafka config.Level = "kafka"

// DeadLetterProblem is something wrong with a topic's dead-letter topic.
type DeadLetterProblem struct {
	Problem string `json:"problem"`
	Effect  string `json:"effect,omitempty"`
	Remedy  string `json:"remedy,omitempty" doc:"A shell command, wherever one can do it"`
	Urgent  bool   `json:"urgent" doc:"Whether it makes the topic need attention"`
}

// letterCheck is the state of some topics' dead-letter topics.
type letterCheck struct {
	// problems is by source topic.
	problems  map[string][]DeadLetterProblem
	reports   []transport.RouteStatus
	unchecked []string
}

// checkLetterTopics asks Kafka about those of the topics that may come to have dead letters.
func (o StatusService) checkLetterTopics(ctx context.Context, snapshot *catalog.Snapshot, topics ...*gate.Rules) letterCheck {
	ctx, cancel := context.WithTimeout(ctx, letterCheckTimeout)
	defer cancel()
	topics = slices.DeleteFunc(slices.Clone(topics), func(rules *gate.Rules) bool {
		return !rules.Inspected() || len(rules.Versions) == 0 && !rules.Enforced()
	})
	check := letterCheck{problems: map[string][]DeadLetterProblem{}, reports: o.Transport.CheckRoutes(ctx, dlq.Routes(topics...))}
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

// showKeptRetention puts the retention that a dead-letter topic has in place of the one that its policy asks for.
func (c letterCheck) showKeptRetention(values []PolicyValue, policy config.Effective) {
	row := slices.IndexFunc(values, func(v PolicyValue) bool { return v.Key == "dead_letter_retention" })
	at := slices.IndexFunc(c.reports, func(r transport.RouteStatus) bool { return r.Route.Topic == policy.DeadLetterTopic })
	if at < 0 {
		return
	}
	switch kept := c.reports[at].Kept; {
	case kept < 0:
		values[row].Value, values[row].From = "unlimited", levelKafka
	case kept > 0 && kept != policy.DeadLetterRetention:
		values[row].Value, values[row].From = text.Duration(kept), levelKafka
	}
}

package ops

import (
	"context"
	"fmt"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/config"
	"contractgateway/internal/gate"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/transport/kafka/deadletter"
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
	reports   []deadletter.Report
	unchecked []string
}

// checkLetterTopics asks Kafka about those of the topics that may come to have dead letters.
func (o *Ops) checkLetterTopics(ctx context.Context, snapshot *catalog.Snapshot, topics ...*gate.Rules) letterCheck {
	ctx, cancel := context.WithTimeout(ctx, letterCheckTimeout)
	defer cancel()
	topics = slices.DeleteFunc(slices.Clone(topics), func(rules *gate.Rules) bool {
		return !rules.Inspected() || len(rules.Versions) == 0 && !rules.Enforced()
	})
	check := letterCheck{problems: map[string][]DeadLetterProblem{}, reports: o.DeadLetterTopics.Check(ctx, deadletter.Routes(topics...))}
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
			add(source, DeadLetterProblem{p.Cause, p.Effect, p.Remedy, enforced && p.Severity != deadletter.Advisory})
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
	at := slices.IndexFunc(c.reports, func(r deadletter.Report) bool { return r.Route.Topic == policy.DeadLetterTopic })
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

// checkNewLetterTopics refuses contracts that would send letters to an application's
// topic, or to one that Kafka cannot create. Routes that are in use already pass.
func (o *Ops) checkNewLetterTopics(ctx context.Context, live []*contract.Contract) error {
	source := o.Catalog.Source()
	before, err := o.Catalog.Preview(source, time.Now())
	if err != nil {
		return err
	}
	source.Contracts = live
	after, err := o.Catalog.Preview(source, time.Now())
	if err != nil {
		return err
	}
	used := map[[2]string]bool{}
	for _, route := range deadletter.Routes(before.Governed()...) {
		used[[2]string{route.Source, route.Topic}] = true
	}
	added := slices.DeleteFunc(deadletter.Routes(after.Governed()...), func(route deadletter.Route) bool { return used[[2]string{route.Source, route.Topic}] })
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := o.DeadLetterTopics.CheckNames(ctx, added); err != nil {
		return Refuse(Invalid, fmt.Errorf("a dead-letter topic cannot be used: %w", err), "nothing was stored")
	}
	return nil
}

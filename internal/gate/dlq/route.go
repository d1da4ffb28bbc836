package dlq

import (
	"slices"
	"time"

	"contractgateway/internal/config"
	"contractgateway/internal/gate"
)

// Route pairs a topic with the dead-letter topic to which one policy sends its bad records.
type Route struct {
	// Source is the topic that the records were sent to, and Topic is its dead-letter topic.
	Source, Topic string
	Retention     time.Duration
	// RetentionChosen says that a policy sets Retention explicitly, so that it also applies to an existing topic.
	RetentionChosen bool
	// PerTopic says that the dead_letter_topic setting contains {topic}, so that Topic is named after Source.
	PerTopic bool
	// Refusal says why the rules forbid writing to Topic. It is empty if they allow it.
	Refusal string
}

// RouteOf returns the route that a policy gives the dead letters of source.
func RouteOf(source string, policy *config.Effective) Route {
	return Route{
		Source: source, Topic: policy.DeadLetterTopic, PerTopic: policy.DeadLetterPerTopic, Refusal: policy.DeadLetterRefusal,
		Retention: policy.DeadLetterRetention, RetentionChosen: policy.From.DeadLetterRetention != config.LevelBuiltIn,
	}
}

// Routes lists the distinct routes of every contract version of the topics.
func Routes(topics ...*gate.Rules) []Route {
	var routes []Route
	for _, rules := range topics {
		first := len(routes)
		for _, policy := range rules.Policies() {
			route := RouteOf(rules.Topic, policy)
			if !slices.Contains(routes[first:], route) {
				routes = append(routes, route)
			}
		}
	}
	return routes
}

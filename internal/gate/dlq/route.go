package dlq

import (
	"slices"
	"time"

	"contractgateway/internal/config"
	"contractgateway/internal/gate"
)

// Route is where one policy sends the bad records of one topic.
type Route struct {
	// Source is the topic that the records were meant for, and Topic the one that takes their letters.
	Source, Topic string
	Retention     time.Duration
	// RetentionChosen says that a file sets Retention, which then applies to an existing topic too.
	RetentionChosen bool
	// PerTopic says that Topic is named after Source, by a setting with {topic}.
	PerTopic bool
	// Refusal says why the rules forbid writing to Topic, if they do.
	Refusal string
}

// RouteOf returns the route that a policy gives the dead letters of source.
func RouteOf(source string, policy *config.Effective) Route {
	return Route{
		Source: source, Topic: policy.DeadLetterTopic, PerTopic: policy.DeadLetterPerTopic, Refusal: policy.DeadLetterRefusal,
		Retention: policy.DeadLetterRetention, RetentionChosen: policy.From.DeadLetterRetention != config.LevelBuiltIn,
	}
}

// Routes lists the routes of all the versions of the topics, each once.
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

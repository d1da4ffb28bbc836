package api

import (
	"context"
	"net/http"

	"contractgateway/internal/ops"
	"contractgateway/internal/web/auth"
)

// StatusRequest selects topics.
type StatusRequest struct {
	Owner string `query:"owner" doc:"Only this owner's topics"`
	Topic string `query:"topic" maxLength:"249" doc:"Only the topics that this glob matches"`
}

// GetStatus is `gateway status`.
var GetStatus = define(operation{
	id: "getStatus", method: http.MethodGet, path: "/status", role: auth.Read,
	summary: "Show the health of every topic", description: "This also works while the registry is down. The response then has registry_down set.",
}, func(ctx context.Context, o *ops.Ops, in StatusRequest) (ops.Status, error) {
	if in.Topic != "" {
		return o.Status().Matching(ctx, in.Topic, in.Owner)
	}
	return o.Status().All(ctx, in.Owner), nil
})

// GetTopicStatus is `gateway status TOPIC`.
var GetTopicStatus = define(operation{
	id: "getTopicStatus", method: http.MethodGet, path: "/topics/{topic}/status", role: auth.Read,
	summary:     "Show one topic's policy and health",
	description: "The glob of a family gives the family as a whole. This also works while the registry is down. The response then has registry_down set.",
}, func(ctx context.Context, o *ops.Ops, in TopicRequest) (ops.TopicStatus, error) {
	return o.Status().Topic(ctx, in.Topic)
})

// GetCaller lets a script check that its token is valid.
var GetCaller = define(operation{
	id: "getCaller", method: http.MethodGet, path: "/caller", role: auth.Read,
	summary: "Show the name and role of the token in use",
}, func(ctx context.Context, _ *ops.Ops, _ struct{}) (auth.Caller, error) {
	return callerOf(ctx), nil
})

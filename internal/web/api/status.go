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
}

// GetStatus is `gateway status`.
var GetStatus = define(operation{
	id: "getStatus", method: http.MethodGet, path: "/status", role: auth.Read,
	summary: "Show the health of every topic", description: "It also answers while the registry is down, and says so.",
}, func(ctx context.Context, o *ops.Ops, in StatusRequest) (ops.Status, error) {
	return o.Status().Status(ctx, in.Owner), nil
})

// GetTopicStatus is `gateway status TOPIC`.
var GetTopicStatus = define(operation{
	id: "getTopicStatus", method: http.MethodGet, path: "/topics/{topic}/status", role: auth.Read,
	summary: "Show one topic's policy and health", description: "It also answers while the registry is down, and says so.",
}, func(ctx context.Context, o *ops.Ops, in TopicRequest) (ops.TopicStatus, error) {
	return o.Status().TopicStatus(ctx, in.Topic)
})

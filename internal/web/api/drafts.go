package api

import (
	"context"
	"net/http"

	"contractgateway/internal/health/draft"
	"contractgateway/internal/ops"
	"contractgateway/internal/web/auth"
)

// ListProfiledTopics lists the topics for `gateway draft --all`.
var ListProfiledTopics = define(operation{
	id: "listProfiledTopics", method: http.MethodGet, path: "/profiles", role: auth.Read,
	summary: "List the topics whose traffic has been profiled",
}, func(ctx context.Context, o *ops.Ops, _ struct{}) (ops.ProfiledTopics, error) {
	return o.Drafts().Topics(ctx)
})

// GetProfiles describes a topic's traffic.
var GetProfiles = define(operation{
	id: "getProfiles", method: http.MethodGet, path: "/topics/{topic}/profiles", role: auth.Admin,
	summary: "Describe a topic's traffic by version and producer", description: "Only admins may call this, because profiles include values from records.",
}, func(ctx context.Context, o *ops.Ops, in TopicRequest) (ops.TopicProfiles, error) {
	return o.Drafts().Profiles(ctx, in.Topic)
})

// DraftsRequest names a topic, and the options for its drafts.
type DraftsRequest struct {
	Topic      string `path:"topic" doc:"The topic's name"`
	Owner      string `query:"owner" doc:"The owner to name in the drafts. The default is the topic's current owner"`
	WithValues bool   `query:"with_values" doc:"Quote enums and ranges from records in comments, and declare rare keys that do not look like fields' names"`
	EventType  string `query:"event_type" doc:"What tells the event types apart: a field's path, header:NAME, schema_name, or none for one type. By default the gateway finds it"`
}

// GetDrafts is `gateway draft --live`.
var GetDrafts = define(operation{
	id: "getDrafts", method: http.MethodGet, path: "/topics/{topic}/drafts", role: auth.Admin,
	summary: "Draft a contract for each version in a topic's traffic", description: "Only admins may call this, because with_values quotes values from records.",
}, func(ctx context.Context, o *ops.Ops, in DraftsRequest) (ops.TopicDrafts, error) {
	return o.Drafts().Generate(ctx, in.Topic, draft.Options{Owner: in.Owner, WithValues: in.WithValues, EventType: in.EventType})
})

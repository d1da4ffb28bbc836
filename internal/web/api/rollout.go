package api

import (
	"context"
	"net/http"

	"contractgateway/internal/ops"
	"contractgateway/internal/web/auth"
)

// RolloutRequest selects the topics of a rollout status.
type RolloutRequest struct {
	Topic string `query:"topic" maxLength:"249" doc:"Only this topic, or the topics that this glob matches"`
}

// GetRollout is `gateway rollout status`.
var GetRollout = define(operation{
	id: "getRollout", method: http.MethodGet, path: "/rollout", role: auth.Read,
	summary: "Show, by topic and producer, what would be blocked if the window ended now",
}, func(ctx context.Context, o *ops.Ops, in RolloutRequest) (ops.RolloutStatus, error) {
	return o.Rollout().Status(ctx, in.Topic)
})

// StartRolloutRequest holds the length of the rollout's window.
type StartRolloutRequest struct{ Body ops.NewRollout }

// StartRollout is `gateway rollout start`.
var StartRollout = define(operation{
	id: "startRollout", method: http.MethodPost, path: "/rollout", role: auth.Admin,
	summary: "Give the existing topics a date from which they are enforced", description: "A topic that is created later is enforced from its first record.",
}, func(ctx context.Context, o *ops.Ops, in StartRolloutRequest) (ops.RolloutStatus, error) {
	return o.Rollout().Start(ctx, in.Body)
})

// ExtendRolloutRequest holds the time to add to the rollout's window.
type ExtendRolloutRequest struct{ Body ops.RolloutExtension }

// ExtendRollout is `gateway rollout extend`.
var ExtendRollout = define(operation{
	id: "extendRollout", method: http.MethodPatch, path: "/rollout", role: auth.Admin,
	summary: "Move the rollout's date later",
}, func(ctx context.Context, o *ops.Ops, in ExtendRolloutRequest) (ops.RolloutStatus, error) {
	return o.Rollout().Extend(ctx, in.Body)
})

// CancelRolloutRequest says whether to force the cancellation.
type CancelRolloutRequest struct {
	Force bool `query:"force" doc:"Cancel even if a topic would then be enforced and have records blocked"`
}

// CancelRollout is `gateway rollout cancel`.
var CancelRollout = define(operation{
	id: "cancelRollout", method: http.MethodDelete, path: "/rollout", role: auth.Admin,
	summary: "Remove the rollout, and leave each topic to its own policy",
}, func(ctx context.Context, o *ops.Ops, in CancelRolloutRequest) (ops.RolloutCancelled, error) {
	return o.Rollout().Cancel(ctx, in.Force)
})

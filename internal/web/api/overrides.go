package api

import (
	"context"
	"net/http"

	"contractgateway/internal/ops"
	"contractgateway/internal/web/auth"
)

// ListOverrides is `gateway override list`.
var ListOverrides = define(operation{
	id: "listOverrides", method: http.MethodGet, path: "/overrides", role: auth.Read,
	summary: "List the overrides, from gateway.yaml and from the registry",
}, func(ctx context.Context, o *ops.Ops, _ struct{}) (ops.Overrides, error) {
	return o.Overrides().List(ctx), nil
})

// SetOverrideRequest holds the override to set.
type SetOverrideRequest struct{ Body ops.NewOverride }

// SetOverride is `gateway override`.
var SetOverride = define(operation{
	id: "setOverride", method: http.MethodPost, path: "/overrides", role: auth.Admin,
	summary: "Override the mode of one topic, of a glob or of all topics, for a limited time", description: "The response lists all overrides, including the new one.",
}, func(ctx context.Context, o *ops.Ops, in SetOverrideRequest) (ops.Overrides, error) {
	return o.Overrides().Set(ctx, in.Body)
})

// ClearOverrideRequest names the override to remove.
type ClearOverrideRequest struct {
	Topic string `query:"topic" doc:"The topic's name or the glob, as it was set. Set either topic or all"`
	All   bool   `query:"all" doc:"Remove the override that covers all topics. Overrides of single topics remain"`
}

// ClearOverride is `gateway override clear`.
var ClearOverride = define(operation{
	id: "clearOverride", method: http.MethodDelete, path: "/overrides", role: auth.Admin,
	summary: "End an override early", description: "The response lists the overrides that remain.",
}, func(ctx context.Context, o *ops.Ops, in ClearOverrideRequest) (ops.Overrides, error) {
	return o.Overrides().Clear(ctx, in.Topic, in.All)
})

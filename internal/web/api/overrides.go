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
	return o.Overrides().Overrides(ctx), nil
})

// SetOverrideRequest carries the override.
type SetOverrideRequest struct{ Body ops.NewOverride }

// SetOverride is `gateway override`.
var SetOverride = define(operation{
	id: "setOverride", method: http.MethodPost, path: "/overrides", role: auth.Admin,
	summary: "Set the mode of one topic or of all, for a time", description: "It answers with the overrides as they then are.",
}, func(ctx context.Context, o *ops.Ops, in SetOverrideRequest) (ops.Overrides, error) {
	return o.Overrides().SetOverride(ctx, in.Body)
})

// ClearOverrideRequest names the override as it was set.
type ClearOverrideRequest struct {
	Topic string `query:"topic" doc:"The topic's name, unless all is set"`
	All   bool   `query:"all" doc:"The override of all topics. Those of single topics stay"`
}

// ClearOverride is `gateway override clear`.
var ClearOverride = define(operation{
	id: "clearOverride", method: http.MethodDelete, path: "/overrides", role: auth.Admin,
	summary: "End an override early", description: "It answers with the overrides that remain.",
}, func(ctx context.Context, o *ops.Ops, in ClearOverrideRequest) (ops.Overrides, error) {
	return o.Overrides().ClearOverride(ctx, in.Topic, in.All)
})

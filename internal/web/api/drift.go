package api

import (
	"context"
	"net/http"

	"contractgateway/internal/health/drift"
	"contractgateway/internal/ops"
	"contractgateway/internal/state/store"
	"contractgateway/internal/web/auth"
)

// ListDriftRequest selects drift events.
type ListDriftRequest struct {
	Topic string `query:"topic" doc:"Only this topic's"`
	All   bool   `query:"all" doc:"Those that are accepted, ignored or gone too"`
	Limit int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

// ListDrift is `gateway drift list`.
var ListDrift = define(operation{
	id: "listDrift", method: http.MethodGet, path: "/drift", role: auth.Read,
	summary: "List the open drift events, or all, with their impact",
}, func(ctx context.Context, o *ops.Ops, in ListDriftRequest) (ops.DriftEvents, error) {
	return o.Drift().DriftEvents(ctx, store.DriftFilter{Topic: in.Topic, Settled: in.All, Limit: in.Limit})
})

// CheckDriftRequest selects what to compare.
type CheckDriftRequest struct {
	Topic string `query:"topic" doc:"Only this topic"`
}

// CheckDrift is `gateway drift check`.
var CheckDrift = define(operation{
	id: "checkDrift", method: http.MethodGet, path: "/drift/check", role: auth.Read,
	summary: "Compare each producer's latest records with the baseline",
}, func(ctx context.Context, o *ops.Ops, in CheckDriftRequest) (ops.DriftCheck, error) {
	return o.Drift().CheckDrift(ctx, in.Topic)
})

// DriftRequest names a drift event.
type DriftRequest struct {
	ID int64 `path:"id" doc:"The event's number"`
}

// AcceptDriftRequest names a drift event, and how to accept it.
type AcceptDriftRequest struct {
	ID   int64 `path:"id" doc:"The event's number"`
	Body ops.DriftAcceptance
}

// AcceptDrift is `gateway drift accept`.
var AcceptDrift = define(operation{
	id: "acceptDrift", method: http.MethodPost, path: "/drift/{id}/accept", role: auth.Admin,
	summary: "Accept a change", description: "That lifts its pauses. If the change breaks a contract, the answer holds the next version.",
}, func(ctx context.Context, o *ops.Ops, in AcceptDriftRequest) (ops.AcceptedDrift, error) {
	return o.Drift().AcceptDrift(ctx, in.ID, in.Body)
})

// IgnoreDrift is `gateway drift ignore`.
var IgnoreDrift = define(operation{
	id: "ignoreDrift", method: http.MethodPost, path: "/drift/{id}/ignore", role: auth.Admin,
	summary: "Close an event without moving the baseline",
}, func(ctx context.Context, o *ops.Ops, in DriftRequest) (drift.Event, error) {
	return o.Drift().IgnoreDrift(ctx, in.ID)
})

// ResumeDrift is `gateway drift resume`.
var ResumeDrift = define(operation{
	id: "resumeDrift", method: http.MethodPost, path: "/drift/{id}/resume", role: auth.Admin,
	summary: "Let the producers that an event has paused send again",
}, func(ctx context.Context, o *ops.Ops, in DriftRequest) (drift.Event, error) {
	return o.Drift().ResumeDrift(ctx, in.ID)
})

// PromoteDrift is `gateway drift promote`.
var PromoteDrift = define(operation{
	id: "promoteDrift", method: http.MethodPost, path: "/drift/{id}/promote", role: auth.Admin,
	summary: "Make an event part of its topic's incident",
}, func(ctx context.Context, o *ops.Ops, in DriftRequest) (drift.Event, error) {
	return o.Drift().PromoteDrift(ctx, in.ID)
})

// BaselineRequest names a topic's baselines.
type BaselineRequest struct {
	Topic   string `path:"topic" doc:"The topic's name"`
	Version string `query:"version" doc:"Only this version's"`
}

// SetBaseline is `gateway drift baseline set`.
var SetBaseline = define(operation{
	id: "setBaseline", method: http.MethodPut, path: "/topics/{topic}/baseline", role: auth.Admin,
	summary: "Take a topic's traffic as it is now for its baseline",
}, func(ctx context.Context, o *ops.Ops, in BaselineRequest) (ops.Baselines, error) {
	return o.Drift().SetBaseline(ctx, in.Topic, in.Version)
})

// ResetBaseline is `gateway drift baseline reset`.
var ResetBaseline = define(operation{
	id: "resetBaseline", method: http.MethodDelete, path: "/topics/{topic}/baseline", role: auth.Admin,
	summary: "Have a topic's baseline learnt afresh",
}, func(ctx context.Context, o *ops.Ops, in BaselineRequest) (ops.Baselines, error) {
	return o.Drift().ResetBaseline(ctx, in.Topic, in.Version)
})

// BaselineHistoryRequest names a topic.
type BaselineHistoryRequest struct {
	Topic string `path:"topic" doc:"The topic's name"`
	Limit int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

// BaselineHistory is `gateway drift baseline history`.
var BaselineHistory = define(operation{
	id: "getBaselineHistory", method: http.MethodGet, path: "/topics/{topic}/baseline/history", role: auth.Read,
	summary: "List each time that a topic's baseline has settled or moved",
}, func(ctx context.Context, o *ops.Ops, in BaselineHistoryRequest) (ops.Baselines, error) {
	return o.Drift().BaselineHistory(ctx, in.Topic, in.Limit)
})

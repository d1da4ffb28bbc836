package api

import (
	"context"
	"net/http"

	"contractgateway/internal/ops"
	"contractgateway/internal/state/store"
	"contractgateway/internal/web/auth"
)

// ListDriftRequest selects drift events.
type ListDriftRequest struct {
	Topic string `query:"topic" doc:"Only this topic"`
	All   bool   `query:"all" doc:"Include events that were accepted or ignored, or whose change is gone"`
	Limit int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

// ListDrift is `gateway drift list`.
var ListDrift = define(operation{
	id: "listDrift", method: http.MethodGet, path: "/drift", role: auth.Read,
	summary: "List drift events and the consumers that they affect",
}, func(ctx context.Context, o *ops.Ops, in ListDriftRequest) (ops.DriftEvents, error) {
	return o.Drift().List(ctx, store.DriftFilter{Topic: in.Topic, IncludeClosed: in.All, Limit: in.Limit})
})

// CheckDriftRequest selects the topics to check.
type CheckDriftRequest struct {
	Topic string `query:"topic" doc:"Only this topic"`
}

// CheckDrift is `gateway drift check`.
var CheckDrift = define(operation{
	id: "checkDrift", method: http.MethodGet, path: "/drift/check", role: auth.Read,
	summary: "Compare each producer's latest records with the baseline",
}, func(ctx context.Context, o *ops.Ops, in CheckDriftRequest) (ops.DriftCheck, error) {
	return o.Drift().Check(ctx, in.Topic)
})

// DriftRequest names a drift event.
type DriftRequest struct {
	ID int64 `path:"id" doc:"The drift event's number"`
}

// AcceptDriftRequest names a drift event, and how to accept it.
type AcceptDriftRequest struct {
	ID   int64 `path:"id" doc:"The drift event's number"`
	Body ops.DriftAcceptance
}

// AcceptDrift is `gateway drift accept`.
var AcceptDrift = define(operation{
	id: "acceptDrift", method: http.MethodPost, path: "/drift/{id}/accept", role: auth.Admin,
	summary: "Accept a drift event", description: "Producers that the event paused can send again. If the change breaks a contract, the response holds the contract's next version. On a member of a family, the same change is accepted on the other members too.",
}, func(ctx context.Context, o *ops.Ops, in AcceptDriftRequest) (ops.AcceptedDrift, error) {
	return o.Drift().Accept(ctx, in.ID, in.Body)
})

// IgnoreDrift is `gateway drift ignore`.
var IgnoreDrift = define(operation{
	id: "ignoreDrift", method: http.MethodPost, path: "/drift/{id}/ignore", role: auth.Admin,
	summary: "Close a drift event without changing the baseline",
}, func(ctx context.Context, o *ops.Ops, in DriftRequest) (ops.ChangedDrift, error) {
	return o.Drift().Ignore(ctx, in.ID)
})

// ResumeDrift is `gateway drift resume`.
var ResumeDrift = define(operation{
	id: "resumeDrift", method: http.MethodPost, path: "/drift/{id}/resume", role: auth.Admin,
	summary: "Resume the producers that a drift event has paused",
}, func(ctx context.Context, o *ops.Ops, in DriftRequest) (ops.ChangedDrift, error) {
	return o.Drift().Resume(ctx, in.ID)
})

// PromoteDrift is `gateway drift promote`.
var PromoteDrift = define(operation{
	id: "promoteDrift", method: http.MethodPost, path: "/drift/{id}/promote", role: auth.Admin,
	summary: "Add a drift event to its topic's incident",
}, func(ctx context.Context, o *ops.Ops, in DriftRequest) (ops.ChangedDrift, error) {
	return o.Drift().Promote(ctx, in.ID)
})

// BaselineRequest names a topic's baselines.
type BaselineRequest struct {
	Topic     string `path:"topic" doc:"The topic's name"`
	Version   string `query:"version" doc:"Only this contract version"`
	EventType string `query:"event" doc:"Only this event type"`
}

// SetBaseline is `gateway drift baseline set`.
var SetBaseline = define(operation{
	id: "setBaseline", method: http.MethodPut, path: "/topics/{topic}/baseline", role: auth.Admin,
	summary: "Make a topic's current traffic its baseline",
}, func(ctx context.Context, o *ops.Ops, in BaselineRequest) (ops.Baselines, error) {
	return o.Drift().SetBaseline(ctx, ops.BaselineScope(in))
})

// ResetBaseline is `gateway drift baseline reset`.
var ResetBaseline = define(operation{
	id: "resetBaseline", method: http.MethodDelete, path: "/topics/{topic}/baseline", role: auth.Admin,
	summary: "Discard a topic's baseline, so that it is learnt again",
}, func(ctx context.Context, o *ops.Ops, in BaselineRequest) (ops.Baselines, error) {
	return o.Drift().ResetBaseline(ctx, ops.BaselineScope(in))
})

// BaselineHistoryRequest names a topic.
type BaselineHistoryRequest struct {
	Topic string `path:"topic" doc:"The topic's name"`
	Limit int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

// BaselineHistory is `gateway drift baseline history`.
var BaselineHistory = define(operation{
	id: "getBaselineHistory", method: http.MethodGet, path: "/topics/{topic}/baseline/history", role: auth.Read,
	summary: "List each time that a topic's baseline settled or changed",
}, func(ctx context.Context, o *ops.Ops, in BaselineHistoryRequest) (ops.Baselines, error) {
	return o.Drift().BaselineHistory(ctx, in.Topic, in.Limit)
})

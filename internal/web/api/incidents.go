package api

import (
	"context"
	"net/http"

	"contractgateway/internal/health/incident"
	"contractgateway/internal/ops"
	"contractgateway/internal/state/store"
	"contractgateway/internal/web/auth"
)

// ListIncidentsRequest selects incidents.
type ListIncidentsRequest struct {
	Topic string `query:"topic" doc:"Only this topic's"`
	Owner string `query:"owner" doc:"Only this owner's"`
	All   bool   `query:"all" doc:"The resolved ones too"`
	Limit int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

// ListIncidents is `gateway incidents list`.
var ListIncidents = define(operation{
	id: "listIncidents", method: http.MethodGet, path: "/incidents", role: auth.Read,
	summary: "List the open incidents, or all",
}, func(ctx context.Context, o *ops.Ops, in ListIncidentsRequest) (ops.Incidents, error) {
	return o.Incidents().Incidents(ctx, store.IncidentFilter{Topic: in.Topic, Owner: in.Owner, Resolved: in.All, Limit: in.Limit})
})

// IncidentRequest names an incident.
type IncidentRequest struct {
	ID int64 `path:"id" doc:"The incident's number"`
}

// GetIncident is `gateway incidents show`.
var GetIncident = define(operation{
	id: "getIncident", method: http.MethodGet, path: "/incidents/{id}", role: auth.Read,
	summary: "Show an incident, with its history and deliveries",
}, func(ctx context.Context, o *ops.Ops, in IncidentRequest) (ops.IncidentReport, error) {
	return o.Incidents().Incident(ctx, in.ID)
})

// AcknowledgeIncident is `gateway incidents ack`.
var AcknowledgeIncident = define(operation{
	id: "acknowledgeIncident", method: http.MethodPost, path: "/incidents/{id}/ack", role: auth.Admin,
	summary: "Say that someone is on an incident", description: "That stands until the incident has news.",
}, func(ctx context.Context, o *ops.Ops, in IncidentRequest) (incident.Incident, error) {
	return o.Incidents().AcknowledgeIncident(ctx, in.ID)
})

// MuteIncidentRequest names an incident, and when its mute ends.
type MuteIncidentRequest struct {
	ID   int64 `path:"id" doc:"The incident's number"`
	Body ops.Mute
}

// MuteIncident is `gateway incidents mute`.
var MuteIncident = define(operation{
	id: "muteIncident", method: http.MethodPost, path: "/incidents/{id}/mute", role: auth.Admin,
	summary: "Hold back an incident's pages for a time",
}, func(ctx context.Context, o *ops.Ops, in MuteIncidentRequest) (incident.Incident, error) {
	return o.Incidents().MuteIncident(ctx, in.ID, in.Body)
})

// UnmuteIncident is `gateway incidents unmute`.
var UnmuteIncident = define(operation{
	id: "unmuteIncident", method: http.MethodDelete, path: "/incidents/{id}/mute", role: auth.Admin,
	summary: "End a mute early",
}, func(ctx context.Context, o *ops.Ops, in IncidentRequest) (incident.Incident, error) {
	return o.Incidents().UnmuteIncident(ctx, in.ID)
})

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
	Topic string `query:"topic" doc:"Only this topic, or the topics that this glob matches"`
	Owner string `query:"owner" doc:"Only this owner"`
	All   bool   `query:"all" doc:"Include resolved incidents"`
	Limit int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

// ListIncidents is `gateway incidents list`.
var ListIncidents = define(operation{
	id: "listIncidents", method: http.MethodGet, path: "/incidents", role: auth.Read,
	summary: "List incidents",
}, func(ctx context.Context, o *ops.Ops, in ListIncidentsRequest) (ops.Incidents, error) {
	return o.Incidents().List(ctx, store.IncidentFilter{Topic: in.Topic, Owner: in.Owner, Resolved: in.All, Limit: in.Limit})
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
	return o.Incidents().Get(ctx, in.ID)
})

// AcknowledgeIncident is `gateway incidents ack`.
var AcknowledgeIncident = define(operation{
	id: "acknowledgeIncident", method: http.MethodPost, path: "/incidents/{id}/ack", role: auth.Admin,
	summary: "Acknowledge an incident", description: "The acknowledgement lasts until the incident is next updated.",
}, func(ctx context.Context, o *ops.Ops, in IncidentRequest) (incident.Incident, error) {
	return o.Incidents().Acknowledge(ctx, in.ID)
})

// MuteIncidentRequest names an incident, and the end of its mute.
type MuteIncidentRequest struct {
	ID   int64 `path:"id" doc:"The incident's number"`
	Body ops.Mute
}

// MuteIncident is `gateway incidents mute`.
var MuteIncident = define(operation{
	id: "muteIncident", method: http.MethodPost, path: "/incidents/{id}/mute", role: auth.Admin,
	summary: "Hold back an incident's pages for a time",
}, func(ctx context.Context, o *ops.Ops, in MuteIncidentRequest) (incident.Incident, error) {
	return o.Incidents().Mute(ctx, in.ID, in.Body)
})

// UnmuteIncident is `gateway incidents unmute`.
var UnmuteIncident = define(operation{
	id: "unmuteIncident", method: http.MethodDelete, path: "/incidents/{id}/mute", role: auth.Admin,
	summary: "End a mute early",
}, func(ctx context.Context, o *ops.Ops, in IncidentRequest) (incident.Incident, error) {
	return o.Incidents().Unmute(ctx, in.ID)
})

// PageTestRequest names the owner whose paging routes are tested.
type PageTestRequest struct {
	Owner string `path:"owner" maxLength:"250" doc:"The owner's name"`
}

// TestPage is `gateway page test`.
var TestPage = define(operation{
	id: "testPage", method: http.MethodPost, path: "/owners/{owner}/test-page", role: auth.Admin,
	summary: "Send a test page through each of an owner's routes",
	description: "If the owner has no routes, the routes of default_owner are used. Test alerts are resolved immediately. " +
		"If a route fails, the response reports the failure and still has status 200.",
}, func(ctx context.Context, o *ops.Ops, in PageTestRequest) (ops.PageTest, error) {
	return o.Incidents().TestPage(ctx, in.Owner)
})

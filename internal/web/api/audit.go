package api

import (
	"context"
	"net/http"

	"contractgateway/internal/ops"
	"contractgateway/internal/web/auth"
)

// AuditRequest selects entries of the audit log.
type AuditRequest struct {
	Topic string `query:"topic" doc:"Only the changes to this topic"`
	Limit int    `query:"limit" default:"50" minimum:"1" maximum:"100000"`
}

// ListAudit is `gateway audit`.
var ListAudit = define(operation{
	id: "listAudit", method: http.MethodGet, path: "/audit", role: auth.Read,
	summary: "List who changed what, newest first",
}, func(ctx context.Context, o *ops.Ops, in AuditRequest) (ops.AuditLog, error) {
	return o.Contracts().AuditLog(ctx, in.Topic, in.Limit)
})

package api

import (
	"context"
	"net/http"

	"contractgateway/internal/ops"
	"contractgateway/internal/web/auth"
)

// ContractsRequest selects contract versions.
type ContractsRequest struct {
	Topic   string `query:"topic" doc:"Only the versions of this topic's or this glob's contract. For a member of a family, they are the family's"`
	Retired bool   `query:"retired" doc:"Include retired versions"`
}

// ListContracts is `gateway pull`.
var ListContracts = define(operation{
	id: "listContracts", method: http.MethodGet, path: "/contracts", role: auth.Read,
	summary: "List the newest revision of each contract version",
}, func(ctx context.Context, o *ops.Ops, in ContractsRequest) (ops.ContractList, error) {
	return o.Contracts().ListWithFamily(ctx, in.Topic, in.Retired)
})

// ApplyRequest holds the contracts to publish.
type ApplyRequest struct{ Body ops.Application }

// Apply is `gateway apply`.
var Apply = define(operation{
	id: "applyContracts", method: http.MethodPost, path: "/contracts", role: auth.Admin, maxBody: 32 << 20,
	summary:     "Publish contracts in one transaction",
	description: "Without force, the response is 409 if the change breaks a published version, weakens a policy, or would newly block over 1% of a topic's recent records. Versions that are not in the request are unchanged.",
}, func(ctx context.Context, o *ops.Ops, in ApplyRequest) (ops.Applied, error) {
	return o.Contracts().Apply(ctx, in.Body)
})

// VersionRequest names one version of a topic's contract.
type VersionRequest struct {
	Topic   string `path:"topic" doc:"A topic's name, or a family's glob in percent-encoding"`
	Version string `path:"version" doc:"MAJOR[.MINOR[.PATCH]]"`
}

// ListRevisions lists the revisions of a contract version.
var ListRevisions = define(operation{
	id: "listRevisions", method: http.MethodGet, path: "/contracts/{topic}/{version}/revisions", role: auth.Read,
	summary: "List the revisions of a contract version, newest first",
}, func(ctx context.Context, o *ops.Ops, in VersionRequest) (ops.RevisionList, error) {
	return o.Contracts().RevisionsWithFamily(ctx, in.Topic, in.Version)
})

// RetireRequest names the version to retire.
type RetireRequest struct {
	VersionRequest
	DryRun bool `query:"dry_run" doc:"Store nothing"`
	Force  bool `query:"force" doc:"Retire the version even if that weakens the topic's policy, or would newly block over 1% of its recent records"`
}

// Retire is `gateway retire`.
var Retire = define(operation{
	id: "retireVersion", method: http.MethodPost, path: "/contracts/{topic}/{version}/retire", role: auth.Admin,
	summary: "Retire a contract version", description: "Without force, the response is 409 if retiring the version would weaken the topic's policy, or newly block over 1% of its recent records.",
}, func(ctx context.Context, o *ops.Ops, in RetireRequest) (ops.Retirement, error) {
	return o.Contracts().Retire(ctx, in.Topic, in.Version, in.DryRun, in.Force)
})

// RollbackRequest names the contract to roll back.
type RollbackRequest struct {
	Topic string `path:"topic" doc:"A topic's name, or a family's glob in percent-encoding"`
	Body  ops.NewRollback
}

// Rollback is `gateway rollback`.
var Rollback = define(operation{
	id: "rollBackContract", method: http.MethodPost, path: "/contracts/{topic}/rollback", role: auth.Admin,
	summary:     "Restore an earlier revision of a contract, as a new revision",
	description: "The response is 409 if there is no earlier revision. Without force, it is also 409 if the rollback would weaken the topic's policy, or newly block any of its recent records.",
}, func(ctx context.Context, o *ops.Ops, in RollbackRequest) (ops.RolledBack, error) {
	return o.Contracts().Rollback(ctx, in.Topic, in.Body)
})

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

package api

import (
	"context"
	"net/http"

	"contractgateway/internal/ops"
	"contractgateway/internal/web/auth"
)

// ContractsRequest selects versions.
type ContractsRequest struct {
	Topic   string `query:"topic" doc:"Only this topic's versions"`
	Retired bool   `query:"retired" doc:"Retired versions too"`
}

// ListContracts is `gateway pull`.
var ListContracts = define(operation{
	id: "listContracts", method: http.MethodGet, path: "/contracts", role: auth.Read,
	summary: "List the newest revision of each version",
}, func(ctx context.Context, o *ops.Ops, in ContractsRequest) (ops.ContractList, error) {
	return o.Contracts().Contracts(ctx, in.Topic, in.Retired)
})

// ApplyRequest holds the contracts to publish.
type ApplyRequest struct{ Body ops.Application }

// Apply is `gateway apply`.
var Apply = define(operation{
	id: "applyContracts", method: http.MethodPost, path: "/contracts", role: auth.Admin, maxBody: 32 << 20,
	summary:     "Publish contracts, all or none",
	description: "A breaking edit of a published version, a change that weakens a policy, or one that would start diverting over 1% of a topic's recent records, gets 409 unless it is forced. Versions that are left out stay as they are.",
}, func(ctx context.Context, o *ops.Ops, in ApplyRequest) (ops.Applied, error) {
	return o.Contracts().Apply(ctx, in.Body)
})

// VersionRequest names one version of a topic's contract.
type VersionRequest struct {
	Topic   string `path:"topic"`
	Version string `path:"version" doc:"MAJOR[.MINOR[.PATCH]]"`
}

// ListRevisions returns a version's history.
var ListRevisions = define(operation{
	id: "listRevisions", method: http.MethodGet, path: "/contracts/{topic}/{version}/revisions", role: auth.Read,
	summary: "List a version's revisions, newest first",
}, func(ctx context.Context, o *ops.Ops, in VersionRequest) (ops.RevisionList, error) {
	return o.Contracts().Revisions(ctx, in.Topic, in.Version)
})

// RetireRequest names the version to retire.
type RetireRequest struct {
	VersionRequest
	DryRun bool `query:"dry_run" doc:"Store nothing"`
	Force  bool `query:"force" doc:"Weaken the topic's policy, or start diverting over 1% of its recent records"`
}

// Retire is `gateway retire`.
var Retire = define(operation{
	id: "retireVersion", method: http.MethodPost, path: "/contracts/{topic}/{version}/retire", role: auth.Admin,
	summary: "Take a version out of force", description: "It gets 409 if that would weaken the topic's policy, or start diverting over 1% of its recent records, unless it is forced.",
}, func(ctx context.Context, o *ops.Ops, in RetireRequest) (ops.Retirement, error) {
	return o.Contracts().Retire(ctx, in.Topic, in.Version, in.DryRun, in.Force)
})

package registry

import (
	"context"

	"contractgateway/contract"
	engine "contractgateway/internal/state/revisions"
)

// Options says who makes a change, and how.
type Options struct {
	// Actor is the name for the revision and the audit log.
	Actor string
	// DryRun decides everything and stores nothing.
	DryRun bool
	// Force lets Apply store a breaking edit, and bring back a retired version.
	// It also lets Apply and Retire weaken a topic's policy.
	Force bool
}

func (o Options) internal() engine.Options {
	return engine.Options{Actor: o.Actor, DryRun: o.DryRun, Force: o.Force}
}

// Action is what becomes of a version.
type Action string

// The actions.
const (
	// Created is a version's first revision.
	Created Action = "created"
	// Revised is a later one.
	Revised Action = "revised"
	// Unchanged stores nothing.
	Unchanged Action = "unchanged"
	// Retired is also Apply's answer for a version that it leaves retired.
	Retired Action = "retired"
	// Restored is a retired version that Force brought back.
	Restored Action = "restored"
	// Refused is a breaking edit of a published version, or a change that weakens the policy.
	Refused Action = "refused"
)

// Outcome is what became of one version, or would have.
type Outcome struct {
	Topic   string
	Version contract.Version
	// Revision is the number of the version's newest revision afterwards.
	Revision int
	Action   Action
	// Changes are from the previous revision, or else from the next lower live version.
	Changes []contract.Change
	// Kept lists the paths of the discovered fields, and of the fields with
	// aliases, that stay though the contract given left them out.
	Kept []string
	// UseVersion is where a refused edit can be published. It is nil if only Force would do.
	UseVersion *contract.Version
}

func outcome(o engine.Outcome) Outcome {
	return Outcome{o.Topic, o.Version, o.Revision, Action(o.Action), o.Changes, o.Kept, o.UseVersion}
}

// The errors with which a change is refused. Each is wrapped with its details.
var (
	// ErrBreaking is an edit that needs a new version, or a change that weakens the policy.
	ErrBreaking = engine.ErrBreaking
	// ErrInvalid is a contract that no gateway could enforce, or one given twice.
	ErrInvalid = engine.ErrInvalid
	// ErrNotFound is a version that was never published.
	ErrNotFound = engine.ErrNotFound
)

// Apply publishes all of the contracts or none, and leaves other versions as they
// are. It stores nothing for a contract whose text is the published one. The
// outcomes are sorted by topic and version, and come with ErrBreaking too.
func (r *Registry) Apply(ctx context.Context, contracts []*contract.Contract, options Options) ([]Outcome, error) {
	decided, err := r.engine.Apply(ctx, contracts, options.internal())
	var outcomes []Outcome
	for _, o := range decided {
		outcomes = append(outcomes, outcome(o))
	}
	return outcomes, err
}

// Retire takes a version out of force, and keeps its revisions. The outcome is
// Unchanged for one that was retired already.
func (r *Registry) Retire(ctx context.Context, topic string, version contract.Version, options Options) (Outcome, error) {
	o, err := r.engine.Retire(ctx, topic, version, options.internal())
	return outcome(o), err
}

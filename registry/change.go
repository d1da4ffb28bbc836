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
	// Force lets Apply store a breaking edit or restore a retired version. It also lets Apply
	// and Retire weaken a topic's policy.
	Force bool
}

func (o Options) internal() engine.Options {
	return engine.Options{Actor: o.Actor, DryRun: o.DryRun, Force: o.Force}
}

// Action is what a change did to a version.
type Action string

// The actions.
const (
	// Created means that the version got its first revision.
	Created Action = "created"
	// Revised means that the version got a further revision.
	Revised Action = "revised"
	// Unchanged means that nothing needed to be stored.
	Unchanged Action = "unchanged"
	// Retired means that Retire retired the version, or that Apply left a retired version retired.
	Retired Action = "retired"
	// Restored means that Apply, with Force, made a retired version live again.
	Restored Action = "restored"
	// Refused is a breaking edit of a published version, or a change that weakens the policy.
	Refused Action = "refused"
)

// Outcome is what a change did to one version, or would do in a dry run.
type Outcome struct {
	Topic   string
	Version contract.Version
	// Revision is the number of the version's newest revision afterwards.
	Revision int
	Action   Action
	// Changes lists the differences from the previous revision or, for a new version, from the next lower live version.
	Changes []contract.Change
	// Kept lists the paths of the discovered fields and aliases that the applied contract left
	// out, and that the registry keeps.
	Kept []string
	// UseVersion is the version under which a refused edit can be published. It is nil if the edit needs Force.
	UseVersion *contract.Version
	// SunsetPassed says that the applied contract's sunset is over, so that the version is retired afterwards.
	SunsetPassed bool
	// Restores is the number of the revision that Rollback restored.
	Restores int
}

func outcome(o engine.Outcome) Outcome {
	return Outcome{o.Topic, o.Version, o.Revision, Action(o.Action), o.Changes, o.Kept, o.UseVersion, o.SunsetPassed, o.Restores}
}

// The errors with which a change is refused. Each is wrapped with its details.
var (
	// ErrBreaking is an edit that needs a new version, or a change that weakens the policy.
	ErrBreaking = engine.ErrBreaking
	// ErrInvalid is a contract that no gateway could enforce, a version that was given twice, or a family that overlaps another.
	ErrInvalid = engine.ErrInvalid
	// ErrNotFound is a version that was never published.
	ErrNotFound = engine.ErrNotFound
	// ErrCannotRetire is a version without which the sunsets of the others would leave their topic with none.
	ErrCannotRetire = engine.ErrCannotRetire
	// ErrCannotRollBack is a version without an earlier revision that could be put in force.
	ErrCannotRollBack = engine.ErrCannotRollBack
)

// Apply publishes either all of the contracts or none, and does not touch other versions. A
// contract whose text is already published gets no new revision. The outcomes are sorted by
// topic and version, and are also returned with ErrBreaking.
func (r *Registry) Apply(ctx context.Context, contracts []*contract.Contract, options Options) ([]Outcome, error) {
	decided, err := r.engine.Apply(ctx, contracts, options.internal())
	var outcomes []Outcome
	for _, o := range decided {
		outcomes = append(outcomes, outcome(o))
	}
	return outcomes, err
}

// Retire takes a version out of force, and keeps its revisions. The outcome is Unchanged if
// the version was already retired.
func (r *Registry) Retire(ctx context.Context, topic string, version contract.Version, options Options) (Outcome, error) {
	o, err := r.engine.Retire(ctx, topic, version, options.internal())
	return outcome(o), err
}

// Rollback publishes a live version's previous revision again, as a new revision. Calling it again goes
// one edit further back. It needs Force only to weaken the topic's policy.
func (r *Registry) Rollback(ctx context.Context, topic string, version contract.Version, options Options) (Outcome, error) {
	o, err := r.engine.Rollback(ctx, engine.RollbackTarget{Topic: topic, Version: &version}, options.internal())
	return outcome(o), err
}

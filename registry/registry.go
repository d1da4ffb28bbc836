// Package registry keeps every revision of every contract, with who published it and when, in PostgreSQL
// or SQLite. A change is stored completely or not at all, and a stored contract refers to no other file.
//
// Gateways that use the same database pick up its changes. Unlike `gateway apply`, this
// package does not first test a change against the topic's recent records.
package registry

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"contractgateway/contract"
	engine "contractgateway/internal/state/revisions"
	"contractgateway/internal/state/store"
)

// Registry reads and changes contracts. It is safe for concurrent use, also by several processes on one database.
type Registry struct {
	store  *store.Store
	engine *engine.Registry
}

// Open opens the registry at a PostgreSQL URL or at sqlite:PATH. It creates a missing SQLite file.
func Open(location string) (*Registry, error) {
	s, err := store.Open(location)
	if err != nil {
		return nil, err
	}
	return &Registry{store: s, engine: engine.New(s)}, nil
}

// Close closes the database.
func (r *Registry) Close() error { return r.store.Close() }

// Revision is one stored text of one version of a topic's contract.
type Revision struct {
	// Topic is a topic's name, or a family's glob.
	Topic   string
	Version contract.Version
	// Number counts the version's revisions from 1.
	Number int
	// At and Actor say when the revision was published, and by whom.
	At    time.Time
	Actor string
	// RetiredAt is when the version was retired, or zero while the version is live.
	RetiredAt time.Time
	// Source is the contract's self-contained text, from which [contract.Parse] gives Contract.
	Source string
	// Contract may be shared with other callers, so it must not be changed.
	Contract *contract.Contract
}

// Live returns the newest revision of each version that is not retired, sorted
// by topic and version.
func (r *Registry) Live(ctx context.Context) ([]Revision, error) {
	return revisions(r.engine.Live(ctx))
}

// ForTopic is like Live, for the versions that apply to one topic: its own or, if it has none, its family's. It does
// not know gateway.yaml, so it cannot tell a dead-letter topic with a configured name from a member of a family.
func (r *Registry) ForTopic(ctx context.Context, topic string) ([]Revision, error) {
	live, err := r.engine.Live(ctx)
	name := cmp.Or(engine.FamilyOf(live, topic), topic)
	return revisions(slices.DeleteFunc(live, func(v engine.Revision) bool { return v.Topic != name }), err)
}

// Versions is like Live, but includes retired versions.
func (r *Registry) Versions(ctx context.Context) ([]Revision, error) {
	return revisions(r.engine.Versions(ctx))
}

// Revisions returns one version's revisions, newest first, or none if it was never published.
func (r *Registry) Revisions(ctx context.Context, topic string, version contract.Version) ([]Revision, error) {
	return revisions(r.engine.Revisions(ctx, topic, version))
}

func revisions(stored []engine.Revision, err error) (public []Revision, _ error) {
	for _, r := range stored {
		if r.Unreadable != "" {
			return nil, errors.New(r.Unreadable)
		}
		public = append(public, Revision{r.Topic, r.Version, r.Number, r.At, r.Actor, r.RetiredAt, r.Source, r.Contract})
	}
	return public, err
}

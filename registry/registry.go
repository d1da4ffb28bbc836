// Package registry keeps every revision of every contract, with who published it
// and when, in PostgreSQL or SQLite. A change is stored whole or not at all, and
// a stored contract refers to nothing outside itself.
//
// Gateways that use the same database follow its changes. Unlike `gateway apply`,
// this package does not first try a change on the topic's recent records.
package registry

import (
	"context"
	"errors"
	"time"

	"contractgateway/contract"
	engine "contractgateway/internal/state/revisions"
	"contractgateway/internal/state/store"
)

// Registry is safe for concurrent use, also by several processes on one database.
type Registry struct {
	store  *store.Store
	engine *engine.Registry
}

// Open takes a PostgreSQL URL, or sqlite:PATH, whose file it creates.
func Open(location string) (*Registry, error) {
	s, err := store.Open(location)
	if err != nil {
		return nil, err
	}
	return &Registry{store: s, engine: engine.New(s)}, nil
}

// Close closes the database.
func (r *Registry) Close() error { return r.store.Close() }

// Revision is one text of one version of a topic's contract.
type Revision struct {
	Topic   string
	Version contract.Version
	// Number counts the version's revisions from 1.
	Number int
	// At and Actor say when it was published, and by whom.
	At    time.Time
	Actor string
	// RetiredAt is when its version was retired, and zero while that is live.
	RetiredAt time.Time
	// Source is all that [contract.Parse] needs to give Contract.
	Source string
	// Contract may be shared with other callers, so it must not be changed.
	Contract *contract.Contract
}

// Live returns the newest revision of each version that is not retired, sorted
// by topic and version.
func (r *Registry) Live(ctx context.Context) ([]Revision, error) {
	return revisions(r.engine.Live(ctx))
}

// Versions is Live with the retired versions too.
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

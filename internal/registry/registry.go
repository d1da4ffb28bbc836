// Package registry keeps the revisions of contracts in a store that the rest of
// the gateway shares. A change is stored whole or not at all, and a stored
// contract refers to nothing outside itself. Other programs reach it through
// the public package of the same name.
package registry

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/store"
)

// format is the version of the contract language that this release writes. It
// rises when a stored text would mean something else to an earlier release.
const format = 1

// Registry is safe for concurrent use, also by several processes on one database.
type Registry struct {
	store *store.Store

	mu sync.Mutex
	// parsed holds the contracts that Live last returned, by their text.
	parsed map[string]*contract.Contract
}

// New returns the registry in s.
func New(s *store.Store) *Registry { return &Registry{store: s} }

// Revision is one text of one version of a topic's contract.
type Revision struct {
	Topic   string           `json:"topic"`
	Version contract.Version `json:"version"`
	// Number counts the version's revisions from 1.
	Number int       `json:"revision"`
	At     time.Time `json:"at"`
	Actor  string    `json:"actor"`
	// RetiredAt is the version's, and zero while it is live.
	RetiredAt time.Time `json:"retired_at,omitzero"`
	// Source is all that [contract.Parse] needs to give Contract.
	Source string `json:"source"`
	// Contract may be shared with other callers, so it must not be changed.
	Contract *contract.Contract `json:"-"`
}

// Live returns the newest revision of each version that is not retired, sorted
// by topic and version. A contract is the same pointer as in the previous call
// unless its text has changed.
func (r *Registry) Live(ctx context.Context) ([]Revision, error) {
	rows, err := r.store.NewestRevisions(ctx, false)
	if err != nil {
		return nil, err
	}
	live, err := r.read(rows)
	if err != nil {
		return nil, err
	}
	parsed := make(map[string]*contract.Contract, len(live))
	for _, revision := range live {
		parsed[revision.Source] = revision.Contract
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.parsed = parsed
	return live, nil
}

// Versions is Live with the retired versions too.
func (r *Registry) Versions(ctx context.Context) ([]Revision, error) {
	rows, err := r.store.NewestRevisions(ctx, true)
	if err != nil {
		return nil, err
	}
	return r.read(rows)
}

// Revisions returns one version's revisions, newest first, or none if it was never published.
func (r *Registry) Revisions(ctx context.Context, topic string, version contract.Version) ([]Revision, error) {
	rows, err := r.store.ContractRevisions(ctx, topic, version.String())
	if err != nil {
		return nil, err
	}
	return r.read(rows)
}

func (r *Registry) read(rows []store.ContractRevision) ([]Revision, error) {
	r.mu.Lock()
	parsed := r.parsed
	r.mu.Unlock()
	revisions := make([]Revision, len(rows))
	for i, row := range rows {
		name := fmt.Sprintf("%s version %s in the registry", row.Topic, row.Version)
		if row.Format > format {
			return nil, fmt.Errorf("%s is in format %d, and this release reads up to %d; upgrade it", name, row.Format, format)
		}
		c := parsed[row.Source]
		if c == nil {
			var err error
			if c, _, err = contract.Parse(name, []byte(row.Source)); err != nil {
				return nil, err
			}
		}
		revisions[i] = Revision{c.Topic, c.Version, row.Number, row.At, row.Actor, row.RetiredAt, row.Source, c}
	}
	slices.SortFunc(revisions, func(a, b Revision) int {
		return cmp.Or(byIdentity(a.Contract, b.Contract), cmp.Compare(b.Number, a.Number))
	})
	return revisions, nil
}

func byIdentity(a, b *contract.Contract) int {
	return cmp.Or(strings.Compare(a.Topic, b.Topic), a.Version.Compare(b.Version))
}

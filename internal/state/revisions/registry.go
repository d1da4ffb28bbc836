// Package revisions keeps the revisions of contracts in a store that the rest of
// the gateway shares. A change is stored whole or not at all, and a stored
// contract refers to nothing outside itself. Other programs reach it through
// the public package of the same name.
package revisions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/state/store"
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
	// Unreadable says why this release cannot parse Source. Contract then only names
	// the topic and version, so that it can be replaced or retired; never enforce it.
	Unreadable string `json:"unreadable,omitempty" doc:"Why the replica that answers cannot parse the source"`
}

// Live returns the newest revision of each version that is not retired, sorted
// by topic and version. A contract is the same pointer as in the previous call
// unless its text has changed.
func (r *Registry) Live(ctx context.Context) ([]Revision, error) {
	rows, err := r.store.NewestRevisions(ctx, false)
	if err != nil {
		return nil, err
	}
	return r.LiveIn(rows), nil
}

// LiveIn is Live for rows that have been read already.
func (r *Registry) LiveIn(rows []store.ContractRevision) []Revision {
	live := r.parse(slices.DeleteFunc(slices.Clone(rows), func(row store.ContractRevision) bool { return !row.RetiredAt.IsZero() }))
	parsed := make(map[string]*contract.Contract, len(live))
	for _, revision := range live {
		if revision.Unreadable == "" {
			parsed[revision.Source] = revision.Contract
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.parsed = parsed
	return live
}

// Contracts returns each revision's contract.
func Contracts(revisions []Revision) []*contract.Contract {
	contracts := make([]*contract.Contract, len(revisions))
	for i, revision := range revisions {
		contracts[i] = revision.Contract
	}
	return contracts
}

// Versions is Live with the retired versions too.
func (r *Registry) Versions(ctx context.Context) ([]Revision, error) {
	rows, err := r.store.NewestRevisions(ctx, true)
	if err != nil {
		return nil, err
	}
	return r.parse(rows), nil
}

// Revisions returns one version's revisions, newest first, or none if it was never published.
func (r *Registry) Revisions(ctx context.Context, topic string, version contract.Version) ([]Revision, error) {
	rows, err := r.store.ContractRevisions(ctx, topic, version.String())
	if err != nil {
		return nil, err
	}
	return r.parse(rows), nil
}

// read is parse for a caller that needs every contract.
func (r *Registry) read(rows []store.ContractRevision) ([]Revision, error) {
	revisions := r.parse(rows)
	for _, revision := range revisions {
		if revision.Unreadable != "" {
			return nil, errors.New(revision.Unreadable)
		}
	}
	return revisions, nil
}

// parse marks a row that it cannot read, so that the row affects no other topic.
func (r *Registry) parse(rows []store.ContractRevision) []Revision {
	r.mu.Lock()
	parsed := r.parsed
	r.mu.Unlock()
	revisions := make([]Revision, len(rows))
	for i, row := range rows {
		c, err := parseRow(row, parsed)
		unreadable := ""
		if err != nil {
			version, _ := contract.ParseVersion(row.Version) // One that does not parse either shows as 0.
			c, unreadable = &contract.Contract{Topic: row.Topic, Version: version, Format: contract.FormatOpaque}, err.Error()
		}
		revisions[i] = Revision{c.Topic, c.Version, row.Number, row.At, row.Actor, row.RetiredAt, row.Source, c, unreadable}
	}
	slices.SortFunc(revisions, func(a, b Revision) int {
		return cmp.Or(CompareIdentity(a.Contract, b.Contract), cmp.Compare(b.Number, a.Number))
	})
	return revisions
}

func parseRow(row store.ContractRevision, parsed map[string]*contract.Contract) (*contract.Contract, error) {
	name := fmt.Sprintf("%s version %s in the registry", row.Topic, row.Version)
	if row.Format > format {
		return nil, fmt.Errorf("%s is in format %d, and this release reads up to %d; upgrade it", name, row.Format, format)
	}
	if c := parsed[row.Source]; c != nil {
		return c, nil
	}
	c, _, err := contract.Parse(name, []byte(row.Source))
	return c, err
}

// ByTopic groups contracts by topic, and keeps their order.
func ByTopic(contracts []*contract.Contract) map[string][]*contract.Contract {
	topics := map[string][]*contract.Contract{}
	for _, c := range contracts {
		topics[c.Topic] = append(topics[c.Topic], c)
	}
	return topics
}

// CompareIdentity orders contracts by topic and then by version.
func CompareIdentity(a, b *contract.Contract) int {
	return cmp.Or(strings.Compare(a.Topic, b.Topic), a.Version.Compare(b.Version))
}

// Package revisions publishes, retires and reads the revisions of contracts in the store. A change is stored completely
// or not at all, and a stored contract refers to no other file. The public package registry wraps this package.
//
// [Alias], [Adopt] and [NextVersion] are the edits that the gateway makes in response to
// drift. Call them in a transaction, under any lock. After a *store.Error the transaction is
// unusable. Any other error only says why the contract cannot take the edit.
package revisions

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/state/store"
)

// format is the version of the contract language that this release writes. Raise it when an
// earlier release would misread a stored contract.
const format = 1

// Registry reads and changes contracts. It is safe for concurrent use, also by several processes on one database.
type Registry struct {
	store *store.Store

	mu sync.Mutex
	// parsed caches the contracts that Live last returned, by their text.
	parsed map[string]*contract.Contract
}

// New returns the registry in s.
func New(s *store.Store) *Registry { return &Registry{store: s} }

// Revision is one stored text of one version of a topic's contract.
type Revision struct {
	Topic   string           `json:"topic"`
	Version contract.Version `json:"version"`
	// Number counts the version's revisions from 1.
	Number int       `json:"revision"`
	At     time.Time `json:"at"`
	Actor  string    `json:"actor"`
	// Restores is the number of the revision that a rollback restored as this one, or zero.
	Restores int `json:"restores,omitempty" doc:"The revision that a rollback restored as this one"`
	// RetiredAt is when the version was retired, or zero while the version is live.
	RetiredAt time.Time `json:"retired_at,omitzero"`
	// Source is the contract's self-contained text, from which [contract.Parse] gives Contract.
	Source string `json:"source"`
	// Contract may be shared with other callers, so it must not be changed.
	Contract *contract.Contract `json:"-"`
	// Unreadable says why this release cannot parse Source. Contract then has only the topic and
	// version, which is enough to replace or retire it. Never enforce such a contract.
	Unreadable string `json:"unreadable,omitempty" doc:"Why the responding replica cannot parse the source"`
}

// Live returns the newest revision of each version that is not retired, sorted by topic and
// version. A contract whose text has not changed is the same pointer as in the previous call.
func (r *Registry) Live(ctx context.Context) ([]Revision, error) {
	rows, err := r.store.NewestRevisions(ctx, false)
	if err != nil {
		return nil, err
	}
	return r.LiveIn(rows), nil
}

// LiveIn is Live for rows that have been read already.
func (r *Registry) LiveIn(rows []store.ContractRevision) []Revision {
	live := r.parse(withoutRetired(rows))
	parsed := make(map[string]*contract.Contract, len(live))
	for _, revision := range live {
		if revision.Unreadable == "" {
			parsed[revision.Source] = revision.Contract
		}
	}
	r.mu.Lock()
	r.parsed = parsed
	r.mu.Unlock()
	retireAtSunsets(live, time.Now())
	return slices.DeleteFunc(live, func(v Revision) bool { return !v.RetiredAt.IsZero() })
}

func withoutRetired(rows []store.ContractRevision) []store.ContractRevision {
	return slices.DeleteFunc(slices.Clone(rows), func(row store.ContractRevision) bool { return !row.RetiredAt.IsZero() })
}

// Contracts returns each revision's contract.
func Contracts(revisions []Revision) []*contract.Contract {
	contracts := make([]*contract.Contract, len(revisions))
	for i, revision := range revisions {
		contracts[i] = revision.Contract
	}
	return contracts
}

// Versions is like Live, but includes retired versions.
func (r *Registry) Versions(ctx context.Context) ([]Revision, error) {
	rows, err := r.store.NewestRevisions(ctx, true)
	if err != nil {
		return nil, err
	}
	versions := r.parse(rows)
	retireAtSunsets(versions, time.Now())
	return versions, nil
}

// Revisions returns one version's revisions, newest first, or none if it was never published.
func (r *Registry) Revisions(ctx context.Context, topic string, version contract.Version) ([]Revision, error) {
	rows, err := r.store.ContractRevisions(ctx, topic, version.String())
	if err != nil {
		return nil, err
	}
	return r.parse(rows), nil
}

// parse sets Unreadable for a row that it cannot parse, instead of failing, so that the row affects no other topic.
func (r *Registry) parse(rows []store.ContractRevision) []Revision {
	r.mu.Lock()
	parsed := r.parsed
	r.mu.Unlock()
	revisions := make([]Revision, len(rows))
	for i, row := range rows {
		c, err := parseRow(row, parsed)
		unreadable := ""
		if err != nil {
			version, _ := contract.ParseVersion(row.Version) // An invalid version is shown as 0.
			c, unreadable = &contract.Contract{Topic: row.Topic, Version: version, Format: contract.FormatOpaque}, err.Error()
		}
		revisions[i] = Revision{c.Topic, c.Version, row.Number, row.At, row.Actor, row.Restores, row.RetiredAt, row.Source, c, unreadable}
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

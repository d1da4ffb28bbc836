package gate

import (
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"contractgateway/contract"
	"contractgateway/internal/config"
)

// fingerprint identifies the input from which a version is compiled. Two versions with the same
// fingerprint find the same violations in every record. It hashes the whole contract except the keys that
// cannot affect a violation, so a key that is added to the contract language is included by default.
func fingerprint(c *contract.Contract, policy *config.Effective) uint64 {
	input := *c
	input.Owner, input.Description, input.Producers, input.Consumers = "", "", nil, nil
	input.Policy = contract.Policy{UnknownFields: policy.UnknownFields, Tombstones: policy.Tombstones, OnStale: policy.OnStale}
	input.Sunset, input.Freshness, input.Events = time.Time{}, withoutCadence(c.Freshness), nil
	for _, e := range c.Events {
		event := *e
		event.Description, event.Freshness = "", withoutCadence(e.Freshness)
		input.Events = append(input.Events, &event)
	}
	return xxhash.Sum64String(contract.Print(&input, nil))
}

func withoutCadence(f *contract.Freshness) *contract.Freshness {
	if f == nil {
		return nil
	}
	rest := *f
	rest.Every, rest.Grace, rest.Active = 0, 0, nil
	if rest == (contract.Freshness{}) {
		return nil
	}
	return &rest
}

// Fingerprint is the same for two Rules that take the same action on every record,
// on whichever replica they were compiled. It is zero if the topic is not enforced.
func (r *Rules) Fingerprint() uint64 {
	if !r.Enforced() {
		return 0
	}
	return max(1, xxhash.Sum64(r.describe(func(v *Version) string { return strconv.FormatUint(v.fingerprint, 16) })))
}

// revision returns the fingerprint that is stored with a version's record counts. If v is nil, it returns the
// fingerprint for records that name no live version, whose verdict depends only on which versions are live.
func (r *Rules) revision(v *Version) uint64 {
	if v != nil {
		return v.fingerprint
	}
	const prime = 1099511628211
	sum := uint64(1)
	add := func(v contract.Version) {
		sum = ((sum*prime+uint64(v.Major))*prime+uint64(v.Minor))*prime + uint64(v.Patch)
	}
	for i := range r.Versions {
		add(r.Versions[i].Contract.Version)
	}
	if r.Policy.DefaultVersion != nil {
		add(*r.Policy.DefaultVersion)
	}
	return sum
}

// Revisions maps each version's name to the fingerprint that is stored with its record counts. The name "" stands
// for records without a version. Counts that have another fingerprint were made under an earlier revision.
func (r *Rules) Revisions() map[string]uint64 {
	revisions := map[string]uint64{"": r.revision(nil)}
	for _, v := range r.Versions {
		revisions[v.Name] = v.fingerprint
	}
	return revisions
}

// Revisions is like [Rules.Revisions], for contracts that have not been compiled into Rules.
func Revisions(contracts []*contract.Contract, policy config.Effective) map[string]uint64 {
	r := Rules{Policy: policy}
	for _, c := range contracts {
		own := policy.OfVersion(c)
		r.Versions = append(r.Versions, Version{Contract: c, Name: c.Version.String(), fingerprint: fingerprint(c, &own)})
	}
	return r.Revisions()
}

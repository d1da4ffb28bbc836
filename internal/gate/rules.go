package gate

import (
	"errors"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/config"
	"contractgateway/validate"
)

// Rules is everything that decides the action on one topic's records. It is immutable.
type Rules struct {
	Topic string
	// Family is the glob of the contracts in Versions, or empty if they name the topic itself.
	Family string
	Policy config.Effective
	// Versions is in ascending order, and empty for a topic without a contract.
	Versions []Version
	// Pauses holds the violation for each producer that is paused.
	Pauses map[string]validate.Violation
	// LoadFailed says that Versions is empty because this replica cannot load the topic's contracts.
	LoadFailed bool
	// Schemas is nil without a Schema Registry.
	Schemas Schemas
	// SchemaVersions maps the fingerprint of a writer schema to the name of the version that was stored for it.
	SchemaVersions map[string]string
}

// Version is one contract, compiled under its topic's policy.
type Version struct {
	Contract  *contract.Contract
	Validator *validate.Validator
	// Name is the contract's version as text.
	Name string
	// Policy applies to this version's records. If it is nil, the topic's policy applies.
	Policy *config.Effective

	pairings    *pairings
	fingerprint uint64
	// events has one entry for the records without an event type, and then one for each of the contract's types.
	events []eventRules
}

// Compile prepares a contract for judging records under its policy. If a version in earlier
// was compiled from the same input, Compile reuses that version's validator and plans.
func Compile(c *contract.Contract, policy *config.Effective, earlier ...Version) (v Version, err error) {
	v = Version{Contract: c, Name: c.Version.String(), fingerprint: fingerprint(c, policy), pairings: new(pairings)}
	if IsBinary(c) && !takesIDs(c) && !hasOwnWriters(c) {
		return Version{}, errors.New("`framing: none` needs the schema that wrote the records; name it with `schema`")
	}
	if at := slices.IndexFunc(earlier, func(e Version) bool { return e.fingerprint == v.fingerprint }); at >= 0 {
		v.Validator, v.pairings = earlier[at].Validator, earlier[at].pairings
	} else {
		v.Validator, err = validate.Compile(c, validate.Options{UnknownFields: policy.UnknownFields})
	}
	if err != nil {
		return Version{}, err
	}
	v.events = compileEvents(c, v.Validator)
	return v, nil
}

// Contracts returns the contract of each version, in ascending order.
func (r *Rules) Contracts() (contracts []*contract.Contract) {
	for _, v := range r.Versions {
		contracts = append(contracts, v.Contract)
	}
	return contracts
}

// PolicyOf returns the policy for a version's records. If v is nil, it returns the topic's policy.
func (r *Rules) PolicyOf(v *Version) *config.Effective {
	if v == nil || v.Policy == nil {
		return &r.Policy
	}
	return v.Policy
}

// Policies lists each policy that a record of the topic may follow, the topic's first.
func (r *Rules) Policies() []*config.Effective {
	policies := []*config.Effective{&r.Policy}
	for _, v := range r.Versions {
		if v.Policy != nil {
			policies = append(policies, v.Policy)
		}
	}
	return policies
}

// Rewrites reports whether `strip` and aliases change the topic's records.
func (r *Rules) Rewrites() bool { return r.Policy.Rewrites() }

// Enforced reports whether bad records are blocked.
func (r *Rules) Enforced() bool { return r.Policy.Mode == contract.ModeEnforce }

// EnforcesMaxAge reports whether a record can be blocked for its age.
func (r *Rules) EnforcesMaxAge() bool {
	return r.Policy.OnStale == contract.ReactionEnforce && slices.ContainsFunc(r.Versions, func(v Version) bool { return v.Contract.HasMaxAge() })
}

// Inspected reports whether the topic's records are validated at all.
func (r *Rules) Inspected() bool { return r.Policy.Mode != contract.ModeOff }

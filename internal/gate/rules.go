package gate

import (
	"maps"
	"reflect"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/config"
	"contractgateway/validate"
)

// Rules is everything that decides the fate of one topic's records. It never changes.
type Rules struct {
	Topic  string
	Policy config.Effective
	// Versions is in ascending order, and empty for a topic without a contract.
	Versions []Version
	// Pauses holds the violation for each producer that is paused.
	Pauses map[string]validate.Violation
	// Unsettled is set around a change, while replicas may judge differently.
	Unsettled bool
}

// Version is one contract, compiled under its topic's policy.
type Version struct {
	Contract  *contract.Contract
	Validator *validate.Validator
	// Name is the contract's version as text.
	Name string

	nullFields []validate.NullField
	breaches   []breach
}

// NewVersion pairs a contract with its validator.
func NewVersion(c *contract.Contract, validator *validate.Validator) Version {
	return Version{Contract: c, Validator: validator, Name: c.Version.String(), nullFields: validator.NullFields()}
}

// Contracts returns those of Versions, in the same order.
func (r *Rules) Contracts() (contracts []*contract.Contract) {
	for _, v := range r.Versions {
		contracts = append(contracts, v.Contract)
	}
	return contracts
}

// Enforced reports whether verdicts are acted on.
func (r *Rules) Enforced() bool { return r.Policy.Mode == contract.ModeEnforce }

// Inspected reports whether records are looked at.
func (r *Rules) Inspected() bool { return r.Policy.Mode != contract.ModeOff }

// Volatile reports whether a retry of a batch may get another verdict, so that
// the first verdict must be written down even when it is clean.
func (r *Rules) Volatile() bool {
	if r.Unsettled || !r.Enforced() {
		return r.Unsettled
	}
	return r.Policy.LogEveryBatch || r.Policy.OnStale == contract.ReactionEnforce &&
		slices.ContainsFunc(r.Versions, func(v Version) bool { return maxAge(v.Contract) > 0 })
}

// JudgesLike reports whether other gives every record the same fate.
func (r *Rules) JudgesLike(other *Rules) bool {
	if !r.Enforced() || !other.Enforced() {
		return r.Enforced() == other.Enforced()
	}
	a, b := r.Policy, other.Policy
	return a.OnViolation == b.OnViolation && a.UnknownFields == b.UnknownFields && a.Tombstones == b.Tombstones &&
		a.OnStale == b.OnStale && a.LogEveryBatch == b.LogEveryBatch && reflect.DeepEqual(a.DefaultVersion, b.DefaultVersion) &&
		maps.Equal(r.Pauses, other.Pauses) && slices.EqualFunc(r.Versions, other.Versions, func(a, b Version) bool {
		return a.Validator == b.Validator && maxAge(a.Contract) == maxAge(b.Contract) &&
			slices.EqualFunc(a.breaches, b.breaches, func(a, b breach) bool { return a.field == b.field })
	})
}

package incident

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/config"
	"contractgateway/internal/health/tally"
)

// Terms is what a topic is held to.
type Terms struct {
	Policy config.Effective
	// Contracts is in ascending order, and empty for a topic without one.
	Contracts []*contract.Contract
	// Limits has at most MaxNullLimits.
	Limits []NullLimit
	// Revisions fingerprints what each version's records are judged by now.
	Revisions map[string]uint64
	// Read is when they were in force, which is later than the counts being
	// judged while those catch up. A new promise counts from then.
	Read time.Time
}

// MaxNullLimits bounds the null SLAs that are watched on one topic, over all its versions.
const MaxNullLimits = contract.MaxNullSLAs

// current reports whether counts with a fingerprint were judged as a record would be now.
// Release 1 took no fingerprints.
func (t Terms) current(version string, revision uint64) bool {
	return revision == 0 || revision == t.Revisions[version]
}

// fieldRules fingerprints the rules that the causes' fields have in a version. It leaves
// out the fields that are not declared, and all if a schema has rules beyond its fields.
func (t Terms) fieldRules(version string, causes []tally.Cause) map[string]uint64 {
	c, rules := t.Contract(version), map[string]uint64{}
	if version == "" || c == nil || c.Root == nil || c.Schema != nil && !c.Schema.Lowered {
		return nil
	}
	policy := t.Policy.OfVersion(c)
	note := func(path string, f *contract.Field) {
		if !slices.ContainsFunc(causes, func(cause tally.Cause) bool { return cause.Field == path }) {
			return
		}
		own := *f
		own.Description, own.MaxNull, own.Discovered, own.Fields, own.Items, own.Values = "", nil, false, nil, nil, nil
		rule, _ := json.Marshal(own) // A field is plain data.
		hash := fnv.New64a()
		fmt.Fprint(hash, string(rule), policy.UnknownFields, policy.Tombstones, policy.OnStale, t.freshness(version).MaxAge)
		rules[path] = hash.Sum64()
	}
	note("", c.Root)
	c.Root.Walk(note)
	return rules
}

// NullLimit is one field's null SLA.
type NullLimit struct {
	Version, Field string
	Limit          float64
}

// Contract returns a version's, or the highest if version is empty. It may be nil.
func (t Terms) Contract(version string) *contract.Contract {
	for _, c := range slices.Backward(t.Contracts) {
		if version == "" || c.Version.String() == version {
			return c
		}
	}
	return nil
}

// cadence has a zero Every if none is promised.
func (t Terms) cadence() contract.Freshness { return t.freshness("") }

func (t Terms) freshness(version string) contract.Freshness {
	if c := t.Contract(version); c != nil && c.Freshness != nil {
		return *c.Freshness
	}
	return contract.Freshness{}
}

// Owner is who answers for a version, or for the topic if version is empty.
func (t Terms) Owner(version string) string {
	if c := t.Contract(version); c != nil {
		return c.Owner
	}
	return t.Policy.Owner
}

// Consumers names those that read any of the fields. No fields means the whole record.
func (t Terms) Consumers(version string, fields ...string) (names []string) {
	reads := func(path string) bool {
		return slices.ContainsFunc(fields, func(field string) bool { return fieldpath.Within(path, field) || fieldpath.Within(field, path) })
	}
	for _, c := range t.Contracts {
		for _, consumer := range c.Consumers {
			if (version == "" || c.Version.String() == version) && !slices.Contains(names, consumer.Name) &&
				(len(fields) == 0 || len(consumer.Fields) == 0 || slices.ContainsFunc(consumer.Fields, reads)) {
				names = append(names, consumer.Name)
			}
		}
	}
	return names
}

// PolicyOf is what a version's records follow. Without such a version it is the topic's policy.
func (t Terms) PolicyOf(version string) config.Effective {
	if c := t.Contract(version); c != nil {
		return t.Policy.OfVersion(c)
	}
	return t.Policy
}

// fate is what becomes of a bad record of a version.
func (t Terms) fate(version string) string {
	policy := t.PolicyOf(version)
	switch {
	case policy.Mode != contract.ModeEnforce:
		return "let through under observe"
	case policy.OnViolation == contract.OnViolationReject:
		return "rejected"
	}
	return "sent to " + policy.DeadLetterTopic
}

func (t Terms) refusesNulls() bool {
	return t.Policy.Mode == contract.ModeEnforce && t.Policy.OnNullBreach == contract.ReactionEnforce
}

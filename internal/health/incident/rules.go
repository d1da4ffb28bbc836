package incident

import (
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/config"
)

// TopicRules holds the policy and the contracts that a topic is evaluated against.
type TopicRules struct {
	Policy config.Effective
	// Family is the glob of the contracts, or empty if they name the topic itself.
	Family string
	// Contracts is sorted by ascending version. It is empty if the topic has no contract.
	Contracts []*contract.Contract
	// Limits holds at most contract.MaxNullSLAs null SLAs, over all the topic's versions.
	Limits []NullLimit
	// Revisions maps each version to the fingerprint of its current rules.
	Revisions map[string]uint64
	// LoadedAt is when the rules were read, which can be later than the counts being evaluated. A new freshness promise
	// starts at this time.
	LoadedAt time.Time
}

// isCurrent reports whether revision is the version's current fingerprint. Zero, which release 1 stored, always is.
func (t TopicRules) isCurrent(version string, revision uint64) bool {
	return revision == 0 || revision == t.Revisions[version]
}

// NullLimit is one field's null SLA, or one rule's max_failing, for one event type if the contract has any.
type NullLimit struct {
	Version, Event, Field string
	Limit                 float64
}

// Contract returns the contract of a version, or of the highest version if version is empty. It may return nil.
func (t TopicRules) Contract(version string) *contract.Contract {
	for _, c := range slices.Backward(t.Contracts) {
		if version == "" || c.Version.String() == version {
			return c
		}
	}
	return nil
}

// cadence returns the freshness rule of the highest version. Its Every is zero if the contract promises no interval.
func (t TopicRules) cadence() contract.Freshness { return t.freshness("") }

func (t TopicRules) freshness(version string) contract.Freshness {
	if c := t.Contract(version); c != nil && c.Freshness != nil {
		return *c.Freshness
	}
	return contract.Freshness{}
}

// Owner returns the owner of a version, or of the topic if version is empty.
func (t TopicRules) Owner(version string) string {
	if c := t.Contract(version); c != nil {
		return c.Owner
	}
	return t.Policy.Owner
}

// Consumers lists the declared consumers that read any of the fields. Without fields, it lists all of the version's.
// Consumers declare only the fields of the value, so a key, a header or a rule concerns them all.
func (t TopicRules) Consumers(version string, fields ...string) (names []string) {
	reads := func(path string) bool {
		return slices.ContainsFunc(fields, func(field string) bool {
			return fieldpath.Within(path, field) || fieldpath.Within(field, path) || !fieldpath.InValue(field)
		})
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

// PolicyOf returns the policy for a version's records, or the topic's policy if there is no such version.
func (t TopicRules) PolicyOf(version string) config.Effective {
	if c := t.Contract(version); c != nil {
		return t.Policy.OfVersion(c)
	}
	return t.Policy
}

// describeAction says what the gateway does with a bad record of a version, in the words of a summary.
func (t TopicRules) describeAction(version string) string {
	policy := t.PolicyOf(version)
	switch {
	case policy.Mode != contract.ModeEnforce:
		return "let through under observe"
	case policy.OnViolation == contract.OnViolationReject:
		return "rejected"
	}
	return "sent to " + policy.DeadLetterTopic
}

func (t TopicRules) blocksNulls() bool {
	return t.Policy.Mode == contract.ModeEnforce && t.Policy.OnNullBreach == contract.ReactionEnforce
}

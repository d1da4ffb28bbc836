package catalog

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/config"
	"contractgateway/internal/gate"
	"contractgateway/internal/state/revisions"
	"contractgateway/internal/state/store"
	"contractgateway/validate"
)

// Source is the input from which rules are compiled. Do not change it after giving it to a Catalog.
type Source struct {
	Contracts []*contract.Contract
	Rules     config.Rules
	Stored    store.Rules
	// Closed lists the topics that have contracts, none of which this replica can use. Their
	// records are rejected while the topic is enforced.
	Closed []string
	// Schemas is nil without a Schema Registry.
	Schemas gate.Schemas
}

// Overrides lists the overrides, highest precedence first. The overrides in gateway.yaml
// come first, because only they can be changed while the registry is down.
func (s Source) Overrides() []config.Override {
	overrides := slices.Clone(s.Rules.Overrides)
	for _, o := range s.Stored.Overrides {
		overrides = append(overrides, config.Override{
			Match: cmp.Or(o.Topic, "*"), SkipsOffTopics: o.Topic == "", Mode: o.Mode, Until: o.Until, By: o.Actor, Reason: o.Reason,
		})
	}
	return overrides
}

// Policy returns the policy from gateway.yaml, with the registry's overrides and rollout added.
func (s Source) Policy() config.Rules {
	policy := s.Rules
	policy.Overrides = s.Overrides()
	if r := s.Stored.Rollout; r != nil {
		policy.Rollout = &config.Rollout{Started: r.Started, Ends: r.Ends, Topics: r.Topics, Reopened: r.Reopened}
	}
	return policy
}

// ruleSet is a Source compiled for one moment.
type ruleSet struct {
	source Source
	policy config.Rules
	asOf   time.Time
	// withContract holds the rules of each topic that has a contract.
	withContract map[string]*gate.Rules
	// deadLetterTopics holds the dead-letter topics of the topics in withContract.
	deadLetterTopics map[string]bool
	// pauses holds, by topic and producer, the violation that a paused producer's records get.
	pauses map[string]map[string]validate.Violation
	// nextChange is when the next override ends or the next enforce_from date comes. It is zero if there is none.
	nextChange time.Time
}

// compile builds a rule set. It reuses the validators of previous, which may be nil, where their inputs are unchanged.
func compile(source Source, asOf time.Time, previous *ruleSet) (*ruleSet, error) {
	set := &ruleSet{source: source, asOf: asOf, withContract: map[string]*gate.Rules{}}
	set.policy, set.pauses = source.Policy(), map[string]map[string]validate.Violation{}
	for _, p := range source.Stored.Pauses {
		if set.pauses[p.Topic] == nil {
			set.pauses[p.Topic] = map[string]validate.Violation{}
		}
		set.pauses[p.Topic][p.Producer] = gate.Paused(p.Producer, p.Reason)
	}
	breached := map[[2]string][]string{}
	for _, b := range source.Stored.Breaches {
		key := [2]string{b.Topic, b.Version}
		breached[key] = append(breached[key], b.Field)
	}
	choices := map[string]map[string]string{}
	for _, choice := range source.Stored.SchemaVersions {
		if choices[choice.Topic] == nil {
			choices[choice.Topic] = map[string]string{}
		}
		choices[choice.Topic][choice.Fingerprint] = choice.Version
	}
	dates := set.policy.Dates()
	for topic, contracts := range revisions.ByTopic(source.Contracts) {
		slices.SortFunc(contracts, revisions.CompareIdentity)
		rules := &gate.Rules{Topic: topic, Policy: set.policy.Resolve(topic, contracts[len(contracts)-1], asOf), Pauses: set.pauses[topic]}
		rules.Schemas, rules.SchemaVersions = source.Schemas, choices[topic]
		var earlier []gate.Version
		if previous != nil && previous.withContract[topic] != nil {
			earlier = previous.withContract[topic].Versions
		}
		for i, c := range contracts {
			if i > 0 && contracts[i-1].Version == c.Version {
				return nil, fmt.Errorf("topic %s has two contracts with version %s; remove one, or give it a new version", topic, c.Version)
			}
			policy := rules.Policy.OfVersion(c)
			version, err := gate.Compile(c, &policy, earlier...)
			if err != nil {
				return nil, fmt.Errorf("contract for topic %s, version %s: %w", topic, c.Version, err)
			}
			if !reflect.DeepEqual(policy, rules.Policy) {
				version.Policy = &policy
			}
			if rules.Policy.OnNullBreach == contract.ReactionEnforce {
				version = version.ForbidNulls(breached[[2]string{topic, version.Name}])
			}
			rules.Versions = append(rules.Versions, version)
		}
		set.withContract[topic] = rules
		dates = append(dates, rules.Policy.EnforceFrom)
	}
	for _, date := range dates {
		if date.After(asOf) && (set.nextChange.IsZero() || date.Before(set.nextChange)) {
			set.nextChange = date
		}
	}
	return set, set.check()
}

// check finds the errors that show only when the contracts and the policy are combined.
func (s *ruleSet) check() error {
	for topic, rules := range s.withContract {
		wanted := rules.Policy.DefaultVersion
		if wanted != nil && rules.Policy.From.DefaultVersion == config.LevelContract &&
			!slices.ContainsFunc(rules.Versions, func(v gate.Version) bool { return v.Contract.Version == *wanted }) {
			return fmt.Errorf("topic %s: default_version is %s, but no contract has that version; add it, or name another", topic, wanted)
		}
	}
	return s.routeDeadLetters()
}

func (s *ruleSet) topic(name string) *gate.Rules {
	if rules := s.withContract[name]; rules != nil {
		return rules
	}
	rules := &gate.Rules{Topic: name, Policy: s.policy.Resolve(name, nil, s.asOf), Pauses: s.pauses[name], Schemas: s.source.Schemas}
	if slices.Contains(s.source.Closed, name) {
		// A closed topic has the mode that it would have with a contract. Its records are rejected,
		// so that producers notice.
		rules.Policy, rules.LoadFailed = s.policy.Resolve(name, &contract.Contract{Topic: name}, s.asOf), true
		rules.Policy.OnViolation = contract.OnViolationReject
	}
	return rules
}

package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/yamlfile/policyfile"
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
	// Closed lists the topics and families that have contracts, none of which this replica can use. Their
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
		match := cmp.Or(o.Topic, "*")
		glob := policyfile.IsGlob(match)
		overrides = append(overrides, config.Override{
			Match: match, SkipsOffTopics: glob, NeedsContract: glob && o.Mode == contract.ModeEnforce,
			Mode: o.Mode, Until: o.Until, By: o.Actor, Reason: o.Reason,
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
	// withContract holds the rules of each topic that has a contract under its own name.
	withContract map[string]*gate.Rules
	// families holds the contracts of each glob. globs lists its keys, and then the closed families.
	families map[string]*family
	globs    config.Families
	members  memberCache
	// compiled lists the rules in withContract and those of every family's groups, in order of topic.
	compiled []compiledRules

	// deadLetterTopics holds the retention of each dead-letter topic that the rules in compiled name.
	deadLetterTopics map[string]time.Duration
	// deadLetterTemplates lists each dead_letter_topic that can apply to a topic without a contract under its own name.
	deadLetterTemplates []string

	// pauses holds, by topic and producer, the violation that a paused producer's records get.
	pauses map[string]map[string]validate.Violation
	// breached holds, by topic and version and then by event type, the fields that are over their null SLA.
	breached map[[2]string]map[string][]string
	// choices holds the version for each writer schema, by the topic of the contracts. So a family's members share them.
	choices map[string]map[string]string
	// nextChange is when the next override ends, or the next enforce_from date or sunset comes. It is zero if there is none.
	nextChange time.Time
}

// compiledRules pairs rules with their policy as it was configured, before routeDeadLetters extended its retention.
type compiledRules struct {
	*gate.Rules
	configured config.Effective
}

// compile builds a rule set. It reuses the validators of previous, which may be nil, where their inputs are unchanged.
func compile(source Source, asOf time.Time, previous *ruleSet) (*ruleSet, error) {
	set, previous := newRuleSet(source, asOf), cmp.Or(previous, &ruleSet{})
	byTopic := revisions.ByTopic(source.Contracts)
	for _, topic := range slices.Sorted(maps.Keys(byTopic)) {
		if err := set.add(topic, byTopic[topic], previous); err != nil {
			return nil, err
		}
	}
	set.globs = config.FamiliesOf(source.Contracts)
	for _, topic := range source.Closed {
		if policyfile.IsGlob(topic) {
			set.globs = append(set.globs, topic)
		}
	}
	dates := append(set.policy.Dates(), contract.Sunsets(source.Contracts)...)
	for _, rules := range set.compiled {
		dates = append(dates, rules.Policy.EnforceFrom)
	}
	for _, date := range dates {
		if date.After(asOf) && (set.nextChange.IsZero() || date.Before(set.nextChange)) {
			set.nextChange = date
		}
	}
	return set, cmp.Or(set.checkOverlaps(), set.routeDeadLetters())
}

// newRuleSet returns a rule set without contracts.
func newRuleSet(source Source, asOf time.Time) *ruleSet {
	set := &ruleSet{
		source: source, policy: source.Policy(), asOf: asOf,
		withContract: map[string]*gate.Rules{}, families: map[string]*family{}, members: memberCache{byName: map[string]*member{}},
		pauses: map[string]map[string]validate.Violation{}, breached: map[[2]string]map[string][]string{}, choices: map[string]map[string]string{},
	}
	for _, p := range source.Stored.Pauses {
		if set.pauses[p.Topic] == nil {
			set.pauses[p.Topic] = map[string]validate.Violation{}
		}
		set.pauses[p.Topic][p.Producer] = gate.Paused(p.Producer, p.Reason)
	}
	for _, b := range source.Stored.Breaches {
		key := [2]string{b.Topic, b.Version}
		if set.breached[key] == nil {
			set.breached[key] = map[string][]string{}
		}
		set.breached[key][b.Event] = append(set.breached[key][b.Event], b.Field)
	}
	for _, choice := range source.Stored.SchemaVersions {
		if set.choices[choice.Topic] == nil {
			set.choices[choice.Topic] = map[string]string{}
		}
		set.choices[choice.Topic][choice.Fingerprint] = choice.Version
	}
	return set
}

// add compiles the contracts of one topic or glob, except those whose sunset has passed.
func (s *ruleSet) add(topic string, contracts []*contract.Contract, previous *ruleSet) (err error) {
	slices.SortFunc(contracts, revisions.CompareIdentity)
	for i, c := range contracts[1:] {
		if contracts[i].Version == c.Version {
			return fmt.Errorf("topic %s has two contracts with version %s; remove one, or give it a new version", topic, c.Version)
		}
	}
	if err := checkDefaultVersions(contracts, s.asOf); err != nil {
		return fmt.Errorf("topic %s: %w", topic, err)
	}
	live := contract.AfterSunsets(contracts, s.asOf)
	if policyfile.IsGlob(topic) {
		return s.compileFamily(topic, live, previous.families[topic])
	}
	var earlier []gate.Version
	if previous.withContract[topic] != nil {
		earlier = previous.withContract[topic].Versions
	}
	s.withContract[topic], err = s.compileTopic(topic, live, s.policy, earlier)
	return err
}

// checkDefaultVersions checks the default_version of a topic's highest version, and of each one that a sunset will make
// the highest. A version past its sunset may be named. So the passing of time cannot make this check fail.
func checkDefaultVersions(contracts []*contract.Contract, asOf time.Time) error {
	for _, date := range append([]time.Time{asOf}, contract.Sunsets(contracts)...) {
		live := contract.AfterSunsets(contracts, date)
		highest := live[len(live)-1]
		wanted := highest.Policy.DefaultVersion
		if date.Before(asOf) || wanted == nil || slices.ContainsFunc(contracts, func(c *contract.Contract) bool { return c.Version == *wanted }) {
			continue
		}
		when := ""
		if date.After(asOf) {
			when = "once a sunset makes version " + highest.Version.String() + " the highest, "
		}
		return fmt.Errorf("%sdefault_version is %s, but no contract has that version; add it, or name another", when, wanted)
	}
	return nil
}

func (s *ruleSet) compileTopic(topic string, contracts []*contract.Contract, policy config.Rules, earlier []gate.Version) (*gate.Rules, error) {
	rules := &gate.Rules{Topic: topic, Policy: policy.Resolve(topic, contracts[len(contracts)-1], s.asOf), Pauses: s.pauses[topic]}
	rules.Schemas, rules.SchemaVersions = s.source.Schemas, s.choices[topic]
	for _, c := range contracts {
		version, err := gate.Compile(c, new(rules.Policy.OfVersion(c)), earlier...)
		if err != nil {
			return nil, fmt.Errorf("contract for topic %s, version %s: %w", topic, c.Version, err)
		}
		s.fitVersion(rules, &version)
		rules.Versions = append(rules.Versions, version)
	}
	s.compiled = append(s.compiled, compiledRules{rules, rules.Policy})
	return rules, nil
}

// fitVersion gives a compiled version the parts that depend on its topic: its policy, and its breached null SLAs.
func (s *ruleSet) fitVersion(rules *gate.Rules, v *gate.Version) {
	policy := rules.Policy.OfVersion(v.Contract)
	v.Policy = nil
	if !reflect.DeepEqual(policy, rules.Policy) {
		v.Policy = &policy
	}
	if rules.Policy.OnNullBreach == contract.ReactionEnforce {
		for event, paths := range s.breached[[2]string{rules.Topic, v.Name}] {
			*v = v.ForbidNullsIn(event, paths)
		}
	}
}

func (s *ruleSet) topic(name string) *gate.Rules {
	if rules := s.withContract[name]; rules != nil {
		return rules
	}
	found := s.member(name)
	switch {
	case found != nil:
		return found.rules
	case s.families[name] != nil:
		return s.families[name].general
	}
	closedFamily := s.familyByName(name)
	if closedFamily != "" && s.holdsDeadLetters(name) {
		closedFamily = ""
	}
	return s.withoutVersions(name, closedFamily)
}

// withoutVersions returns the rules of a topic for which no contract is in force. closedFamily may be empty.
func (s *ruleSet) withoutVersions(name, closedFamily string) *gate.Rules {
	rules := &gate.Rules{Topic: name, Family: closedFamily, Policy: s.policy.Resolve(name, nil, s.asOf), Pauses: s.pauses[name], Schemas: s.source.Schemas}
	if closedFamily != "" || slices.Contains(s.source.Closed, name) {
		// A closed topic has the mode that it would have with a contract. Its records are rejected,
		// so that producers notice.
		rules.Policy, rules.LoadFailed = s.policy.Resolve(name, &contract.Contract{Topic: name}, s.asOf), true
		rules.Policy.OnViolation = contract.OnViolationReject
	}
	return rules
}

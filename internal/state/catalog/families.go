package catalog

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"contractgateway/contract"
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/config"
	"contractgateway/internal/gate"
)

// maxCachedMembers limits the members whose rules one snapshot keeps, because clients choose topic names. At the limit,
// each new member replaces an arbitrary one, whose rules are then derived again. Nothing is compiled for that.
const maxCachedMembers = 10_000

// family holds the compiled contracts of one glob.
type family struct {
	// groups holds the rules for each group of members that config.Rules.ForMembers yields. Their Topic is the glob.
	// Groups share a validator wherever their policies allow it.
	groups map[string]*gate.Rules
	// general is the group of the members that gateway.yaml does not single out.
	general *gate.Rules
}

// compileFamily adds a glob's contracts, which are in ascending order. previous may be nil.
func (s *ruleSet) compileFamily(glob string, contracts []*contract.Contract, previous *family) error {
	var earlier []gate.Version
	if previous != nil {
		for _, group := range previous.groups {
			earlier = append(earlier, group.Versions...)
		}
	}
	f := &family{groups: map[string]*gate.Rules{}}
	for match, policy := range s.policy.ForMembers(glob) {
		rules, err := s.compileTopic(glob, contracts, policy, earlier)
		if err != nil {
			return err
		}
		rules.Family = glob
		f.groups[match], f.general, earlier = rules, rules, append(earlier, rules.Versions...)
	}
	s.families[glob] = f
	return nil
}

// checkOverlaps finds what `apply` refuses, but a restored registry could still hold.
func (s *ruleSet) checkOverlaps() error {
	globs := slices.Sorted(maps.Keys(s.families))
	for i, glob := range globs {
		for _, other := range globs[:i] {
			both := policyfile.Overlap(other, glob)
			if both != "" {
				return fmt.Errorf("the families %s and %s both match the topic %s; retire one, or narrow its glob", other, glob, both)
			}
		}
	}
	return nil
}

// familyByName returns the glob that covers a topic unless it holds dead letters, or "". The family may be closed.
func (s *ruleSet) familyByName(name string) string {
	if len(s.globs) == 0 || s.withContract[name] != nil || slices.Contains(s.source.Closed, name) {
		return ""
	}
	return s.globs.Of(name)
}

// deriveMember returns a member's rules, with its dead letters as they are configured. It shares the family's validators.
func (s *ruleSet) deriveMember(name, glob string) *gate.Rules {
	f := s.families[glob]
	group := f.groups[s.policy.MatchOf(name)]
	rules := &gate.Rules{
		Topic: name, Family: glob, Versions: slices.Clone(group.Versions), Pauses: s.pauses[name],
		Schemas: group.Schemas, SchemaVersions: group.SchemaVersions,
	}
	rules.Policy = s.policy.Resolve(name, group.Versions[len(group.Versions)-1].Contract, s.asOf)
	for i := range rules.Versions {
		s.fitVersion(rules, &rules.Versions[i])
	}
	return rules
}

// member is the rules of one topic of a family. Its fingerprint is computed on first use.
type member struct {
	rules       *gate.Rules
	fingerprint func() uint64
}

type memberCache struct {
	mu     sync.RWMutex
	byName map[string]*member
}

// member returns nil unless the topic belongs to a family whose contracts are in force.
func (s *ruleSet) member(name string) *member {
	if len(s.families) == 0 {
		return nil
	}
	found := s.members.get(name)
	if found != nil {
		return found
	}
	glob := s.familyByName(name)
	if s.families[glob] == nil || s.holdsDeadLetters(name) {
		return nil
	}
	rules := s.deriveMember(strings.Clone(name), glob)
	s.routeMember(rules)
	return s.members.add(&member{rules, sync.OnceValue(rules.Fingerprint)})
}

func (c *memberCache) get(name string) *member {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.byName[name]
}

// add returns the cached member, which is not m if another goroutine was first.
func (c *memberCache) add(m *member) *member {
	c.mu.Lock()
	defer c.mu.Unlock()
	first := c.byName[m.rules.Topic]
	if first != nil {
		return first
	}
	for name := range c.byName {
		if len(c.byName) < maxCachedMembers {
			break
		}
		delete(c.byName, name)
	}
	c.byName[m.rules.Topic] = m
	return m
}

// Families returns one Rules for each glob, sorted by glob. Its Topic and Family are the glob, and its policy
// is that of a member which gateway.yaml, the overrides and the rollout do not single out.
func (s *Snapshot) Families() (families []*gate.Rules) {
	for _, glob := range slices.Sorted(maps.Keys(s.current.families)) {
		families = append(families, s.current.families[glob].general)
	}
	return families
}

// Members returns the rules of those topics that belong to a family whose contracts are in force, in the given order.
func (s *Snapshot) Members(topics []string) (members []*gate.Rules) {
	for _, name := range topics {
		found := s.current.member(name)
		if found != nil {
			members = append(members, found.rules)
		}
	}
	return members
}

// LeftOut returns those of the topics that a family's glob matches, but that are off only because their names look
// internal. It omits the names that start with `_`, which no application's topic has by accident.
func (s *Snapshot) LeftOut(glob string, topics []string) (names []string) {
	for _, name := range topics {
		if s.current.families[glob] == nil || !policyfile.Matches(glob, name) || strings.HasPrefix(name, "_") {
			continue
		}
		policy := s.Topic(name).Policy
		if policy.Mode == contract.ModeOff && policy.From.Mode == config.LevelBuiltIn && !s.HoldsDeadLetters(name) {
			names = append(names, name)
		}
	}
	return names
}

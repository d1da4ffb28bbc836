package catalog

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/config"
)

// DeadLetterConflict is a topic's dead-letter setting that cannot be followed.
type DeadLetterConflict struct {
	Topic string
	// Text has the cause and the remedy.
	Text string
}

// DeadLetterConflicts lists those of the rules in force, sorted by topic.
func (s *Snapshot) DeadLetterConflicts() []DeadLetterConflict { return s.current.deadLetterConflicts() }

// CheckChange is Catalog.Check for start-up, when there is no catalog yet.
func CheckChange(before Source, contracts []*contract.Contract, now time.Time) error {
	after := before
	after.Contracts = contracts
	set, err := compile(after, now, nil)
	if err != nil {
		return err
	}
	old, err := compile(before, now, set)
	if err != nil { // The change may be what mends the stored contracts.
		old = &ruleSet{}
	}
	return set.newDeadLetterConflict(old)
}

// newDeadLetterConflict returns a conflict that s has and before does not, if there is one.
// Those that are stored already must not keep other topics' contracts from changing.
func (s *ruleSet) newDeadLetterConflict(before *ruleSet) error {
	old := before.deadLetterConflicts()
	for _, conflict := range s.deadLetterConflicts() {
		if !slices.Contains(old, conflict) {
			return fmt.Errorf("topic %s: %s", conflict.Topic, conflict.Text)
		}
	}
	return nil
}

func (s *ruleSet) deadLetterConflicts() []DeadLetterConflict {
	// Kafka allows only one of the names that differ in nothing but `.` and `_`.
	unified := strings.NewReplacer(".", "_").Replace
	spellings, sources := map[string][]string{}, map[string][]string{}
	for topic, rules := range s.governed {
		spellings[unified(topic)] = append(spellings[unified(topic)], topic)
		for _, policy := range rules.Policies() {
			name := policy.DeadLetterTopic
			if sources[name] == nil {
				spellings[unified(name)] = append(spellings[unified(name)], name)
			}
			sources[name] = append(sources[name], topic)
		}
	}
	var conflicts []DeadLetterConflict
	for _, topic := range slices.Sorted(maps.Keys(s.governed)) {
		rules, first := s.governed[topic], len(conflicts)
		add := func(format string, values ...any) {
			if conflict := (DeadLetterConflict{topic, fmt.Sprintf(format, values...)}); !slices.Contains(conflicts[first:], conflict) {
				conflicts = append(conflicts, conflict)
			}
		}
		// This is the policy before routeDeadLetters lengthened its retention.
		written := s.policy.Resolve(topic, rules.Versions[len(rules.Versions)-1].Contract, s.asOf)
		for _, v := range rules.Versions {
			policy, asked := rules.PolicyOf(&v), written.OfVersion(v.Contract)
			name := policy.DeadLetterTopic
			switch {
			case policyfile.MeansSwitch(name):
				add("%s; %s", policy.DeadLetterRefusal, policyfile.SwitchRemedy)
			case policy.DeadLetterRefusal != "":
				add("%s; name another", policy.DeadLetterRefusal)
			}
			// Two topics that collide cannot both exist, so neither will their own dead-letter topics.
			if alike := spellings[unified(name)]; len(spellings[unified(topic)]) == 1 && slices.Min(alike) != slices.Max(alike) {
				add("Kafka allows only one of the topics %s and %s, whose names collide on `.` and `_`; set `dead_letter_topic` to another name",
					slices.Min(alike), slices.Max(alike))
			}
			if asked.From.DeadLetterRetention == config.LevelBuiltIn || asked.DeadLetterRetention >= policy.DeadLetterRetention {
				continue
			}
			if slices.Min(sources[name]) != slices.Max(sources[name]) || s.ungovernedRetention(name) > asked.DeadLetterRetention {
				add("`dead_letter_retention` is %s, but %s also takes the letters of other topics, which must be kept for longer; "+
					"remove it, or give this topic a `dead_letter_topic` of its own", text.Duration(asked.DeadLetterRetention), name)
			}
		}
	}
	return conflicts
}

package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/config"
)

// DeadLetterConflict is a topic's dead-letter setting that the gateway cannot follow.
type DeadLetterConflict struct {
	// Topic is a glob for a family's setting.
	Topic string
	// Text has the cause and the remedy.
	Text string
}

// DeadLetterConflicts lists the conflicts in the snapshot, sorted by topic.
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
	if err != nil { // The stored contracts are broken, and this change may be the fix.
		old = &ruleSet{}
	}
	return cmp.Or(after.newUnreadable(before), set.newDeadLetterConflict(old))
}

// newDeadLetterConflict returns an error for the first conflict that s has and before does not.
// Existing conflicts are allowed, so that they do not block changes to other topics' contracts.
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
	// Kafka refuses to create a topic whose name differs from an existing name only in `.` and `_`.
	unified := strings.NewReplacer(".", "_").Replace
	spellings, sources := map[string][]string{}, map[string][]string{}
	for i, rules := range s.compiled {
		topic := rules.Topic
		if i == 0 || s.compiled[i-1].Topic != topic {
			spellings[unified(topic)] = append(spellings[unified(topic)], topic)
		}
		for _, policy := range rules.Policies() {
			name := policy.DeadLetterTopic
			if sources[name] == nil {
				spellings[unified(name)] = append(spellings[unified(name)], name)
			}
			sources[name] = append(sources[name], topic)
		}
	}
	var conflicts []DeadLetterConflict
	listed := map[DeadLetterConflict]bool{}
	for _, rules := range s.compiled {
		topic := rules.Topic
		add := func(format string, values ...any) {
			conflict := DeadLetterConflict{topic, fmt.Sprintf(format, values...)}
			if !listed[conflict] {
				conflicts, listed[conflict] = append(conflicts, conflict), true
			}
		}
		for _, v := range rules.Versions {
			policy, configured := rules.PolicyOf(&v), rules.configured.OfVersion(v.Contract)
			name := policy.DeadLetterTopic
			switch {
			case policyfile.MeansSwitch(name):
				add("%s; %s", policy.DeadLetterRefusal, policyfile.SwitchRemedy)
			case policy.DeadLetterRefusal != "":
				add("%s; name another", policy.DeadLetterRefusal)
			}
			// If two source topics collide, only one can exist, so their dead-letter topics are not reported.
			alike := spellings[unified(name)]
			if len(spellings[unified(topic)]) == 1 && slices.Min(alike) != slices.Max(alike) {
				add("Kafka allows only one of the topics %s and %s, whose names collide on `.` and `_`; set `dead_letter_topic` to another name",
					slices.Min(alike), slices.Max(alike))
			}
			if configured.From.DeadLetterRetention == config.LevelBuiltIn || configured.DeadLetterRetention >= policy.DeadLetterRetention {
				continue
			}
			if slices.Min(sources[name]) != slices.Max(sources[name]) || s.retentionOfUnnamed(name) > configured.DeadLetterRetention {
				add("`dead_letter_retention` is %s, but %s also takes the letters of other topics, which must be kept for longer; "+
					"remove it, or give this topic a `dead_letter_topic` of its own", text.Duration(configured.DeadLetterRetention), name)
			}
		}
	}
	return conflicts
}

package catalog

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/config"
	"contractgateway/internal/gate"
)

// routeDeadLetters records the dead-letter topics of the topics with a contract. A shared dead-letter topic
// gets the longest retention that any of its source topics sets. An invalid setting that an earlier release
// may have stored does not fail the whole rule set: only the dead letters under that setting are refused.
func (s *ruleSet) routeDeadLetters() error {
	s.deadLetterTopics, s.deadLetterTemplates = map[string]time.Duration{}, s.policy.DeadLetterTemplates()
	for _, c := range s.source.Contracts {
		template := c.Policy.DeadLetterTopic
		if c.IsFamily() && strings.Contains(template, placeholder) && !slices.Contains(s.deadLetterTemplates, template) {
			s.deadLetterTemplates = append(s.deadLetterTemplates, template)
		}
	}
	for _, rules := range s.compiled {
		for _, policy := range rules.Policies() {
			name := policy.DeadLetterTopic
			if policy != &rules.Policy && rules.Family == "" && s.withContract[name] != nil && name != rules.Policy.DeadLetterTopic {
				policy.DeadLetterRefusal = "`dead_letter_topic` is " + name + ", which has a contract of its own"
				continue
			}
			refuseSwitch(policy)
			s.deadLetterTopics[name] = max(s.deadLetterTopics[name], policy.DeadLetterRetention)
		}
	}
	for _, rules := range s.compiled {
		if s.holdsDeadLetters(rules.Topic) {
			return fmt.Errorf("topic %s has a contract but also takes dead letters, so no client could write to it; change dead_letter_topic", rules.Topic)
		}
	}
	for name, longest := range s.deadLetterTopics {
		s.deadLetterTopics[name] = max(longest, s.retentionOfUnnamed(name))
	}
	for _, rules := range s.compiled {
		for _, policy := range rules.Policies() {
			policy.DeadLetterRetention = max(policy.DeadLetterRetention, s.deadLetterTopics[policy.DeadLetterTopic])
		}
	}
	return nil
}

// routeMember does for one member of a family what routeDeadLetters does for the topics that contracts name.
func (s *ruleSet) routeMember(rules *gate.Rules) {
	for _, policy := range rules.Policies() {
		refuseSwitch(policy)
		name := policy.DeadLetterTopic
		policy.DeadLetterRetention = max(policy.DeadLetterRetention, s.deadLetterTopics[name], s.retentionOfUnnamed(name))
	}
}

func refuseSwitch(policy *config.Effective) {
	if policyfile.MeansSwitch(policy.DeadLetterTopic) {
		policy.DeadLetterRefusal = policyfile.SwitchCause + ", as `" + policy.DeadLetterTopic + "` seems meant to"
	}
}

// retentionOfUnnamed returns the longest retention of the dead letters that reach the dead-letter topic name from
// topics that no contract names: members of families, and topics without a contract. It is zero if there are none.
func (s *ruleSet) retentionOfUnnamed(name string) (longest time.Duration) {
	for _, use := range s.policy.SharedDeadLetterTopics() {
		if use.Topic == name && s.withContract[use.Match] == nil && s.families[use.Match] == nil {
			longest = max(longest, use.Retention)
		}
	}
	for _, template := range s.deadLetterTemplates {
		source, matches := sourceOf(name, template)
		if !matches || !policyfile.IsTopic(source) || s.withContract[source] != nil {
			continue
		}
		rules := s.asSource(source)
		for _, policy := range rules.Policies() {
			if (rules.Enforced() || rules.Family != "") && policy.DeadLetterTopic == name {
				longest = max(longest, policy.DeadLetterRetention)
			}
		}
	}
	return longest
}

// holdsDeadLetters reports whether some topic, existing or not, sends its dead letters to name.
func (s *ruleSet) holdsDeadLetters(name string) bool {
	_, named := s.deadLetterTopics[name]
	return named || slices.ContainsFunc(s.deadLetterTemplates, func(template string) bool {
		source, matches := sourceOf(name, template)
		return matches && (source == "" || template == config.DefaultDeadLetterTopic ||
			slices.ContainsFunc(s.asSource(source).Policies(), func(p *config.Effective) bool { return p.DeadLetterTopic == name && p.DeadLetterRefusal == "" }))
	})
}

// asSource returns rules that say where a topic sends its dead letters. Unlike topic, it does not ask
// whether the topic holds dead letters itself, so a name cannot lead to a chain of further lookups.
func (s *ruleSet) asSource(name string) *gate.Rules {
	glob := s.familyByName(name)
	switch {
	case s.withContract[name] != nil:
		return s.withContract[name]
	case s.families[glob] != nil:
		return s.deriveMember(name, glob)
	}
	return s.withoutVersions(name, glob)
}

const placeholder = "{topic}"

// sourceOf finds the source topic for which a dead_letter_topic template expands to name.
// The source is empty if the template has no {topic} and equals name.
func sourceOf(name, template string) (source string, matches bool) {
	placeholders := strings.Count(template, placeholder)
	if placeholders == 0 {
		return "", name == template
	}
	size := (len(name)-len(template))/placeholders + len(placeholder)
	start := strings.Index(template, placeholder)
	if size > 0 && start+size <= len(name) {
		source = name[start : start+size]
	}
	return source, source != "" && strings.ReplaceAll(template, placeholder, source) == name
}

package catalog

import (
	"fmt"
	"strings"
	"time"

	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/config"
)

// routeDeadLetters notes the governed topics' dead-letter topics, and gives each the
// longest retention that any of its users asks for. A setting that the registry may
// hold from an earlier release does not fail the rules: only its own letters are refused.
func (s *ruleSet) routeDeadLetters() error {
	s.deadLetterTopics = map[string]bool{}
	for _, rules := range s.governed {
		for _, policy := range rules.Policies() {
			name := policy.DeadLetterTopic
			if policy != &rules.Policy && s.governed[name] != nil && name != rules.Policy.DeadLetterTopic {
				policy.DeadLetterRefusal = "`dead_letter_topic` is " + name + ", which has a contract of its own"
				continue
			}
			if policyfile.MeansSwitch(name) {
				policy.DeadLetterRefusal = policyfile.SwitchCause + ", as `" + name + "` seems meant to"
			}
			s.deadLetterTopics[name] = true
		}
	}
	for topic := range s.governed {
		if s.holdsDeadLetters(topic) {
			return fmt.Errorf("topic %s has a contract but also takes dead letters, so no client could write to it; change dead_letter_topic", topic)
		}
	}
	longest := s.longestRetentions()
	for _, rules := range s.governed {
		for _, policy := range rules.Policies() {
			policy.DeadLetterRetention = longest[policy.DeadLetterTopic]
		}
	}
	return nil
}

// longestRetentions has an entry for each governed topic's dead-letter topics.
func (s *ruleSet) longestRetentions() map[string]time.Duration {
	longest := map[string]time.Duration{}
	for _, rules := range s.governed {
		for _, policy := range rules.Policies() {
			longest[policy.DeadLetterTopic] = max(longest[policy.DeadLetterTopic], policy.DeadLetterRetention)
		}
	}
	for name := range longest {
		longest[name] = max(longest[name], s.ungovernedRetention(name))
	}
	return longest
}

// ungovernedRetention is the longest that gateway.yaml has a dead-letter topic keep
// the letters of topics without a contract, or zero if it sends none there.
func (s *ruleSet) ungovernedRetention(name string) (longest time.Duration) {
	for _, use := range s.policy.SharedDeadLetterTopics() {
		if use.Topic == name && s.governed[use.Match] == nil {
			longest = max(longest, use.Retention)
		}
	}
	for _, template := range s.policy.DeadLetterTemplates() {
		source, _ := sourceOf(name, template)
		if source == "" || s.governed[source] != nil {
			continue
		}
		if rules := s.topic(source); rules.Enforced() && rules.Policy.DeadLetterTopic == name {
			longest = max(longest, rules.Policy.DeadLetterRetention)
		}
	}
	return longest
}

// holdsDeadLetters reports whether some topic, existing or not, sends its dead letters to name.
func (s *ruleSet) holdsDeadLetters(name string) bool {
	if s.deadLetterTopics[name] {
		return true
	}
	for _, template := range s.policy.DeadLetterTemplates() {
		source, fits := sourceOf(name, template)
		if fits && (source == "" || template == config.DefaultDeadLetterTopic || s.topic(source).Policy.DeadLetterTopic == name) {
			return true
		}
	}
	return false
}

// sourceOf finds the topic for which template gives name. It is empty if the
// template gives that name for every topic.
func sourceOf(name, template string) (source string, fits bool) {
	const blank = "{topic}"
	blanks := strings.Count(template, blank)
	if blanks == 0 {
		return "", name == template
	}
	size := (len(name)-len(template))/blanks + len(blank)
	if start := strings.Index(template, blank); size > 0 && start+size <= len(name) {
		source = name[start : start+size]
	}
	return source, source != "" && strings.ReplaceAll(template, blank, source) == name
}

package catalog

import (
	"fmt"
	"strings"
	"time"

	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/config"
)

// routeDeadLetters records the dead-letter topics of the topics with a contract. A shared dead-letter topic
// gets the longest retention that any of its source topics sets. An invalid setting that an earlier release
// may have stored does not fail the whole rule set: only the dead letters under that setting are refused.
func (s *ruleSet) routeDeadLetters() error {
	s.deadLetterTopics = map[string]bool{}
	longest := map[string]time.Duration{}
	for _, rules := range s.withContract {
		for _, policy := range rules.Policies() {
			name := policy.DeadLetterTopic
			longest[name] = max(longest[name], policy.DeadLetterRetention)
			if policy != &rules.Policy && s.withContract[name] != nil && name != rules.Policy.DeadLetterTopic {
				policy.DeadLetterRefusal = "`dead_letter_topic` is " + name + ", which has a contract of its own"
				continue
			}
			if policyfile.MeansSwitch(name) {
				policy.DeadLetterRefusal = policyfile.SwitchCause + ", as `" + name + "` seems meant to"
			}
			s.deadLetterTopics[name] = true
		}
	}
	for topic := range s.withContract {
		if s.holdsDeadLetters(topic) {
			return fmt.Errorf("topic %s has a contract but also takes dead letters, so no client could write to it; change dead_letter_topic", topic)
		}
	}
	for name := range longest {
		longest[name] = max(longest[name], s.retentionWithoutContract(name))
	}
	for _, rules := range s.withContract {
		for _, policy := range rules.Policies() {
			policy.DeadLetterRetention = longest[policy.DeadLetterTopic]
		}
	}
	return nil
}

// retentionWithoutContract returns the longest retention that gateway.yaml sets for the dead letters that
// topics without a contract send to the dead-letter topic name. It is zero if no such topic uses name.
func (s *ruleSet) retentionWithoutContract(name string) (longest time.Duration) {
	for _, use := range s.policy.SharedDeadLetterTopics() {
		if use.Topic == name && s.withContract[use.Match] == nil {
			longest = max(longest, use.Retention)
		}
	}
	for _, template := range s.policy.DeadLetterTemplates() {
		source, _ := sourceOf(name, template)
		if source == "" || s.withContract[source] != nil {
			continue
		}
		rules := s.topic(source)
		if rules.Enforced() && rules.Policy.DeadLetterTopic == name {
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
		source, matches := sourceOf(name, template)
		if matches && (source == "" || template == config.DefaultDeadLetterTopic || s.topic(source).Policy.DeadLetterTopic == name) {
			return true
		}
	}
	return false
}

// sourceOf finds the source topic for which a dead_letter_topic template expands to name.
// The source is empty if the template has no {topic} and equals name.
func sourceOf(name, template string) (source string, matches bool) {
	const placeholder = "{topic}"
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

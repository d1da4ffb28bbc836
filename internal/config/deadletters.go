package config

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/base/yamlfile/policyfile"
)

// SharedDeadLetterTopic is one rule's use of a dead_letter_topic without {topic}.
type SharedDeadLetterTopic struct {
	// Match is the rule's glob, and empty for the defaults.
	Match     string
	Topic     string
	Retention time.Duration
}

// SharedDeadLetterTopics lists the uses by the defaults and by each rule under topics.
func (r Rules) SharedDeadLetterTopics() []SharedDeadLetterTopic {
	var uses []SharedDeadLetterTopic
	for _, rule := range append([]TopicRule{{}}, r.Topics...) {
		if use, shared := r.sharedDeadLetterTopic(rule); shared {
			uses = append(uses, use)
		}
	}
	return uses
}

func (r Rules) sharedDeadLetterTopic(rule TopicRule) (use SharedDeadLetterTopic, shared bool) {
	use = SharedDeadLetterTopic{
		Match:     rule.Match,
		Topic:     cmp.Or(rule.Policy.DeadLetterTopic, r.Defaults.DeadLetterTopic, builtInPolicy.DeadLetterTopic),
		Retention: cmp.Or(rule.Policy.DeadLetterRetention, r.Defaults.DeadLetterRetention, builtInPolicy.DeadLetterRetention),
	}
	return use, !strings.Contains(use.Topic, "{topic}")
}

// checkDeadLetters refuses a dead_letter_topic such as `none`, and a
// dead_letter_retention that would cut short the letters of another rule's topics.
func (r Rules) checkDeadLetters(root *yamlfile.Node) {
	uses := r.SharedDeadLetterTopics()
	check := func(n *yamlfile.Node, rule TopicRule, policy contract.Policy) {
		policyfile.RefuseSwitch(n.Get("dead_letter_topic"), policy.DeadLetterTopic, false)
		own, shared := r.sharedDeadLetterTopic(rule)
		if !shared || policy.DeadLetterRetention == 0 {
			return
		}
		for _, other := range uses {
			if other.Topic == own.Topic && other.Retention > own.Retention {
				n.Get("dead_letter_retention").Fail(
					fmt.Sprintf("topic %s also takes letters that must be kept for %s, and a topic has only one retention", own.Topic, text.Duration(other.Retention)),
					"use one `dead_letter_retention` for all that share it, or give these topics a `dead_letter_topic` of their own")
				return
			}
		}
	}
	check(root.Get("defaults"), TopicRule{}, r.Defaults)
	for i, entry := range root.Get("topics").List() {
		check(entry, r.Topics[i], r.Topics[i].Policy)
	}
}

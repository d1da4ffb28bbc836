package config

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/base/yamlfile/policyfile"
)

// SharedDeadLetterTopic describes a rule whose dead_letter_topic has no {topic}, so that several topics may send their
// dead letters to it.
type SharedDeadLetterTopic struct {
	// Match is the rule's glob, and empty for the defaults.
	Match     string
	Topic     string
	Retention time.Duration
}

// SharedDeadLetterTopics lists the shared dead-letter topics of `defaults` and of each rule under `topics`.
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

// checkDeadLetters rejects a dead_letter_topic such as `none`. It also rejects a dead_letter_retention that is shorter
// than another rule needs for the same dead-letter topic.
func (r Rules) checkDeadLetters(root *yamlfile.Node) {
	uses := r.SharedDeadLetterTopics()
	check := func(n *yamlfile.Node, rule TopicRule) {
		policyfile.RefuseSwitch(n.Get("dead_letter_topic"), rule.Policy.DeadLetterTopic, false)
		own, shared := r.sharedDeadLetterTopic(rule)
		if !shared || rule.Policy.DeadLetterRetention == 0 {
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
	check(root.Get("defaults"), TopicRule{Policy: r.Defaults})
	for i, entry := range root.Get("topics").List() {
		check(entry, r.Topics[i])
	}
}

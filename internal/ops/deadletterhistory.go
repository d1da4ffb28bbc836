package ops

import (
	"context"
	"fmt"
	"path"
	"slices"

	"go.yaml.in/yaml/v3"

	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/config"
	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/state/store"
)

// FileDeadLetterSettings lists each dead_letter_topic that gateway.yaml sets.
func FileDeadLetterSettings(rules config.Rules) (settings []store.DeadLetterSetting) {
	for _, rule := range append(slices.Clip(rules.Topics), config.TopicRule{Match: "*", Policy: rules.Defaults}) {
		if rule.Policy.DeadLetterTopic != "" {
			settings = append(settings, store.DeadLetterSetting{Topics: rule.Match, Template: rule.Policy.DeadLetterTopic})
		}
	}
	return settings
}

// topicHistory lists every dead_letter_topic that gateway.yaml or a contract has ever set, for one topic or, if topic
// is empty, for all. If the registry fails, it returns the error together with the settings that it has found so far.
func (s DeadLetterService) topicHistory(ctx context.Context, topic string) ([]store.DeadLetterSetting, error) {
	history := append(FileDeadLetterSettings(s.Catalog.Source().Rules), store.DeadLetterSetting{Topics: "*", Template: config.DefaultDeadLetterTopic})
	ctx, cancel := context.WithTimeout(ctx, outageTimeout)
	defer cancel()
	stored, err := s.Store.DeadLetterSettings(ctx)
	if err != nil {
		return history, err
	}
	history = append(history, stored...)
	revisions, err := s.Store.RevisionsWithDeadLetterTopic(ctx, topic)
	for _, revision := range revisions {
		// Only this key is read, because contract.Parse may refuse a revision that an older release stored.
		var c struct {
			Policy struct {
				Template string `yaml:"dead_letter_topic"`
			} `yaml:"policy"`
		}
		if err := yaml.Unmarshal([]byte(revision.Source), &c); err != nil {
			return history, fmt.Errorf("read revision %d of %s version %s: %w", revision.Number, revision.Topic, revision.Version, err)
		}
		if c.Policy.Template != "" {
			history = append(history, store.DeadLetterSetting{Topics: revision.Topic, Template: c.Policy.Template})
		}
	}
	return history, err
}

// allLetters selects all of a topic's dead letters, in its current dead-letter topic and in every earlier one.
func allLetters(rules *gate.Rules, history []store.DeadLetterSetting) dlq.Selection {
	s := dlq.Selection{From: rules.Policy.DeadLetterTopic, Filter: dlq.Filter{Topic: rules.Topic}}
	for _, policy := range rules.Policies() {
		s.Others = append(s.Others, policy.DeadLetterTopic)
	}
	for _, setting := range history {
		applies, _ := path.Match(setting.Topics, rules.Topic)
		if applies {
			s.Others = append(s.Others, policyfile.DeadLetterTopic(setting.Template, rules.Topic))
		}
	}
	slices.Sort(s.Others)
	s.Others = slices.DeleteFunc(slices.Compact(s.Others), func(name string) bool { return name == s.From || name == rules.Topic })
	return s
}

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

// deadLetterHistory lists each dead_letter_topic that gateway.yaml or a contract
// has ever set: for one topic, or all if topic is empty. If the registry fails,
// the error comes with those that this replica knows by itself.
func (o DeadLetterService) deadLetterHistory(ctx context.Context, topic string) ([]store.DeadLetterSetting, error) {
	history := append(FileDeadLetterSettings(o.Catalog.Source().Rules), store.DeadLetterSetting{Topics: "*", Template: config.DefaultDeadLetterTopic})
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	stored, err := o.Store.DeadLetterSettings(ctx)
	if err != nil {
		return history, err
	}
	history = append(history, stored...)
	revisions, err := o.Store.RevisionsWithDeadLetterTopic(ctx, topic)
	for _, revision := range revisions {
		// Only this key is read, because an old revision may hold what contract.Parse now refuses.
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

// allLetters selects a topic's letters wherever they may lie.
func allLetters(rules *gate.Rules, history []store.DeadLetterSetting) dlq.Selection {
	s := dlq.Selection{From: rules.Policy.DeadLetterTopic, Filter: dlq.Filter{Topic: rules.Topic}}
	for _, policy := range rules.Policies() {
		s.Others = append(s.Others, policy.DeadLetterTopic)
	}
	for _, setting := range history {
		if applies, _ := path.Match(setting.Topics, rules.Topic); applies {
			s.Others = append(s.Others, policyfile.DeadLetterTopic(setting.Template, rules.Topic))
		}
	}
	slices.Sort(s.Others)
	s.Others = slices.DeleteFunc(slices.Compact(s.Others), func(name string) bool { return name == s.From || name == rules.Topic })
	return s
}

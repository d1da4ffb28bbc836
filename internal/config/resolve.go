package config

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/yamlfile/policyfile"
)

// DefaultDeadLetterTopic is the built-in dead_letter_topic.
const DefaultDeadLetterTopic = policyfile.DefaultDeadLetterTopic

// Resolve returns a topic's effective policy. The argument highest is the topic's contract with the highest version, or
// nil if the topic has no contract. For a glob, Resolve applies only the settings that cover all of its topics.
func (r Rules) Resolve(topic string, highest *contract.Contract, now time.Time) Effective {
	builtIn, defaults := builtInPolicy, r.Defaults
	internal := internalTopic.MatchString(topic)
	switch {
	case highest != nil:
		builtIn.Mode = contract.ModeEnforce
	case internal:
		// A default mode is meant for application topics, and must not apply to internal topics.
		builtIn.Mode, defaults.Mode = contract.ModeOff, ""
	}
	// For these topics, diverting could drop every record or corrupt a job's state while the producer sees only
	// success. In change capture, it would let a row's later changes overtake the diverted one.
	keepsState := internal || highest != nil && highest.Envelope == contract.EnvelopeDebezium
	if highest == nil || keepsState {
		builtIn.OnViolation = contract.OnViolationReject
	}
	if keepsState && defaults.OnViolation == contract.OnViolationDeadLetter {
		defaults.OnViolation = ""
	}
	var e Effective
	e.apply(LevelBuiltIn, "unowned", builtIn)
	e.apply(LevelRollout, "", r.Rollout.policy(topic))
	e.apply(LevelDefaults, r.DefaultOwner, defaults)
	rule := r.topicRule(topic)
	e.apply(LevelTopics, rule.Owner, rule.Policy)
	if highest != nil {
		e.apply(LevelContract, highest.Owner, highest.Policy)
		if highest.IsFamily() {
			e.member = topic
		}
	}
	e.applyDate(r.Rollout, now)
	e.applyOverrides(r.Overrides, topic, highest != nil, now)
	e.nameDeadLetterTopic(e.DeadLetterTopic, topic)
	return e
}

func (e *Effective) nameDeadLetterTopic(template, topic string) {
	e.DeadLetterTopic, e.DeadLetterPerTopic = policyfile.DeadLetterTopic(template, topic), strings.Contains(template, "{topic}")
}

// applyOverrides lets the first override that matches set the mode.
func (e *Effective) applyOverrides(overrides []Override, topic string, hasContract bool, now time.Time) {
	off, enforced := e.Mode == contract.ModeOff, e.Rewrites()
	// Overrides are applied last to first, so that Suspended also reflects an override to enforce that a higher one
	// replaces.
	for _, override := range slices.Backward(overrides) {
		if override.SkipsOffTopics && off || override.NeedsContract && !hasContract || override.Ended(now) || !policyfile.Covers(override.Match, topic) {
			continue
		}
		enforced = enforced || override.Mode == contract.ModeEnforce
		e.Suspended = enforced && override.Mode == contract.ModeObserve
		e.Mode, e.From.Mode, e.Override = override.Mode, LevelOverride, override
	}
}

// OfVersion returns the policy for records of one contract version. It is the topic's policy, except for the four keys
// that each version may set for itself.
func (e Effective) OfVersion(c *contract.Contract) Effective {
	e.apply(LevelContract, "", contract.Policy{
		UnknownFields:       c.Policy.UnknownFields,
		OnViolation:         c.Policy.OnViolation,
		DeadLetterTopic:     c.Policy.DeadLetterTopic,
		DeadLetterRetention: c.Policy.DeadLetterRetention,
	})
	if c.Policy.DeadLetterTopic != "" {
		e.nameDeadLetterTopic(c.Policy.DeadLetterTopic, cmp.Or(e.member, c.Topic))
	}
	return e
}

// Ended reports whether the override has expired.
func (o Override) Ended(now time.Time) bool { return !o.Until.IsZero() && !now.Before(o.Until) }

// DeadLetterTemplates lists the built-in dead_letter_topic and every other value that the rules set, without
// duplicates. It does not include the values that contracts set.
func (r Rules) DeadLetterTemplates() []string {
	templates := []string{DefaultDeadLetterTopic}
	for _, rule := range append([]TopicRule{{Policy: r.Defaults}}, r.Topics...) {
		template := rule.Policy.DeadLetterTopic
		if template != "" && !slices.Contains(templates, template) {
			templates = append(templates, template)
		}
	}
	return templates
}

// topicRule returns the first rule that matches the topic, or an empty rule.
func (r Rules) topicRule(topic string) TopicRule {
	for _, rule := range r.Topics {
		if policyfile.Covers(rule.Match, topic) {
			return rule
		}
	}
	return TopicRule{}
}

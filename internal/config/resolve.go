package config

import (
	"slices"
	"strings"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/yamlfile/policyfile"
)

// DefaultDeadLetterTopic is the built-in dead_letter_topic.
const DefaultDeadLetterTopic = policyfile.DefaultDeadLetterTopic

// Level is the place in the cascade that a value came from.
type Level string

// The levels, weakest first.
const (
	LevelBuiltIn  Level = "built-in"
	LevelRollout  Level = "rollout"
	LevelDefaults Level = "defaults"
	LevelTopics   Level = "topics"
	LevelContract Level = "contract"
	LevelOverride Level = "override"
)

// Effective is a topic's policy with every choice made.
type Effective struct {
	Owner string
	Mode  contract.Mode
	// EnforceFrom is zero without a date. Mode takes it into account.
	EnforceFrom time.Time
	// Pending says that, overrides aside, the topic is observed until EnforceFrom and then enforced.
	Pending bool
	// Suspended says that an enforced topic is switched back to observe for a
	// time. Its records are still stripped and renamed.
	Suspended   bool
	OnViolation contract.OnViolation
	// DefaultVersion is nil when a record must name its version.
	DefaultVersion *contract.Version
	UnknownFields  contract.UnknownFields
	Tombstones     contract.Tombstones
	NullWindow     time.Duration
	NullMinRecords int
	OnNullBreach   contract.Reaction
	OnStale        contract.Reaction
	// DeadLetterTopic has {topic} filled in.
	DeadLetterTopic string
	// DeadLetterPerTopic says that the setting had {topic}, and so names no other topic's dead-letter topic.
	DeadLetterPerTopic bool
	// DeadLetterRefusal says why DeadLetterTopic may not be written to, if the catalog found that.
	DeadLetterRefusal   string
	DeadLetterRetention time.Duration
	// OnOvertaken is empty unless it is set, because its default depends on the kind of topic.
	OnOvertaken   contract.OnOvertaken
	LogEveryBatch bool
	DriftRules    []contract.DriftRule

	From Sources
	// Override is the one that set Mode, or else zero.
	Override Override
}

// Sources holds the level of each value in an Effective.
type Sources struct {
	Owner, Mode, EnforceFrom, OnViolation, DefaultVersion, UnknownFields, Tombstones Level
	NullWindow, NullMinRecords, OnNullBreach, OnStale                                Level
	DeadLetterTopic, DeadLetterRetention, OnOvertaken, LogEveryBatch, DriftRules     Level
}

// Resolve runs the cascade for a topic. Highest is the topic's contract with
// the highest version, or nil without one.
func (r Rules) Resolve(topic string, highest *contract.Contract, now time.Time) Effective {
	builtIn, defaults := builtInPolicy(), r.Defaults
	internal := internalTopic.MatchString(topic)
	switch {
	case highest != nil:
		builtIn.Mode = contract.ModeEnforce
	case internal:
		// A mode meant for everybody's topics must not reach these.
		builtIn.Mode, defaults.Mode = contract.ModeOff, ""
	}
	// Diverting would lose a whole topic, or a job's state, with its producer none the wiser.
	if highest == nil || internal {
		builtIn.OnViolation = contract.OnViolationReject
	}
	if internal && defaults.OnViolation == contract.OnViolationDeadLetter {
		defaults.OnViolation = ""
	}
	var e Effective
	e.From.EnforceFrom, e.From.DefaultVersion, e.From.OnOvertaken = LevelBuiltIn, LevelBuiltIn, LevelBuiltIn
	e.apply(LevelBuiltIn, "unowned", builtIn)
	e.apply(LevelRollout, "", r.Rollout.policy(topic))
	e.apply(LevelDefaults, r.DefaultOwner, defaults)
	rule := r.topicRule(topic)
	e.apply(LevelTopics, rule.Owner, rule.Policy)
	if highest != nil {
		e.apply(LevelContract, highest.Owner, highest.Policy)
	}
	e.applyDate(r.Rollout, now)
	e.applyOverrides(r.Overrides, topic, now)
	e.nameDeadLetterTopic(e.DeadLetterTopic, topic)
	return e
}

func (e *Effective) nameDeadLetterTopic(template, topic string) {
	e.DeadLetterTopic, e.DeadLetterPerTopic = policyfile.DeadLetterTopic(template, topic), strings.Contains(template, "{topic}")
}

// applyOverrides lets the first override that matches set the mode.
func (e *Effective) applyOverrides(overrides []Override, topic string, now time.Time) {
	off, enforced := e.Mode == contract.ModeOff, e.Mode == contract.ModeEnforce || e.Suspended
	// The weakest comes first, so that each one sees what it replaces.
	for _, override := range slices.Backward(overrides) {
		if override.SparesOff && off || override.Ended(now) || !matches(override.Match, topic) {
			continue
		}
		enforced = enforced || override.Mode == contract.ModeEnforce
		e.Suspended = enforced && override.Mode == contract.ModeObserve
		e.Mode, e.From.Mode, e.Override = override.Mode, LevelOverride, override
	}
}

// OfVersion returns the policy for the records of one of the topic's contracts:
// the topic's own, except for the keys that each version decides for itself.
func (e Effective) OfVersion(c *contract.Contract) Effective {
	e.apply(LevelContract, "", contract.Policy{
		UnknownFields:       c.Policy.UnknownFields,
		OnViolation:         c.Policy.OnViolation,
		DeadLetterTopic:     c.Policy.DeadLetterTopic,
		DeadLetterRetention: c.Policy.DeadLetterRetention,
	})
	if c.Policy.DeadLetterTopic != "" {
		e.nameDeadLetterTopic(c.Policy.DeadLetterTopic, c.Topic)
	}
	return e
}

// Ended reports whether the override's time is up.
func (o Override) Ended(now time.Time) bool { return !o.Until.IsZero() && !now.Before(o.Until) }

// DeadLetterTemplates lists the default dead_letter_topic and each other one
// that the rules set, once. A contract may set its own besides.
func (r Rules) DeadLetterTemplates() []string {
	templates := []string{DefaultDeadLetterTopic}
	add := func(template string) {
		if template != "" && !slices.Contains(templates, template) {
			templates = append(templates, template)
		}
	}
	add(r.Defaults.DeadLetterTopic)
	for _, rule := range r.Topics {
		add(rule.Policy.DeadLetterTopic)
	}
	return templates
}

// topicRule is the first rule that matches, or else one that sets nothing.
func (r Rules) topicRule(topic string) TopicRule {
	for _, rule := range r.Topics {
		if matches(rule.Match, topic) {
			return rule
		}
	}
	return TopicRule{}
}

func builtInPolicy() contract.Policy {
	return contract.Policy{
		Mode:                contract.ModeObserve,
		OnViolation:         contract.OnViolationDeadLetter,
		UnknownFields:       contract.UnknownAllow,
		Tombstones:          contract.TombstonesAllow,
		NullWindow:          10 * time.Minute,
		NullMinRecords:      100,
		OnNullBreach:        contract.ReactionPage,
		OnStale:             contract.ReactionPage,
		DeadLetterTopic:     DefaultDeadLetterTopic,
		DeadLetterRetention: 30 * 24 * time.Hour,
		LogEveryBatch:       new(false),
		DriftRules:          []contract.DriftRule{},
	}
}

// apply lays one level over those before it.
func (e *Effective) apply(level Level, owner string, p contract.Policy) {
	from := &e.From
	set(&e.Owner, &from.Owner, owner, level)
	set(&e.Mode, &from.Mode, p.Mode, level)
	set(&e.EnforceFrom, &from.EnforceFrom, p.EnforceFrom, level)
	set(&e.OnViolation, &from.OnViolation, p.OnViolation, level)
	set(&e.DefaultVersion, &from.DefaultVersion, p.DefaultVersion, level)
	set(&e.UnknownFields, &from.UnknownFields, p.UnknownFields, level)
	set(&e.Tombstones, &from.Tombstones, p.Tombstones, level)
	set(&e.NullWindow, &from.NullWindow, p.NullWindow, level)
	set(&e.NullMinRecords, &from.NullMinRecords, p.NullMinRecords, level)
	set(&e.OnNullBreach, &from.OnNullBreach, p.OnNullBreach, level)
	set(&e.OnStale, &from.OnStale, p.OnStale, level)
	set(&e.DeadLetterTopic, &from.DeadLetterTopic, p.DeadLetterTopic, level)
	set(&e.DeadLetterRetention, &from.DeadLetterRetention, p.DeadLetterRetention, level)
	set(&e.OnOvertaken, &from.OnOvertaken, p.OnOvertaken, level)
	if p.LogEveryBatch != nil {
		e.LogEveryBatch, from.LogEveryBatch = *p.LogEveryBatch, level
	}
	if p.DriftRules != nil {
		e.DriftRules, from.DriftRules = p.DriftRules, level
	}
}

func set[T comparable](target *T, source *Level, value T, level Level) {
	var unset T
	if value != unset {
		*target, *source = value, level
	}
}

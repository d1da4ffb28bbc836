package config

import (
	"fmt"
	"reflect"
	"time"

	"contractgateway/contract"
)

// Level is a level of the policy cascade.
type Level string

// The levels, from the lowest precedence to the highest.
const (
	LevelBuiltIn  Level = "built-in"
	LevelRollout  Level = "rollout"
	LevelDefaults Level = "defaults"
	LevelTopics   Level = "topics"
	LevelContract Level = "contract"
	LevelOverride Level = "override"
)

// Effective is a topic's policy after the cascade has been resolved. For each
// field of contract.Policy, Effective and Sources have a field of the same name.
type Effective struct {
	Owner string
	Mode  contract.Mode
	// EnforceFrom is zero if no level sets a date. Mode already reflects the date.
	EnforceFrom time.Time
	// Pending means that the topic is observed until EnforceFrom and enforced afterwards. It ignores overrides.
	Pending bool
	// Suspended means that an enforced topic has been switched back to observe for a time.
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
	// DeadLetterPerTopic means that dead_letter_topic contained {topic}, so other topics do not share DeadLetterTopic.
	DeadLetterPerTopic bool
	// DeadLetterRefusal is set by package catalog when DeadLetterTopic must not be written to, and gives the reason.
	DeadLetterRefusal   string
	DeadLetterRetention time.Duration
	// OnOvertaken is empty if no level sets it, because its default depends on the kind of topic.
	OnOvertaken   contract.OnOvertaken
	LogEveryBatch bool
	DriftRules    []contract.DriftRule

	From Sources
	// Override is the override that set Mode. It is zero if no override did.
	Override Override
}

// Sources holds the level that each value of an Effective came from.
type Sources struct {
	Owner, Mode, EnforceFrom, OnViolation, DefaultVersion, UnknownFields, Tombstones Level
	NullWindow, NullMinRecords, OnNullBreach, OnStale                                Level
	DeadLetterTopic, DeadLetterRetention, OnOvertaken, LogEveryBatch, DriftRules     Level
}

var builtInPolicy = contract.Policy{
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
	DriftRules:          []contract.DriftRule{},
}

// Rewrites reports whether fields are stripped and renamed in the topic's records.
// Rewriting continues while enforcement is suspended, because consumers depend on it.
func (e Effective) Rewrites() bool { return e.Mode == contract.ModeEnforce || e.Suspended }

// policyField locates one field of contract.Policy in Effective and in Sources.
type policyField struct {
	value, source int
	// dereferenced is set when Policy has a pointer, to tell "not set" from zero, and Effective has the plain value.
	dereferenced bool
}

// policyFields has an entry for each field of contract.Policy, in the same order.
var policyFields = func() (fields []policyField) {
	for field := range reflect.TypeFor[contract.Policy]().Fields() {
		value, inEffective := reflect.TypeFor[Effective]().FieldByName(field.Name)
		source, inSources := reflect.TypeFor[Sources]().FieldByName(field.Name)
		if !inEffective || !inSources {
			panic("config.Effective and config.Sources must both have the field " + field.Name)
		}
		fields = append(fields, policyField{value.Index[0], source.Index[0], value.Type != field.Type})
	}
	return fields
}()

// apply overwrites e with the values that one level of the cascade sets.
func (e *Effective) apply(level Level, owner string, p contract.Policy) {
	if owner != "" {
		e.Owner, e.From.Owner = owner, level
	}
	policy, values, sources := reflect.ValueOf(&p).Elem(), reflect.ValueOf(e).Elem(), reflect.ValueOf(&e.From).Elem()
	for i, field := range policyFields {
		value := policy.Field(i)
		isSet := !value.IsZero()
		if isSet || level == LevelBuiltIn {
			sources.Field(field.source).SetString(string(level))
		}
		if isSet && field.dereferenced {
			value = value.Elem()
		}
		if isSet {
			values.Field(field.value).Set(value)
		}
	}
}

// asPolicy returns e's values as a policy that sets them all.
func (e Effective) asPolicy() (p contract.Policy) {
	for i, field := range policyFields {
		value := reflect.ValueOf(&e).Elem().Field(field.value)
		if field.dereferenced {
			value = value.Addr()
		}
		reflect.ValueOf(&p).Elem().Field(i).Set(value)
	}
	return p
}

// Setting is one key of an Effective, for display. Value is empty if the key has no value.
type Setting struct {
	Key, Value string
	From       Level
}

// Settings lists the owner and then every policy key.
func (e Effective) Settings() []Setting {
	settings := []Setting{{"owner", e.Owner, e.From.Owner}}
	policy := e.asPolicy()
	for i, key := range policy.Keys() {
		setting := Setting{Key: key.Name, From: Level(reflect.ValueOf(e.From).Field(policyFields[i].source).String())}
		written := key.Write()
		switch {
		case written == nil:
		case key.Name == "enforce_from":
			setting.Value = e.EnforceFrom.UTC().Format(time.RFC3339)
		case len(written.Content) > 0:
			setting.Value = fmt.Sprint("a list of ", len(written.Content))
		default:
			setting.Value = written.Value
		}
		settings = append(settings, setting)
	}
	return settings
}

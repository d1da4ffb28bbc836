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

// Effective is a topic's policy after the cascade has been resolved.
type Effective struct {
	Owner string
	// Policy has the value of each key. Its Mode already reflects EnforceFrom, and its DeadLetterTopic has {topic}
	// filled in. Three keys stay zero if no level sets them: EnforceFrom, DefaultVersion (a record must then name its
	// version) and OnOvertaken (whose default depends on the kind of topic).
	contract.Policy
	// Pending means that the topic is observed until EnforceFrom and enforced afterwards. It ignores overrides.
	Pending bool
	// Suspended means that an enforced topic has been switched back to observe for a time.
	Suspended bool
	// DeadLetterPerTopic means that dead_letter_topic contained {topic}, so other topics do not share DeadLetterTopic.
	DeadLetterPerTopic bool
	// DeadLetterRefusal is set by package catalog when DeadLetterTopic must not be written to, and gives the reason.
	DeadLetterRefusal string

	From Sources
	// Override is the override that set Mode. It is zero if no override did.
	Override Override

	// member is the topic's name if its contracts are a family's, which do not name it.
	member string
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
	LogEveryBatch:       new(false),
	DriftRules:          []contract.DriftRule{},
}

// Rewrites reports whether fields are stripped and renamed in the topic's records.
// Rewriting continues while enforcement is suspended, because consumers depend on it.
func (e Effective) Rewrites() bool { return e.Mode == contract.ModeEnforce || e.Suspended }

// sourceIndexes gives, for each field of contract.Policy in order, the index of the field of the same name in Sources.
var sourceIndexes = func() (indexes []int) {
	for field := range reflect.TypeFor[contract.Policy]().Fields() {
		source, found := reflect.TypeFor[Sources]().FieldByName(field.Name)
		if !found {
			panic("config.Sources must have the field " + field.Name)
		}
		indexes = append(indexes, source.Index[0])
	}
	return indexes
}()

// apply overwrites e with the values that one level of the cascade sets.
func (e *Effective) apply(level Level, owner string, p contract.Policy) {
	if owner != "" {
		e.Owner, e.From.Owner = owner, level
	}
	policy, values, sources := reflect.ValueOf(&p).Elem(), reflect.ValueOf(&e.Policy).Elem(), reflect.ValueOf(&e.From).Elem()
	for i, source := range sourceIndexes {
		if !policy.Field(i).IsZero() || level == LevelBuiltIn {
			values.Field(i).Set(policy.Field(i))
			sources.Field(source).SetString(string(level))
		}
	}
}

// Setting is one key of an Effective, for display. Value is empty if the key has no value.
type Setting struct {
	Key, Value string
	From       Level
}

// Settings lists the owner and then every policy key.
func (e Effective) Settings() []Setting {
	settings := []Setting{{"owner", e.Owner, e.From.Owner}}
	for i, key := range e.Keys() {
		setting := Setting{Key: key.Name, From: Level(reflect.ValueOf(e.From).Field(sourceIndexes[i]).String())}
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

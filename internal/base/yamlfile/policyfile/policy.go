// Package policyfile reads the policy keys, which contracts and gateway.yaml
// share. Package contract imports it, so it cannot name contract's types. Its
// constraints spell out their shape instead: the public package exports no
// parser, and a field added there fails to compile until it is read here.
package policyfile

import (
	"math"
	"time"

	"contractgateway/internal/base/yamlfile"
)

// DefaultDeadLetterTopic is a prefix, so that a sink on `orders.*` misses it.
const DefaultDeadLetterTopic = "dead-letter.{topic}"

// Keys lists the keys that Read reads.
func Keys() []string {
	return []string{
		"mode", "enforce_from", "on_violation", "default_version", "unknown_fields", "tombstones",
		"null_window", "null_min_records", "on_null_breach", "on_stale",
		"dead_letter_topic", "dead_letter_retention", "on_overtaken", "log_every_batch", "drift_rules",
	}
}

// policy is the shape of contract.Policy.
type policy[Mode, OnViolation, Unknown, Tombstones, Reaction, OnOvertaken, Version, Rule any] interface {
	~struct {
		Mode                Mode
		EnforceFrom         time.Time
		OnViolation         OnViolation
		DefaultVersion      *Version
		UnknownFields       Unknown
		Tombstones          Tombstones
		NullWindow          time.Duration
		NullMinRecords      int
		OnNullBreach        Reaction
		OnStale             Reaction
		DeadLetterTopic     string
		DeadLetterRetention time.Duration
		OnOvertaken         OnOvertaken
		LogEveryBatch       *bool
		DriftRules          []Rule
	}
}

// Read reads the policy keys of a mapping, and leaves other keys to the caller.
// Call it as Read[contract.Policy]; the other types follow from that one.
func Read[P policy[M, O, U, T, R, L, V, D], M, O, U, T, R, L, C ~string, V any, D driftRule[C, Types], Types ~uint16](
	n *yamlfile.Node, parseVersion func(string) (V, error),
) P {
	var defaultVersion *V
	if value := n.Get("default_version"); value != nil {
		defaultVersion = new(yamlfile.As(value, "a version", parseVersion))
	}
	var logEveryBatch *bool
	if value := n.Get("log_every_batch"); value != nil {
		logEveryBatch = new(value.Bool())
	}
	return P{
		Mode:                M(Mode(n.Get("mode"))),
		EnforceFrom:         n.Get("enforce_from").Time(),
		OnViolation:         yamlfile.Choice[O](n.Get("on_violation"), "dead_letter", "reject"),
		DefaultVersion:      defaultVersion,
		UnknownFields:       yamlfile.Choice[U](n.Get("unknown_fields"), "allow", "adopt", "strip", "forbid"),
		Tombstones:          yamlfile.Choice[T](n.Get("tombstones"), "allow", "forbid"),
		NullWindow:          n.Get("null_window").Duration(),
		NullMinRecords:      n.Get("null_min_records").Int(1, math.MaxInt32),
		OnNullBreach:        yamlfile.Choice[R](n.Get("on_null_breach"), "page", "enforce"),
		OnStale:             yamlfile.Choice[R](n.Get("on_stale"), "page", "enforce"),
		DeadLetterTopic:     yamlfile.As(n.Get("dead_letter_topic"), "a topic name", parseDeadLetterTopic),
		DeadLetterRetention: n.Get("dead_letter_retention").Duration(),
		OnOvertaken:         yamlfile.Choice[L](n.Get("on_overtaken"), "publish", "skip", "hold"),
		LogEveryBatch:       logEveryBatch,
		DriftRules:          readDriftRules[D](n.Get("drift_rules")),
	}
}

// Mode reads a mode. Tools that follow YAML 1.1 rewrite a bare `off` as `false`.
func Mode(n *yamlfile.Node) string {
	if n.Kind() == yamlfile.KindBool && !n.Bool() {
		return "off"
	}
	return yamlfile.Choice(n, "enforce", "observe", "off")
}

// Severity reads the severity of a finding.
func Severity(n *yamlfile.Node) string { return yamlfile.Choice(n, "info", "warning", "critical") }

// Channels lists the kinds of route by which an owner can be told.
func Channels() []string { return []string{"pagerduty", "slack", "teams", "alertmanager", "webhook"} }

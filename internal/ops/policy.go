package ops

import (
	"fmt"
	"strconv"
	"time"

	"contractgateway/internal/base/text"
	"contractgateway/internal/config"
)

// PolicyValue is one key of a topic's policy.
type PolicyValue struct {
	Key   string       `json:"key"`
	Value string       `json:"value" doc:"As it is written in a file, or empty for none"`
	From  config.Level `json:"from" enum:"built-in,rollout,defaults,topics,contract,override,kafka"`
}

func policyValues(p config.Effective) []PolicyValue {
	defaultVersion := ""
	if p.DefaultVersion != nil {
		defaultVersion = p.DefaultVersion.String()
	}
	enforceFrom := ""
	if !p.EnforceFrom.IsZero() {
		enforceFrom = p.EnforceFrom.UTC().Format(time.RFC3339)
	}
	driftRules := ""
	if count := len(p.DriftRules); count > 0 {
		driftRules = fmt.Sprint("a list of ", count)
	}
	return []PolicyValue{
		{"owner", p.Owner, p.From.Owner},
		{"mode", string(p.Mode), p.From.Mode},
		{"enforce_from", enforceFrom, p.From.EnforceFrom},
		{"on_violation", string(p.OnViolation), p.From.OnViolation},
		{"default_version", defaultVersion, p.From.DefaultVersion},
		{"unknown_fields", string(p.UnknownFields), p.From.UnknownFields},
		{"tombstones", string(p.Tombstones), p.From.Tombstones},
		{"null_window", text.Duration(p.NullWindow), p.From.NullWindow},
		{"null_min_records", strconv.Itoa(p.NullMinRecords), p.From.NullMinRecords},
		{"on_null_breach", string(p.OnNullBreach), p.From.OnNullBreach},
		{"on_stale", string(p.OnStale), p.From.OnStale},
		{"dead_letter_topic", p.DeadLetterTopic, p.From.DeadLetterTopic},
		{"dead_letter_retention", text.Duration(p.DeadLetterRetention), p.From.DeadLetterRetention},
		{"on_overtaken", string(p.OnOvertaken), p.From.OnOvertaken},
		{"drift_rules", driftRules, p.From.DriftRules},
		{"log_every_batch", strconv.FormatBool(p.LogEveryBatch), p.From.LogEveryBatch},
	}
}

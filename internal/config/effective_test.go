package config

import (
	"slices"
	"testing"

	"contractgateway/contract"
)

func TestSettingsShowEachValueAndItsLevel(t *testing.T) {
	rules := mustParse(t, "defaults: {mode: off, enforce_from: 2027-03-01, default_version: '1.10', drift_rules: [{change: added}]}").Rules
	settings := rules.Resolve("orders", nil, now).Settings()
	for _, want := range []Setting{
		{"owner", "unowned", LevelBuiltIn},
		{"mode", "off", LevelDefaults},
		{"enforce_from", "2027-03-01T00:00:00Z", LevelDefaults},
		{"default_version", "1.10", LevelDefaults},
		{"dead_letter_topic", "dead-letter.orders", LevelBuiltIn},
		{"dead_letter_retention", "30d", LevelBuiltIn},
		{"on_overtaken", "", LevelBuiltIn},
		{"log_every_batch", "false", LevelBuiltIn},
		{"drift_rules", "a list of 1", LevelDefaults},
	} {
		if !slices.Contains(settings, want) {
			t.Errorf("%v is not among %v", want, settings)
		}
	}
}

func TestSuspendedTopicIsStillRewritten(t *testing.T) {
	overridden := Rules{Overrides: []Override{{Match: "*", Mode: contract.ModeObserve}}}
	if !overridden.Resolve("orders", &contract.Contract{}, now).Rewrites() {
		t.Error("an enforced topic under an override to observe is not rewritten")
	}
	if overridden.Resolve("orders", nil, now).Rewrites() {
		t.Error("a topic that was never enforced is rewritten")
	}
}

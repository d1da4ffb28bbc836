package gate_test

import (
	"testing"

	"contractgateway/contract"
	"contractgateway/internal/gate"
)

func TestLogsEveryBatch(t *testing.T) {
	observe, enforceAge := contract.ModeObserve, contract.ReactionEnforce
	for name, tc := range map[string]struct {
		rules *gate.Rules
		want  bool
	}{
		"by default":               {rulesOf(t, contract.Policy{}, aged), false},
		"log_every_batch":          {rulesOf(t, contract.Policy{LogEveryBatch: new(true)}, v1), true},
		"on_stale":                 {rulesOf(t, contract.Policy{OnStale: enforceAge}, aged, v2), true},
		"on_stale without max_age": {rulesOf(t, contract.Policy{OnStale: enforceAge}, v1), false},
		"both under observe":       {rulesOf(t, contract.Policy{Mode: observe, OnStale: enforceAge, LogEveryBatch: new(true)}, aged), false},
	} {
		if got := tc.rules.LogsEveryBatch(); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestModes(t *testing.T) {
	for mode, want := range map[contract.Mode][2]bool{contract.ModeEnforce: {true, true}, contract.ModeObserve: {true, false}, contract.ModeOff: {}} {
		if r := rulesOf(t, contract.Policy{Mode: mode}, v1); [2]bool{r.Inspected(), r.Enforced()} != want {
			t.Errorf("%s: inspected %t, enforced %t", mode, r.Inspected(), r.Enforced())
		}
	}
}

func TestFingerprint(t *testing.T) {
	base := rulesOf(t, contract.Policy{DefaultVersion: &contract.Version{Major: 1}}, aged)
	for name, tc := range map[string]struct {
		edit func(*gate.Rules)
		want bool
	}{
		"owner and letters": {func(r *gate.Rules) { r.Policy.Owner, r.Policy.DeadLetterTopic = "new", "dlq" }, true},
		"an equal default":  {func(r *gate.Rules) { r.Policy.DefaultVersion = &contract.Version{Major: 1} }, true},
		"default_version":   {func(r *gate.Rules) { r.Policy.DefaultVersion = nil }, false},
		"mode":              {func(r *gate.Rules) { r.Policy.Mode = contract.ModeObserve }, false},
		"on_violation":      {func(r *gate.Rules) { r.Policy.OnViolation = contract.OnViolationReject }, false},
		"tombstones":        {func(r *gate.Rules) { r.Policy.Tombstones = contract.TombstonesForbid }, false},
		"on_stale":          {func(r *gate.Rules) { r.Policy.OnStale = contract.ReactionEnforce }, false},
		"versions":          {func(r *gate.Rules) { r.Versions = rulesOf(t, contract.Policy{}, timed).Versions }, false},
		"max_age": {func(r *gate.Rules) {
			r.Versions = rulesOf(t, contract.Policy{}, v1).Versions
		}, false},
	} {
		edited := *base
		tc.edit(&edited)
		if (edited.Fingerprint() == base.Fingerprint()) != tc.want {
			t.Errorf("a change of %s: want %t", name, tc.want)
		}
	}
	if rulesOf(t, contract.Policy{Mode: contract.ModeObserve}, v1).Fingerprint() != rulesOf(t, contract.Policy{Mode: contract.ModeOff}, v2).Fingerprint() {
		t.Error("rules that let everything pass differ")
	}
}

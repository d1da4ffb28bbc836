package gate_test

import (
	"testing"

	"contractgateway/contract"
	"contractgateway/internal/gate"
	"contractgateway/validate"
)

func TestAPauseStopsOneProducer(t *testing.T) {
	rules := rulesOf(t, contract.Policy{UnknownFields: contract.UnknownStrip}, v1)
	free := *rules
	rules.Pauses = map[string]validate.Violation{"client": gate.Paused("client", "removed id")}
	if rules.Fingerprint() == free.Fingerprint() {
		t.Error("a pause does not count as a change of verdicts")
	}
	g, counts := begin(rules)
	other := record("1", `{"id":1}`)
	other.Producer = []byte("other")
	for _, step := range []struct {
		record gate.Record
		want   string
	}{
		{record("1", `{"id":1,"x":1}`), "legacy 1 paused:"},
		{other, "legacy 1"},
		{record("1", `{}`), "legacy 1 paused: required:id"},
		{gate.Record{Version: []byte("1")}, "legacy 1 paused:"},
	} {
		if v := g.Judge(&step.record); summary(v) != step.want || v.Value != nil {
			t.Errorf("%s: got %q and the value %s, want %q", step.record.Value, summary(v), v.Value, step.want)
		}
	}
	if line := counts.PerKey[0]; line.Bad != 3 || line.Good+line.Unknown+line.Tombstones+line.Nulls[0].Total != 0 {
		t.Errorf("paused records count as accepted: %+v", line)
	}
}

package gate_test

import (
	"strings"
	"testing"

	"contractgateway/contract"
	"contractgateway/internal/gate"
	"contractgateway/validate"
)

const aliasedV1 = "version: 1\nowner: o\nfields: {id: {type: integer, aliases: [number]}, name: {type: string, nullable: true}}\n"

func TestARecordWithASchemaIDIsNotRewritten(t *testing.T) {
	g, _ := begin(rulesOf(t, contract.Policy{UnknownFields: contract.UnknownStrip}, aliasedV1))
	for value, want := range map[string]string{
		`{"id":1}`:           "o 1",
		`{"number":1}`:       "o 1 unsafe_rewrite:id",
		`{"id":1,"ssn":"1"}`: "o 1 unsafe_rewrite:ssn",
	} {
		records := []gate.Record{record("1", prefix+value), record("1", value), record("1", value)}
		addHeader(&records[1], "__value_schema_id", "\x01guid")
		addHeader(&records[2], "apicurio.value.globalId", "id")
		for _, rec := range records {
			v := g.Judge(&rec)
			if summary(v) != want || v.Value != nil || len(v.Violations) > 0 && !strings.Contains(v.Violations[0].Message, "has a schema id") {
				t.Errorf("%+v became %q with %v, want %s", rec, v.Value, v.Violations, want)
			}
		}
	}
	keyed := record("1", `{"number":1}`)
	addHeader(&keyed, "__key_schema_id", "\x01guid")
	if v := g.Judge(&keyed); string(v.Value) != `{"id":1}` {
		t.Errorf("with a schema id for its key only, the value became %q with %v", v.Value, v.Violations)
	}
}

func TestBadRecordsAreRewrittenOnlyWhileSuspended(t *testing.T) {
	rules := rulesOf(t, contract.Policy{UnknownFields: contract.UnknownStrip}, aliasedV1, "version: 2\nowner: o\nfields: {id: integer, city: string}")
	rules.Pauses = map[string]validate.Violation{"paused": gate.Paused("paused", "drift")}
	for _, tc := range []struct{ version, producer, value, want string }{
		{"1", "", `{"number":"a","ssn":"1"}`, `{"id":"a"}`},
		{"1", "paused", `{"id":1,"ssn":"1"}`, `{"id":1}`},
		{"", "", `{"id":1,"name":"a","ssn":"1"}`, `{"id":1,"name":"a"}`},
		{"9", "", `{"id":1,"city":"a","ssn":"1"}`, `{"id":1,"city":"a"}`},
		{"1", "", `{"ssn":"1",`, ""},
	} {
		for suspended, want := range map[bool]string{true: tc.want, false: ""} {
			rules.Policy.Mode, rules.Policy.Suspended = contract.ModeEnforce, suspended
			if suspended {
				rules.Policy.Mode = contract.ModeObserve
			}
			g, _ := begin(rules)
			rec := record(tc.version, tc.value)
			rec.Producer = []byte(tc.producer)
			if v := g.Judge(&rec); string(v.Value) != want || len(v.Violations) == 0 {
				t.Errorf("suspended %t: %s became %q with %v, want %q", suspended, tc.value, v.Value, v.Violations, want)
			}
		}
	}
}

package gate_test

import (
	"reflect"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/gate"
	"contractgateway/internal/health/tally"
	"contractgateway/validate"
)

// verdictsOf lists the on_violation policy and the violation codes for each of a few records.
func verdictsOf(rules *gate.Rules) (found []string) {
	var g gate.Gate
	g.Begin(rules, "checkout", time.UnixMilli(1<<40), new(tally.Batch))
	for _, version := range []string{"", "1", "2", "3"} {
		for _, value := range [][]byte{nil, []byte(`{}`), []byte(`{"id":1,"note":null}`), []byte(`{"id":1,"note":"x","more":1}`), []byte(`{"id":"x"}`)} {
			for _, producer := range []string{"", "paused"} {
				verdict := g.Judge(&gate.Record{Value: value, Version: []byte(version), Producer: []byte(producer)})
				summary := string(verdict.Policy.OnViolation)
				for _, v := range verdict.Violations {
					summary += " " + string(v.Code)
				}
				found = append(found, summary)
			}
		}
	}
	return found
}

const (
	sparseV1 = "version: 1\nowner: o\nfields: {id: integer, note: {type: string, max_null: 2%}}\nfreshness: {every: 1h, max_age: 1h}\n"
	schemaV2 = "version: 2\nowner: o\nschema: {type: object, minProperties: 1}\n"
)

func TestDescribedRulesGiveTheSameVerdicts(t *testing.T) {
	plain := verdictsOf(rulesOf(t, contract.Policy{}, sparseV1, schemaV2))
	for name, tc := range map[string]struct {
		policy contract.Policy
		edit   func(*gate.Rules)
	}{
		"on_violation":    {policy: contract.Policy{OnViolation: contract.OnViolationReject}},
		"unknown_fields":  {policy: contract.Policy{UnknownFields: contract.UnknownForbid}},
		"tombstones":      {policy: contract.Policy{Tombstones: contract.TombstonesForbid}},
		"on_stale":        {policy: contract.Policy{OnStale: contract.ReactionEnforce}},
		"default_version": {policy: contract.Policy{DefaultVersion: &contract.Version{Major: 2}}},
		"no contract":     {edit: func(r *gate.Rules) { r.Versions = nil }},
		"a null breach":   {edit: func(r *gate.Rules) { r.Versions[0] = r.Versions[0].ForbidNullsIn("", []string{"note"}) }},
		"a pause": {edit: func(r *gate.Rules) {
			r.Pauses = map[string]validate.Violation{"paused": gate.Paused("paused", "drift")}
		}},
		"a version's own on_violation": {edit: func(r *gate.Rules) {
			policy := r.Policy
			policy.OnViolation = contract.OnViolationReject
			r.Versions[0].Policy = &policy
		}},
	} {
		rules := rulesOf(t, tc.policy, sparseV1, schemaV2)
		if tc.edit != nil {
			tc.edit(rules)
		}
		described, err := gate.FromDescription("orders", rules.Describe(), nil)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if want := verdictsOf(rules); reflect.DeepEqual(want, plain) || !reflect.DeepEqual(verdictsOf(described), want) {
			t.Errorf("%s: got %q, want %q, which must differ from the plain rules'", name, verdictsOf(described), want)
		}
	}
}

func FuzzDescribed(f *testing.F) {
	f.Add([]byte(`{"default_version":"1","paused":["p"],"versions":[{"contract":"topic: t\nversion: 1\nowner: o\nfields: {id: integer}","nulls_forbidden":["id"]}]}`))
	f.Fuzz(func(_ *testing.T, text []byte) {
		if rules, err := gate.FromDescription("orders", text, nil); err == nil {
			verdictsOf(rules)
		}
	})
}

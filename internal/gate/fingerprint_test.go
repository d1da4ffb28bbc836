package gate_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"contractgateway/contract"
	"contractgateway/internal/config"
	"contractgateway/internal/gate"
)

// A policy key that the gate acts on must be in the fingerprint, or two replicas that
// disagree on it would take each other for equal. A new key fails this test until it
// is added to the fingerprint, or listed here.
func TestEveryPolicyKeyIsInTheFingerprintOrCannotAffectAnAction(t *testing.T) {
	noEffect := []string{
		"Owner", "EnforceFrom", "Pending", "Suspended", "NullWindow", "NullMinRecords", "OnNullBreach", "OnOvertaken", "LogEveryBatch", "DriftRules",
		"DeadLetterTopic", "DeadLetterPerTopic", "DeadLetterRefusal", "DeadLetterRetention", "From", "Override",
	}
	base := rulesOf(t, contract.Policy{}, v1)
	for _, field := range reflect.VisibleFields(reflect.TypeFor[config.Effective]()) {
		if field.Anonymous || !field.IsExported() || slices.Contains(noEffect, field.Name) {
			continue
		}
		edited := *base
		switch value := reflect.ValueOf(&edited.Policy).Elem().FieldByIndex(field.Index); value.Kind() {
		case reflect.String:
			value.SetString("other")
		case reflect.Pointer:
			value.Set(reflect.New(field.Type.Elem()))
		}
		if edited.Fingerprint() == base.Fingerprint() {
			t.Errorf("a change of %s leaves the fingerprint as it was", field.Name)
		}
	}
}

func TestAValidatorIsReusedOnlyForTheSameInput(t *testing.T) {
	base := rulesOf(t, contract.Policy{}, v1)
	for name, tc := range map[string]struct {
		defaults contract.Policy
		text     string
		reused   bool
	}{
		"owner and cadence": {text: strings.Replace(v1, "legacy", "payments", 1) + "freshness: {every: 1h}\n", reused: true},
		"a type":            {text: strings.Replace(v1, "integer", "number", 1)},
		"a null SLA":        {text: strings.Replace(v1, "5%", "6%", 1)},
		"gateway.yaml":      {text: v1, defaults: contract.Policy{UnknownFields: contract.UnknownForbid}},
	} {
		next := rulesOf(t, tc.defaults, tc.text)
		version, err := gate.Compile(next.Versions[0].Contract, &next.Policy, base.Versions...)
		if err != nil {
			t.Fatal(err)
		}
		if reused := version.Validator == base.Versions[0].Validator; reused != tc.reused {
			t.Errorf("after a change of %s, the validator is reused: %t", name, reused)
		}
		if same := next.Revisions()["1"] == base.Revisions()["1"]; same != tc.reused {
			t.Errorf("after a change of %s, counts carry the same revision: %t", name, same)
		}
	}
}

func TestActions(t *testing.T) {
	const good, extra, bad = `{"id":1}`, `{"id":1,"x":2}`, `{"id":"a","x":2}`
	for _, tc := range []struct {
		policy contract.Policy
		value  string
		want   gate.Action
	}{
		{contract.Policy{}, good, gate.Pass},
		{contract.Policy{}, bad, gate.Divert},
		{contract.Policy{OnViolation: contract.OnViolationReject}, bad, gate.Reject},
		{contract.Policy{UnknownFields: contract.UnknownStrip}, extra, gate.Rewrite},
		{contract.Policy{UnknownFields: contract.UnknownStrip}, bad, gate.Divert},
		{contract.Policy{UnknownFields: contract.UnknownStrip, Mode: contract.ModeObserve}, extra, gate.Pass},
		{contract.Policy{OnViolation: contract.OnViolationReject, Mode: contract.ModeObserve}, bad, gate.Pass},
	} {
		message := gate.Message{Value: []byte(tc.value)}
		verdict := gate.NewChecker(rulesOf(t, tc.policy, v1)).Check("", message.WithVersion("1"))
		if verdict.Action != tc.want || (verdict.Value != nil) != (tc.want == gate.Rewrite) {
			t.Errorf("%s under %+v: action %d with value %s, want action %d", tc.value, tc.policy, verdict.Action, verdict.Value, tc.want)
		}
	}
}

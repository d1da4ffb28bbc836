package config

import (
	"strings"
	"testing"
	"time"

	"contractgateway/contract"
)

func TestAFamilyIsWeakenedIfAnyGroupOfItsMembersIs(t *testing.T) {
	rules := Rules{
		Defaults: contract.Policy{UnknownFields: contract.UnknownStrip},
		Topics:   []TopicRule{{Match: "*.eu", Policy: contract.Policy{UnknownFields: contract.UnknownAllow}}},
	}
	before := &contract.Contract{Topic: "orders.*", Policy: contract.Policy{UnknownFields: contract.UnknownStrip}}
	lost := rules.Weakenings([]*contract.Contract{before}, []*contract.Contract{{Topic: "orders.*"}}, time.Now())[contract.Version{}]
	if len(lost) != 1 || !strings.HasPrefix(lost[0].Detail, "for the topics that match *.eu, unknown_fields") {
		t.Errorf("the losses are %+v", lost)
	}
}

func TestChangeCaptureRejectsUnlessItsTopicSaysOtherwise(t *testing.T) {
	diverts := contract.Policy{OnViolation: contract.OnViolationDeadLetter}
	rules := Rules{Defaults: diverts, Topics: []TopicRule{{Match: "db.log", Policy: diverts}}}
	for topic, want := range map[string]contract.OnViolation{"db.rows": contract.OnViolationReject, "db.log": contract.OnViolationDeadLetter} {
		if got := rules.Resolve(topic, &contract.Contract{Topic: topic, Envelope: contract.EnvelopeDebezium}, time.Now()).OnViolation; got != want {
			t.Errorf("%s has %s, want %s", topic, got, want)
		}
	}
}

func TestASunsetOfAnInheritedDefaultVersionWeakensThePolicy(t *testing.T) {
	first := contract.Version{Major: 1}
	rules := Rules{Defaults: contract.Policy{DefaultVersion: &first}}
	old, next := &contract.Contract{Topic: "orders", Version: first}, &contract.Contract{Topic: "orders", Version: contract.Version{Major: 2}}
	dated := &contract.Contract{Topic: "orders", Version: first, Sunset: time.Now().Add(time.Hour)}
	lost := rules.Weakenings([]*contract.Contract{old, next}, []*contract.Contract{dated, next}, time.Now())[first]
	if len(lost) != 1 || lost[0].Key != "default_version" {
		t.Errorf("the losses are %+v", lost)
	}
}

func TestANewFamilyMayNotOverruleTheSafeguardOfATopicsRule(t *testing.T) {
	rules := Rules{Topics: []TopicRule{
		{Match: "orders.eu", Policy: contract.Policy{UnknownFields: contract.UnknownStrip}},
		{Match: "orders.us", Owner: "sales"},
	}}
	lostTo := func(policy contract.Policy) []contract.Change {
		return rules.WeakeningsOf("orders.*", nil, []*contract.Contract{{Topic: "orders.*", Policy: policy}}, time.Now())[contract.Version{}]
	}
	lost := lostTo(contract.Policy{UnknownFields: contract.UnknownAllow})
	if len(lost) != 1 || !strings.HasPrefix(lost[0].Detail, "compared with gateway.yaml, for the topics that match orders.eu, unknown_fields") {
		t.Errorf("the losses are %+v", lost)
	}
	lost = lostTo(contract.Policy{Mode: contract.ModeObserve, DeadLetterTopic: "bad.{topic}"})
	if len(lost) != 0 {
		t.Errorf("keys that no rule sets lose %+v", lost)
	}
}

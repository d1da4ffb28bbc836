package config

import (
	"testing"
	"time"

	"contractgateway/contract"
)

func TestChangeEventsAreRejectedUnlessTheirOwnPolicySaysOtherwise(t *testing.T) {
	diverts := contract.Policy{OnViolation: contract.OnViolationDeadLetter}
	captured := &contract.Contract{Topic: "t", Envelope: contract.EnvelopeDebezium}
	diverted := &contract.Contract{Topic: "t", Envelope: contract.EnvelopeDebezium, Policy: diverts}
	wrapped := &contract.Contract{Topic: "t", Envelope: contract.EnvelopeConnect}
	for _, tc := range []struct {
		rules    Rules
		contract *contract.Contract
		want     contract.OnViolation
		from     Level
	}{
		{Rules{}, captured, contract.OnViolationReject, LevelBuiltIn},
		{Rules{Defaults: diverts}, captured, contract.OnViolationReject, LevelBuiltIn},
		{Rules{Topics: []TopicRule{{Match: "t", Policy: diverts}}}, captured, contract.OnViolationDeadLetter, LevelTopics},
		{Rules{}, diverted, contract.OnViolationDeadLetter, LevelContract},
		{Rules{}, wrapped, contract.OnViolationDeadLetter, LevelBuiltIn},
	} {
		if e := tc.rules.Resolve("t", tc.contract, time.Now()); e.OnViolation != tc.want || e.From.OnViolation != tc.from {
			t.Errorf("under %+v, on_violation is %s from %s, want %s from %s", tc.rules, e.OnViolation, e.From.OnViolation, tc.want, tc.from)
		}
	}
	for _, next := range []*contract.Contract{diverted, wrapped} {
		lost := Rules{}.Weakenings([]*contract.Contract{captured}, []*contract.Contract{next}, time.Now())[next.Version]
		if len(lost) != 1 || lost[0].Key != "on_violation" {
			t.Errorf("the change to %+v loses %+v, want on_violation", next, lost)
		}
	}
}

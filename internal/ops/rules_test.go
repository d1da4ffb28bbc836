package ops_test

import (
	"errors"
	"strings"
	"testing"

	"contractgateway/contract"
	"contractgateway/internal/health/draft"
	"contractgateway/internal/ops"
)

func TestAChangeThatWouldDivertRecentRecordsNeedsForce(t *testing.T) {
	s := newSite(t)
	s.broker.recent = []string{`{"total":1}`, `{"total":-1}`, `{"total":"was diverted anyway"}`}
	request := ops.Application{Contracts: []ops.ContractFile{{Source: strings.Replace(orders, "number", "{type: number, min: 0}", 1)}}, DryRun: true, Force: true}
	applied, err := s.Contracts().Apply(t.Context(), request)
	s.must(err)
	if len(applied.Trials) != 1 || applied.Trials[0].Records != 3 || applied.Trials[0].Diverted != 1 || !applied.Trials[0].OverLimit {
		t.Errorf("the trials are %+v", applied.Trials)
	}
	request.DryRun, request.Force = false, false
	_, err = s.Contracts().Apply(t.Context(), request)
	s.wantRefusal(err, ops.Conflict, "nothing was stored")
	history, err := s.Contracts().Revisions(t.Context(), "orders", "1")
	if err != nil || len(history.Revisions) != 1 {
		t.Errorf("the revisions are %+v, %v", history, err)
	}
	_, err = s.Contracts().Revisions(t.Context(), "order", "1")
	s.wantRefusal(err, ops.NotFound, "did you mean `orders`?")
}

func TestADraftIsTriedOnRecentRecords(t *testing.T) {
	s := newSite(t)
	s.profile("clicks", `{"page":"/"}`)
	s.broker.recent = []string{`{"page":"/cart"}`, `{"page":7}`}
	drafts, err := s.Drafts().Generate(t.Context(), "clicks", draft.Options{Owner: "web"})
	s.must(err)
	trial := s.Drafts().Try(t.Context(), "clicks", drafts)
	if trial.Records != 2 || trial.Diverted != 1 || trial.Examples[0].Value.JSON != `{"page":7}` {
		t.Errorf("the trial is %+v", trial)
	}
	_, err = s.Drafts().Profiles(t.Context(), "orders")
	s.wantRefusal(err, ops.NotFound, "has seen no records")
}

func TestOverridesAreStoredAndCleared(t *testing.T) {
	s := newSite(t)
	_, err := s.Overrides().Set(t.Context(), ops.NewOverride{Topic: "clicks", Mode: contract.ModeEnforce, For: "1h"})
	s.wantRefusal(err, ops.Invalid, "every record would be a violation")
	list, err := s.Overrides().Set(t.Context(), ops.NewOverride{Topic: "orders", Mode: contract.ModeObserve, For: "1h"})
	if err != nil || len(list.Overrides) != 1 || list.Overrides[0].Actor != "ada" {
		t.Errorf("the overrides are %+v, %v", list, err)
	}
	list, err = s.Overrides().Clear(t.Context(), "orders", false)
	if err != nil || len(list.Overrides) != 0 {
		t.Errorf("after clearing, the overrides are %+v, %v", list, err)
	}
	s.wantLastAudited("override clear")
}

func TestARolloutNeedsTheListOfTopicsAndSparesEnforcedOnes(t *testing.T) {
	s := newSite(t)
	s.broker.down = errors.New("no broker")
	_, err := s.Rollout().Start(t.Context(), ops.NewRollout{Window: "6w"})
	s.wantRefusal(err, ops.Unavailable, "nothing was stored")
	s.broker.down = nil
	status, err := s.Rollout().Start(t.Context(), ops.NewRollout{Window: "6w"})
	if err != nil || len(status.Topics) != 2 || status.Topics[0].Stage != ops.StageWaiting || status.Topics[1].Stage != ops.StageEnforced {
		t.Errorf("the status is %+v, %v", status, err)
	}
	_, err = s.Rollout().Start(t.Context(), ops.NewRollout{Window: "1w"})
	s.wantRefusal(err, ops.Conflict, "ada started a rollout already")
}

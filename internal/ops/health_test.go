package ops_test

import (
	"errors"
	"testing"
	"time"

	"contractgateway/internal/health/drift"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/ops"
)

func (s *site) openIncident() int64 {
	c := incident.Tracked{Incident: incident.Incident{Topic: "orders", Owner: "payments", Severity: incident.Critical, Opened: time.Now()}}
	s.must(s.Store.SaveCase(s.Context(), &c, incident.Change{}, time.Now()))
	return c.ID
}

func TestOnlyItsAuthorShortensAMute(t *testing.T) {
	s := newSite(t)
	id := s.openIncident()
	_, err := s.Incidents().Mute(t.Context(), id, ops.Mute{For: "2h"})
	s.must(err)
	s.wantLastAudited("incidents mute")
	_, err = s.As("grace").Incidents().Mute(t.Context(), id, ops.Mute{For: "1h"})
	s.wantRefusal(err, ops.Conflict, "ada has muted")
	muted, err := s.Incidents().Mute(t.Context(), id, ops.Mute{For: "1h"})
	if err != nil || time.Until(muted.MutedUntil) > time.Hour {
		t.Errorf("the incident is muted until %s, %v", muted.MutedUntil, err)
	}
	_, err = s.Incidents().Acknowledge(t.Context(), id+1)
	s.wantRefusal(err, ops.NotFound, "there is no incident")
}

func TestStatusSaysWhatItDoesNotKnow(t *testing.T) {
	s := newSite(t)
	want := func(condition ops.Condition) {
		t.Helper()
		if topics := s.Status().All(t.Context(), "").Topics; len(topics) != 1 || topics[0].Condition != condition {
			t.Errorf("the topics are %+v, want orders to be %s", topics, condition)
		}
	}
	want(ops.ConditionOK)
	s.WatchFailure = func() error { return errors.New("the watch has failed") }
	want(ops.ConditionUnknown)
	s.openIncident()
	want(ops.ConditionAttention)

	s.wantRefusal(s.Status().CheckTopic(t.Context(), "absent"), ops.NotFound, "there is no topic absent")
	s.broker.down = errors.New("no broker")
	s.must(s.Status().CheckTopic(t.Context(), "absent"))
}

func TestADriftEventIsIgnoredOnce(t *testing.T) {
	s := newSite(t)
	c := drift.TrackedEvent{Event: drift.Event{Topic: "clicks", State: drift.Open}}
	s.must(s.Store.SaveDriftCase(t.Context(), &c, time.Now()))
	event, err := s.Drift().Ignore(t.Context(), c.ID)
	if err != nil || event.State != drift.Ignored {
		t.Errorf("the event is %+v, %v", event, err)
	}
	s.wantLastAudited("drift ignore")
	_, err = s.Drift().Ignore(t.Context(), c.ID)
	s.wantRefusal(err, ops.Conflict, "is ignored already")
}

package store_test

import (
	"errors"
	"reflect"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"contractgateway/internal/state/store"
	"contractgateway/internal/state/store/storetest"
)

func TestPausesAndTheRolloutAreRules(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	at := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	pause := store.Pause{Topic: "orders", Producer: "web", Since: at, Actor: "gateway", Reason: "removed id"}
	rollout := &store.Rollout{Started: at, Ends: at.Add(time.Hour), Actor: "ada", Topics: []string{"a", "b"}}
	want := func(changes int, rollout *store.Rollout, pauses ...store.Pause) {
		t.Helper()
		rules, err := s.Rules(ctx, at)
		must(t, err)
		generation, err := s.RulesGeneration(ctx)
		must(t, err)
		log, err := s.AuditLog(ctx, "", 10)
		must(t, err)
		if int(generation) != changes || len(log) != changes || !reflect.DeepEqual(rules.Rollout, rollout) ||
			!reflect.DeepEqual(rules.Pauses, append([]store.Pause{}, pauses...)) {
			t.Errorf("generation %d has %+v, after %+v", generation, rules, log)
		}
	}
	must(t, s.SetRollout(ctx, rollout, store.AuditEntry{At: at}))
	for range 2 {
		_, err := s.Pause(ctx, pause)
		must(t, err)
		want(2, rollout, pause)
	}
	must(t, s.SetRollout(ctx, nil, store.AuditEntry{At: at}))
	for range 2 {
		_, err := s.Resume(ctx, "orders", "web", "ada", at)
		must(t, err)
		want(4, nil)
	}
}

func TestPausesAreBounded(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	must(t, s.Tx(ctx, store.LockIncidents, func(q store.Queries) error {
		for i := range store.MaxPauses + 1 {
			_, err := q.Pause(ctx, store.Pause{Topic: "orders", Producer: strconv.Itoa(i)})
			if errors.Is(err, store.ErrTooManyPauses) != (i == store.MaxPauses) {
				t.Errorf("pause %d: %v", i+1, err)
			}
		}
		return nil
	}))
}

// The monitor and an operator take the same two sequences, in either order.
func TestChangesOfRulesUnderOtherLocksDoNotDeadlock(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	var both errgroup.Group
	for range 20 {
		both.Go(func() error {
			return s.Tx(ctx, store.LockIncidents, func(q store.Queries) error { return errors.Join(q.RulesChanged(ctx), q.Audit(ctx, store.AuditEntry{})) })
		})
		both.Go(func() error {
			return s.Tx(ctx, store.LockRules, func(q store.Queries) error { return errors.Join(q.Audit(ctx, store.AuditEntry{}), q.RulesChanged(ctx)) })
		})
	}
	must(t, both.Wait())
}

package store_test

import (
	"slices"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/state/store"
	"contractgateway/internal/state/store/storetest"
)

func TestOverridesAreNewestFirstAndEnd(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	at := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	override := func(topic string, lasts time.Duration) store.Override {
		return store.Override{Topic: topic, Mode: contract.ModeObserve, Set: at, Until: at.Add(lasts), Actor: "ada", Reason: "it's on fire"}
	}
	want := func(now time.Time, overrides ...store.Override) {
		t.Helper()
		rules, err := s.Rules(ctx, now)
		must(t, err)
		if !slices.Equal(rules.Overrides, overrides) {
			t.Errorf("got %+v, want %+v", rules.Overrides, overrides)
		}
	}
	for _, o := range []store.Override{override("orders", time.Minute), override("", time.Hour), override("orders", 2*time.Hour)} {
		must(t, s.SetOverride(ctx, o))
	}
	want(at, override("orders", 2*time.Hour), override("", time.Hour))
	want(at.Add(time.Hour), override("orders", 2*time.Hour))
	must(t, s.ClearOverride(ctx, "orders"))
	want(at, override("", time.Hour))
}

func TestOnlyAChangeOfBreachesWakesReplicas(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	email, phone := store.Breach{Topic: "orders", Version: "1", Field: "email"}, store.Breach{Topic: "orders", Version: "2", Field: "phone"}
	other := store.Breach{Topic: "refunds", Version: "1", Field: "email"}
	must(t, s.SetBreaches(ctx, "refunds", []store.Breach{other}))
	for _, step := range []struct {
		set        []store.Breach
		generation int64
	}{{nil, 1}, {[]store.Breach{email}, 2}, {[]store.Breach{email}, 2}, {[]store.Breach{email, phone}, 3}, {[]store.Breach{phone}, 4}, {nil, 5}} {
		must(t, s.SetBreaches(ctx, "orders", step.set))
		got, err := s.Breaches(ctx)
		must(t, err)
		generation, err := s.RulesGeneration(ctx)
		must(t, err)
		if generation != step.generation || !slices.Equal(got, append(step.set, other)) {
			t.Errorf("after %v: %v at generation %d", step.set, got, generation)
		}
	}
}

package store_test

import (
	"slices"
	"testing"
	"time"

	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/store"
	"contractgateway/internal/state/store/storetest"
)

func TestEachEventTypeHasItsOwnBreachesAndCounts(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	var all []store.Breach
	for _, event := range []string{"", "held", "placed"} {
		all = append(all, store.Breach{Topic: "orders", Version: "1", Event: event, Field: "email"})
	}
	for _, want := range [][]store.Breach{all, all[2:], all[:1]} {
		must(t, s.SetBreaches(ctx, "orders", want))
		if got, err := s.Breaches(ctx); err != nil || !slices.Equal(got, want) {
			t.Errorf("the breaches are %v (%v), want %v", got, err, want)
		}
	}

	now := time.Now()
	placed := countsAt("orders", now)
	placed.Event = "placed"
	for range 2 {
		must(t, s.AddCounts(ctx, []tally.Entry{placed, countsAt("orders.*", now)}))
	}
	points, err := s.Series(ctx, "orders", store.Minutes, now)
	must(t, err)
	if got := points[0].Events["placed"]; got.Bad != 18 || got.Nulls["1"]["email"].Total != 8 || points[0].Nulls != nil {
		t.Errorf("the point is %+v", points[0])
	}
	if totals, err := s.Totals(ctx, "", time.Hour, now); err != nil || len(totals) != 1 {
		t.Errorf("the totals are %v (%v), want none for the family", totals, err)
	}
}

func TestAGlobSelectsIncidents(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	for _, c := range []incident.Tracked{
		{Incident: incident.Incident{Topic: "orders.*", Family: "orders.*"}, Notified: incident.Notified{Cause: "orders.* (1)"}},
		{Incident: incident.Incident{Topic: incident.SeveralTopics}, Notified: incident.Notified{Cause: "(2)"}},
		{Incident: incident.Incident{Topic: "orders.eu"}},
		{Incident: incident.Incident{Topic: "refunds.eu"}},
	} {
		must(t, s.SaveCase(ctx, &c, incident.Change{}, time.Now()))
	}
	for glob, want := range map[string][]string{"orders.*": {"orders.eu", "orders.*"}, "*.eu": {"refunds.eu", "orders.eu"}, "s*": nil} {
		found, err := s.Incidents(ctx, store.IncidentFilter{Topic: glob})
		must(t, err)
		var got []string
		for _, i := range found {
			got = append(got, i.Topic)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s selects %q, want %q", glob, got, want)
		}
	}
}

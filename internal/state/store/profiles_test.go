package store_test

import (
	"fmt"
	"testing"
	"time"

	"contractgateway/internal/health/profile"
	"contractgateway/internal/state/store/storetest"
)

func windowAt(producer, value string, at time.Time) []profile.Window {
	p := &profile.Profile{}
	p.Add(profile.Record{Value: []byte(value), Arrival: at})
	return []profile.Window{{Key: profile.Key{Topic: "orders", Version: "1", Producer: producer}, Profile: p}}
}

func TestProfilesMergeOnceAndArePruned(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	nextWeek := watchStart.AddDate(0, 0, 7)
	for range 2 {
		must(t, s.FlushProfiles(ctx, "a", 1, windowAt("web", `{"x":1}`, watchStart), watchStart))
	}
	must(t, s.FlushProfiles(ctx, "b", 1, windowAt("web", `{"\u0000":1e999}`, watchStart), watchStart))
	must(t, s.FlushProfiles(ctx, "a", 2, windowAt("web", `{"z":1}`, nextWeek), nextWeek))
	want := func(windows, records int) {
		t.Helper()
		waiting, err := s.ProfileWindows(ctx, 0, 10)
		must(t, err)
		profiles, err := s.Profiles(ctx, "orders")
		must(t, err)
		if len(waiting) != windows || len(profiles) != 1 {
			t.Fatalf("%d windows and %d profiles, want %d and 1", len(waiting), len(profiles), windows)
		}
		if p := profiles[0].Profile; p.Records != int64(records) || len(p.Root.Fields) != records {
			t.Fatalf("the profile is %+v, want %d records and fields", p, records)
		}
	}
	want(3, 3)
	must(t, s.PruneProfiles(ctx, nextWeek))
	want(1, 3)
	must(t, s.PruneProfiles(ctx, watchStart.AddDate(0, 0, 36)))
	want(0, 1)
}

func TestATopicsProducersAreBounded(t *testing.T) {
	s := storetest.Open(t)
	var windows []profile.Window
	for i := range 70 {
		windows = append(windows, windowAt(fmt.Sprint("p", i), `{}`, watchStart)...)
	}
	must(t, s.FlushProfiles(t.Context(), "a", 1, windows, watchStart))
	profiles, err := s.Profiles(t.Context(), "orders")
	must(t, err)
	records := map[string]int64{}
	for _, w := range profiles {
		records[w.Producer] = w.Profile.Records
	}
	if len(records) != 65 || records[profile.Other] != 6 {
		t.Errorf("the records by producer are %v", records)
	}
}

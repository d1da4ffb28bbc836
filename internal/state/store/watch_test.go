package store_test

import (
	"errors"
	"fmt"
	"reflect"
	"testing"
	"time"

	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/store"
	"contractgateway/internal/state/store/storetest"
)

var watchStart = time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)

func afterStart(minutes int) time.Time { return watchStart.Add(time.Duration(minutes) * time.Minute) }

func countsAt(topic string, at time.Time) tally.Entry {
	return tally.Entry{
		Key: tally.Key{Topic: topic, Version: "1", Producer: "web\x00"}, LastSeen: at, Nulls: tally.Shares{"email": {Nulls: 1, Total: 4}},
		Sum: tally.Sum{Accepted: 1 << 40, Flagged: 2, Diverted: 3, Rejected: 4, Stale: 5, Untimed: 6, Unknown: 7, Tombstones: 8},
	}
}

func TestLeaseHasOneHolderAndANewTermForEach(t *testing.T) {
	s := storetest.Open(t)
	take := func(holder string, minute int, want int64) {
		t.Helper()
		term, err := s.Lease(t.Context(), "watch", holder, afterStart(minute), afterStart(minute+2))
		must(t, err)
		if term != want {
			t.Fatalf("at minute %d, %s has term %d, want %d", minute, holder, term, want)
		}
	}
	take("a", 0, 1)
	take("b", 1, 0)
	take("a", 1, 1)
	take("b", 2, 0)
	take("b", 3, 2)
	must(t, s.ReleaseLease(t.Context(), "watch", "a"))
	take("a", 3, 0)
	must(t, s.ReleaseLease(t.Context(), "watch", "b"))
	take("a", 3, 3)
}

func TestAFlushCountsOnceHoweverOftenItIsSent(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	entries := []tally.Entry{countsAt("orders", watchStart)}
	send := func(minutes ...int) {
		for _, minute := range minutes {
			must(t, s.Flush(ctx, store.Replica{ID: "a", Started: watchStart, Counted: afterStart(minute)}, entries))
		}
	}
	take := func(upTo, limit, want, wantReached int) {
		t.Helper()
		flushes, reached, err := s.TakeFlushes(ctx, afterStart(upTo), limit)
		must(t, err)
		if len(flushes) != want || !reached.Equal(afterStart(wantReached)) || want > 0 && !reflect.DeepEqual(flushes[0].Entries, entries) {
			t.Fatalf("took %+v up to %s, want %d up to minute %d", flushes, reached, want, wantReached)
		}
	}
	send(1, 1, 2, 1, 3, 4)
	take(3, 2, 2, 2)
	send(1, 4)
	take(3, 2, 1, 3)
	take(9, 2, 1, 9)
	take(9, 2, 0, 9)

	awaited := func(want int) []store.Replica {
		t.Helper()
		replicas, err := s.Replicas(ctx, afterStart(9))
		must(t, err)
		if len(replicas) != want {
			t.Fatalf("the replicas are %+v, want %d", replicas, want)
		}
		return replicas
	}
	seen := awaited(1)[0]
	must(t, s.EndReplica(ctx, seen))
	awaited(0)
	send(5)
	must(t, s.EndReplica(ctx, seen)) // The replica has flushed since it was read.
	awaited(1)
}

func TestSeriesAddUpAndArePruned(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	var entries []tally.Entry
	for i := range 50 {
		entries = append(entries, countsAt(fmt.Sprint("topic-", i), watchStart), countsAt("orders", afterStart(2*i)))
	}
	must(t, s.AddCounts(ctx, entries))
	must(t, s.AddCounts(ctx, entries[:2]))
	series := func(width store.Width, want int) []tally.Point {
		t.Helper()
		points, err := s.Series(ctx, "orders", width, watchStart.Add(time.Second))
		must(t, err)
		if len(points) != want {
			t.Fatalf("%d points of %s, want %d", len(points), time.Duration(width), want)
		}
		return points
	}
	one := entries[0].Sum
	nulls := tally.Shares{"email": {Nulls: 2, Total: 8}}
	want := tally.Point{Topic: "orders", Start: watchStart, Sum: one.Plus(one), Nulls: nulls, NullsByVersion: map[string]tally.Shares{"1": nulls}}
	if got := series(store.Minutes, 50)[0]; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if hours := series(store.Hours, 2); hours[0].Flagged != 62 || hours[1].Nulls["email"].Total != 80 {
		t.Errorf("got %+v", hours)
	}
	recent, err := s.Totals(ctx, "orders", 3*time.Minute, afterStart(100))
	must(t, err)
	if len(recent) != 1 || recent["orders"] != one {
		t.Errorf("the last minutes come to %+v", recent)
	}

	must(t, s.Prune(ctx, afterStart(7*60)))
	series(store.Minutes, 20)
	day, err := s.Totals(ctx, "", 24*time.Hour, afterStart(7*60))
	must(t, err)
	if len(day) != 51 || day["orders"].Flagged != 102 {
		t.Errorf("the day comes to %d topics, and %+v", len(day), day["orders"])
	}
	must(t, s.Prune(ctx, watchStart.AddDate(0, 0, 36)))
	series(store.Hours, 0)
}

func TestWatchesAndCoverageAreReplaced(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	w := incident.Evaluator{Health: incident.Health{Topic: "orders"}}
	for minute := range 2 {
		w.Add(incident.TopicRules{}, countsAt("orders", afterStart(minute)), afterStart(minute))
		must(t, s.SaveWatches(ctx, []*incident.Evaluator{&w, {Health: incident.Health{Topic: "gone"}}}))
		must(t, s.SaveCoverage(ctx, incident.Coverage{Horizon: afterStart(minute)}))
	}
	health, err := s.Health(ctx, "orders")
	must(t, errors.Join(err, s.DeleteWatch(ctx, "gone")))
	watches, err := s.Watches(ctx)
	must(t, err)
	coverage, err := s.Coverage(ctx)
	must(t, err)
	if !reflect.DeepEqual(health, []incident.Health{w.Health}) || !reflect.DeepEqual(watches, []incident.Evaluator{w}) || !coverage.Horizon.Equal(afterStart(1)) {
		t.Errorf("got %+v, %+v and %+v", health, watches, coverage)
	}
}

func TestIncidentsAreOnePerTopicAndBounded(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	save := func(c *incident.Tracked, steps int) error {
		return s.Tx(ctx, store.LockIncidents, func(q store.Queries) error {
			return q.SaveCase(ctx, c, incident.Change{Steps: make([]incident.Step, steps)}, watchStart)
		})
	}
	open := func(topic, owner string) *incident.Tracked {
		return &incident.Tracked{Incident: incident.Incident{Topic: topic, Owner: owner}, Notified: incident.Notified{Owner: owner}}
	}
	first := open("orders", "payments")
	must(t, save(first, 501))
	if save(open("orders", "payments"), 0) == nil {
		t.Error("a topic has two open incidents")
	}
	first.Resolved = watchStart
	must(t, errors.Join(save(first, 0), save(open("orders", "payments"), 1), save(open("refunds", "finance"), 1)))
	for filter, want := range map[store.IncidentFilter]string{
		{}: "32", {Resolved: true}: "321", {Resolved: true, Topic: "orders"}: "21", {Owner: "payments"}: "2", {Limit: 1}: "3",
	} {
		found, err := s.Incidents(ctx, filter)
		must(t, err)
		got := ""
		for _, i := range found {
			got += fmt.Sprint(i.ID)
		}
		if got != want {
			t.Errorf("%+v selects %s, want %s", filter, got, want)
		}
	}

	must(t, s.Audit(ctx, store.AuditEntry{At: watchStart}))
	for _, c := range []struct{ days, history, audit int }{{89, 500, 1}, {91, 0, 1}, {401, 0, 0}} {
		must(t, s.Prune(ctx, watchStart.AddDate(0, 0, c.days)))
		_, gone := s.Case(ctx, first.ID)
		history, err1 := s.History(ctx, first.ID)
		audit, err2 := s.AuditLog(ctx, "", 10)
		cases, err3 := s.OpenCases(ctx)
		must(t, errors.Join(err1, err2, err3))
		if errors.Is(gone, store.ErrNotFound) != (c.history == 0) || len(history) != c.history || len(audit) != c.audit || len(cases) != 2 {
			t.Errorf("after %d days: %v, %d steps, %d audit entries and %d open", c.days, gone, len(history), len(audit), len(cases))
		}
	}
}

func TestAnHourHasSixtyMinutes(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	var entries []tally.Entry
	for minute := range 90 {
		entries = append(entries, tally.Entry{Key: tally.Key{Topic: "orders"}, Sum: tally.Sum{Accepted: 1}, LastSeen: watchStart.Add(-time.Duration(minute) * time.Minute)})
	}
	must(t, s.AddCounts(ctx, entries))
	totals, err := s.Totals(ctx, "", time.Hour, watchStart.Add(30*time.Second))
	must(t, err)
	if totals["orders"].Accepted != 60 {
		t.Errorf("the last hour has %d minutes", totals["orders"].Accepted)
	}
}

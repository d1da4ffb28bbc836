package tally

import (
	"reflect"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"contractgateway/validate"
)

var (
	now  = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	web  = Key{Topic: "orders", Version: "1", Producer: "web"}
	note = []validate.NullField{{Path: "note"}}
)

func required(fields ...string) (violations []validate.Violation) {
	for _, field := range fields {
		violations = append(violations, validate.Violation{Code: validate.CodeRequired, Field: field})
	}
	return violations
}

// mixed is a batch of ten good records and a bad one.
func mixed(key Key, nullFields []validate.NullField) *Batch {
	var b Batch
	keyCounts := b.For(key, "payments", nullFields)
	keyCounts.Good, keyCounts.Stale, keyCounts.Untimed, keyCounts.Unknown, keyCounts.Tombstones = 10, 1, 2, 3, 4
	for i := range keyCounts.Nulls {
		keyCounts.Nulls[i] = validate.NullCount{Nulls: 5, Total: 6}
	}
	keyCounts.AddViolations(required("id"))
	return &b
}

func TestACauseCountsRecordsNotViolations(t *testing.T) {
	var keyCounts KeyCounts
	keyCounts.AddViolations(required("items[].sku", "id", "items[].sku"))
	keyCounts.AddViolations(required("id"))
	want := []Cause{{Code: validate.CodeRequired, Field: "items[].sku", Records: 1}, {Code: validate.CodeRequired, Field: "id", Records: 2}}
	if keyCounts.Bad != 2 || !slices.Equal(keyCounts.Causes, want) {
		t.Errorf("got %+v", keyCounts)
	}
}

func TestResetLeavesNothingBehind(t *testing.T) {
	b := mixed(web, note)
	b.Reset()
	want := KeyCounts{Key: web, Owner: "new", NullFields: note, Nulls: []validate.NullCount{{}}, Causes: []Cause{}}
	if got := b.For(web, "new", note); len(b.PerKey) != 1 || !reflect.DeepEqual(*got, want) {
		t.Errorf("got %+v", b.PerKey)
	}
}

func TestOutcomes(t *testing.T) {
	written := Counts{Sum: Sum{Accepted: 20, Stale: 2, Untimed: 4, Unknown: 6, Tombstones: 8}, Nulls: []validate.NullCount{{Nulls: 10, Total: 12}}, LastLanded: now}
	observed, filtered := written, written
	observed.Flagged, filtered.Diverted = 2, 2
	for outcome, want := range map[Outcome]Counts{Observed: observed, Filtered: filtered, Rejected: {Sum: Sum{Rejected: 2, Withheld: 20}, Nulls: []validate.NullCount{{}}}} {
		want.Key, want.Owner, want.NullFields, want.LastSeen, want.Markers = web, "payments", note, now, 2
		want.Causes = []Cause{{Code: validate.CodeRequired, Field: "id", Records: 2}}
		var aggregator Aggregator
		b := mixed(web, note)
		aggregator.Commit(b, outcome, now.Add(-time.Second))
		aggregator.Commit(b, outcome, now)
		b.Reset()
		b.For(web, "reused", note).AddViolations(required("other"))
		if got := aggregator.Drain(); !reflect.DeepEqual(got, []Counts{want}) || len(aggregator.Drain()) != 0 {
			t.Errorf("outcome %d:\n got %+v\nwant %+v", outcome, got, want)
		}
	}
}

func TestBadRecordsLandOnlyUnderObserve(t *testing.T) {
	var b Batch
	b.For(web, "payments", nil).AddViolations(required("id"))
	for _, outcome := range []Outcome{Observed, Filtered} {
		var aggregator Aggregator
		aggregator.Commit(&b, outcome, now)
		if written := aggregator.Drain()[0].LastLanded; written.Equal(now) != (outcome == Observed) {
			t.Errorf("outcome %d: last landed at %s", outcome, written)
		}
	}
}

func TestOnlyDifferingRevisionsAreKeptApart(t *testing.T) {
	var aggregator Aggregator
	for _, nullFields := range [][]validate.NullField{note, slices.Clone(note), {{Path: "coupon"}, {Path: "note"}}, nil, note} {
		aggregator.Commit(mixed(web, nullFields), Filtered, now)
	}
	accepted := map[int]int64{}
	drained := aggregator.Drain()
	for _, counts := range drained {
		accepted[len(counts.Nulls)] = counts.Accepted
	}
	if len(drained) != 3 || !reflect.DeepEqual(accepted, map[int]int64{0: 10, 1: 30, 2: 10}) {
		t.Errorf("got %+v", drained)
	}
}

func TestABatchIsBounded(t *testing.T) {
	var b Batch
	for i := range 1000 {
		b.For(Key{Topic: "orders", Version: "1", Producer: strconv.Itoa(i)}, "payments", nil).AddViolations(required(strconv.Itoa(i)))
	}
	rest := b.PerKey[len(b.PerKey)-1]
	if len(b.PerKey) != maxBatchSenders+1 || rest.Key != (Key{Topic: "orders", Version: "1", Producer: Other}) || rest.Bad != 1000-maxBatchSenders {
		t.Fatalf("got %d lines, the last with %d records of %v", len(b.PerKey), rest.Bad, rest.Key)
	}
	if want := (Cause{Code: validate.CodeRequired, Field: Other, Records: 1000 - maxBatchSenders - maxCauses}); len(rest.Causes) != maxCauses+1 || rest.Causes[maxCauses] != want {
		t.Errorf("got causes %+v", rest.Causes)
	}
	if b.For(Key{Topic: "orders", Version: "1", Producer: "0"}, "payments", nil).Producer != "0" {
		t.Error("a producer that had a line lost it")
	}
}

func TestABookIsBoundedAndLosesNoCount(t *testing.T) {
	const keys = 3 * maxKeys
	for name, tc := range map[string]struct {
		key  func(name string) Key
		want int
	}{
		"producers": {func(name string) Key { return Key{Topic: "orders", Version: "1", Producer: name} }, maxKeys + 2},
		"topics":    {func(name string) Key { return Key{Topic: name, Version: "", Producer: "web"} }, 2*maxKeys + 2},
	} {
		var aggregator Aggregator
		for i := range keys {
			aggregator.Commit(mixed(tc.key(strconv.Itoa(i)), nil), Filtered, now)
		}
		aggregator.Commit(mixed(Key{Topic: "refunds", Version: "1", Producer: "web"}, nil), Filtered, now)
		drained, diverted := aggregator.Drain(), int64(0)
		for _, counts := range drained {
			diverted += counts.Diverted
		}
		if len(drained) != tc.want || diverted != keys+1 || !slices.ContainsFunc(drained, func(c Counts) bool { return c.Topic == "refunds" }) {
			t.Errorf("%s: %d keys hold %d records, or a topic with a contract lost its name", name, len(drained), diverted)
		}
	}
}

func TestDrainingWhileCommitting(t *testing.T) {
	var (
		aggregator  Aggregator
		connections sync.WaitGroup
		accepted    int64
	)
	for range 4 {
		connections.Go(func() {
			for range 500 {
				aggregator.Commit(mixed(web, note), Filtered, now)
			}
		})
	}
	for round := range 100 {
		if round == 99 {
			connections.Wait()
		}
		for _, counts := range aggregator.Drain() {
			accepted += counts.Accepted
		}
	}
	if accepted != 4*500*10 {
		t.Errorf("drained %d records", accepted)
	}
}

func TestInterleavedEventTypesKeepTheirProducers(t *testing.T) {
	var keys []Key
	for event := range 500 {
		for _, producer := range []string{"web", "app", "batch"} {
			keys = append(keys, Key{Topic: "orders", Version: "1", Producer: producer, Event: strconv.Itoa(event)})
		}
	}
	var b Batch
	fill := func() {
		b.Reset()
		for range 2 {
			for _, key := range keys {
				b.For(key, "payments", nil).Good++
			}
		}
	}
	if allocations := testing.AllocsPerRun(2, fill); allocations > 0 || len(b.PerKey) != len(keys) {
		t.Fatalf("the batch has %d keys after %v allocations, want %d after none", len(b.PerKey), allocations, len(keys))
	}
	for i, counts := range b.PerKey {
		if counts.Key != keys[i] || counts.Good != 2 {
			t.Fatalf("%v has %d records, want 2 for %v", counts.Key, counts.Good, keys[i])
		}
	}
	for producer := range 20 {
		for event := range 500 {
			b.For(Key{Topic: "orders", Version: "1", Producer: strconv.Itoa(producer), Event: strconv.Itoa(event)}, "payments", nil)
		}
	}
	if len(b.PerKey) != maxBatchKeys+500 {
		t.Errorf("the batch has %d keys, want the limit and one more for each event type", len(b.PerKey))
	}
}

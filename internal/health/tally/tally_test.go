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
	line := b.Line(key, "payments", nullFields)
	line.Good, line.Stale, line.Untimed, line.Unknown, line.Tombstones = 10, 1, 2, 3, 4
	for i := range line.Nulls {
		line.Nulls[i] = validate.NullCount{Nulls: 5, Total: 6}
	}
	line.AddViolations(required("id"))
	return &b
}

func TestACauseCountsRecordsNotViolations(t *testing.T) {
	var line Line
	line.AddViolations(required("items[].sku", "id", "items[].sku"))
	line.AddViolations(required("id"))
	want := []Cause{{Code: validate.CodeRequired, Field: "items[].sku", Records: 1}, {Code: validate.CodeRequired, Field: "id", Records: 2}}
	if line.Bad != 2 || !slices.Equal(line.Causes, want) {
		t.Errorf("got %+v", line)
	}
}

func TestResetLeavesNothingBehind(t *testing.T) {
	b := mixed(web, note)
	b.Reset()
	want := Line{Key: web, Owner: "new", NullFields: note, Nulls: []validate.NullCount{{}}, Causes: []Cause{}}
	if got := b.Line(web, "new", note); len(b.Lines) != 1 || !reflect.DeepEqual(*got, want) {
		t.Errorf("got %+v", b.Lines)
	}
}

func TestOutcomes(t *testing.T) {
	landed := Counts{Sum: Sum{Accepted: 20, Stale: 2, Untimed: 4, Unknown: 6, Tombstones: 8}, Nulls: []validate.NullCount{{Nulls: 10, Total: 12}}, LastLanded: now}
	observed, filtered := landed, landed
	observed.Flagged, filtered.Diverted = 2, 2
	for outcome, want := range map[Outcome]Counts{Observed: observed, Filtered: filtered, Rejected: {Sum: Sum{Rejected: 2, Withheld: 20}, Nulls: []validate.NullCount{{}}}} {
		want.Key, want.Owner, want.NullFields, want.LastSeen, want.Markers = web, "payments", note, now, 2
		want.Causes = []Cause{{Code: validate.CodeRequired, Field: "id", Records: 2}}
		var book Book
		b := mixed(web, note)
		book.Commit(b, outcome, now.Add(-time.Second))
		book.Commit(b, outcome, now)
		b.Reset()
		b.Line(web, "reused", note).AddViolations(required("other"))
		if got := book.Drain(); !reflect.DeepEqual(got, []Counts{want}) || len(book.Drain()) != 0 {
			t.Errorf("outcome %d:\n got %+v\nwant %+v", outcome, got, want)
		}
	}
}

func TestBadRecordsLandOnlyUnderObserve(t *testing.T) {
	var b Batch
	b.Line(web, "payments", nil).AddViolations(required("id"))
	for _, outcome := range []Outcome{Observed, Filtered} {
		var book Book
		book.Commit(&b, outcome, now)
		if landed := book.Drain()[0].LastLanded; landed.Equal(now) != (outcome == Observed) {
			t.Errorf("outcome %d: last landed at %s", outcome, landed)
		}
	}
}

func TestOnlyDifferingRevisionsAreKeptApart(t *testing.T) {
	var book Book
	for _, nullFields := range [][]validate.NullField{note, slices.Clone(note), {{Path: "coupon"}, {Path: "note"}}, nil, note} {
		book.Commit(mixed(web, nullFields), Filtered, now)
	}
	accepted := map[int]int64{}
	drained := book.Drain()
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
		b.Line(Key{"orders", "1", strconv.Itoa(i)}, "payments", nil).AddViolations(required(strconv.Itoa(i)))
	}
	rest := b.Lines[len(b.Lines)-1]
	if len(b.Lines) != maxLines+1 || rest.Key != (Key{"orders", "1", Other}) || rest.Bad != 1000-maxLines {
		t.Fatalf("got %d lines, the last with %d records of %v", len(b.Lines), rest.Bad, rest.Key)
	}
	if want := (Cause{Code: validate.CodeRequired, Field: Other, Records: 1000 - maxLines - maxCauses}); len(rest.Causes) != maxCauses+1 || rest.Causes[maxCauses] != want {
		t.Errorf("got causes %+v", rest.Causes)
	}
	if b.Line(Key{"orders", "1", "0"}, "payments", nil).Producer != "0" {
		t.Error("a producer that had a line lost it")
	}
}

func TestABookIsBoundedAndLosesNoCount(t *testing.T) {
	const keys = 3 * maxKeys
	for name, tc := range map[string]struct {
		key  func(name string) Key
		want int
	}{
		"producers": {func(name string) Key { return Key{"orders", "1", name} }, maxKeys + 2},
		"topics":    {func(name string) Key { return Key{name, "", "web"} }, 2*maxKeys + 2},
	} {
		var book Book
		for i := range keys {
			book.Commit(mixed(tc.key(strconv.Itoa(i)), nil), Filtered, now)
		}
		book.Commit(mixed(Key{"refunds", "1", "web"}, nil), Filtered, now)
		drained, diverted := book.Drain(), int64(0)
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
		book        Book
		connections sync.WaitGroup
		accepted    int64
	)
	for range 4 {
		connections.Go(func() {
			for range 500 {
				book.Commit(mixed(web, note), Filtered, now)
			}
		})
	}
	for round := range 100 {
		if round == 99 {
			connections.Wait()
		}
		for _, counts := range book.Drain() {
			accepted += counts.Accepted
		}
	}
	if accepted != 4*500*10 {
		t.Errorf("drained %d records", accepted)
	}
}

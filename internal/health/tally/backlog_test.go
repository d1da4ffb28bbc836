package tally

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"contractgateway/validate"
)

func TestBacklogKeepsEveryRecordWithinItsBounds(t *testing.T) {
	for name, c := range map[string]struct{ flushes, producers int }{"long": {2000, 1}, "wide": {15, 10_000}} {
		t.Run(name, func(t *testing.T) {
			var b Backlog
			for i := range c.flushes {
				at := now.Add(time.Duration(i) * time.Second)
				counts := make([]Counts, c.producers)
				for p := range counts {
					counts[p] = Counts{
						Key: Key{Topic: "orders", Version: "1", Producer: strconv.Itoa(i*c.producers + p)}, Sum: Sum{Accepted: 2}, LastSeen: at,
						NullFields: note, Nulls: []validate.NullCount{{Nulls: 1, Total: 2}},
					}
				}
				b.Add(counts, at)
				b.Add(nil, at.Add(time.Millisecond))
				if len(b.flushes) > maxFlushes || b.entries() > maxEntries {
					t.Fatalf("%d flushes wait, with %d entries", len(b.flushes), b.entries())
				}
				_ = b.Send(func(f Flush) error {
					if !f.Counted.Equal(now) || len(f.Entries) != c.producers {
						t.Fatal("the flush that the store may have has changed")
					}
					return errors.New("down")
				})
			}
			var total Entry
			var last time.Time
			err := b.Send(func(f Flush) error {
				for _, e := range f.Entries {
					total.add(e)
					if !e.LastSeen.After(last) || e.LastSeen.After(f.Counted) {
						t.Fatalf("a record of %s is in the flush from %s to %s", e.LastSeen, last, f.Counted)
					}
				}
				last = f.Counted
				return nil
			})
			if records := int64(2 * c.flushes * c.producers); err != nil || len(b.flushes) > 0 || total.Accepted != records || total.Nulls["note"] != (Share{records / 2, records}) {
				t.Errorf("got %+v and %v, want %d records", total, err, records)
			}
		})
	}
}

func TestABatchRejectedForItsNullsStillCountsThem(t *testing.T) {
	b := Batch{NonTransactional: true}
	keyCounts := b.For(web, "payments", note)
	keyCounts.Good, keyCounts.Nulls[0] = 99, validate.NullCount{Nulls: 1, Total: 100}
	keyCounts.AddViolations([]validate.Violation{{Code: validate.CodeNullSLA, Field: "note"}})
	var aggregator Aggregator
	aggregator.Commit(&b, Rejected, now)
	if got := aggregator.Drain()[0].entry(); got.Accepted != 0 || got.Nulls["note"] != (Share{1, 100}) || got.Markers != 0 {
		t.Errorf("got %+v", got)
	}
}

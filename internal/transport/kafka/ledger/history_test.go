package ledger

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func dropping(sequence, count int32, indexes ...int32) *batchRecord {
	b := &batchRecord{Entry: Entry{Span: Span{sequence, count}}}
	for _, index := range indexes {
		b.Dropped.Add(index)
	}
	return b
}

func historyOf(batches ...*batchRecord) (h history) {
	for _, b := range batches {
		h, _ = h.with(b)
	}
	return h
}

func TestDrops(t *testing.T) {
	want := []int32{0, 7, 8, 1000}
	drops := dropping(0, 2000, 1000, 0, 8, 7, 8).Dropped
	for index := range int32(2000) {
		if drops.Has(index) != slices.Contains(want, index) {
			t.Errorf("Has(%d) is %t", index, drops.Has(index))
		}
	}
	if drops.Len() != 4 {
		t.Errorf("Len is %d", drops.Len())
	}
}

func TestHistoryIgnoresALateDecision(t *testing.T) {
	var h history
	for i := range int32(keptEntries + 1) {
		h, _ = h.with(dropping(100*(i+1), 10, 0))
	}
	otherTerm := dropping(5000, 1, 0)
	otherTerm.Term = 1
	for name, late := range map[string]*batchRecord{
		"the same batch":      dropping(500, 10, 1, 2),
		"its first record":    dropping(495, 6, 0),
		"its last record":     dropping(509, 5, 0),
		"around it":           dropping(490, 30, 0),
		"one no longer kept":  dropping(100, 10, 1),
		"before all that are": dropping(50, 10, 1),
		"of another term":     otherTerm,
	} {
		if next, changed := h.with(late); changed || !reflect.DeepEqual(next, h) {
			t.Errorf("%s changed the history", name)
		}
	}
	for _, unknowable := range []int32{100, 505} {
		if mapped, ok := h.upstream(unknowable); ok {
			t.Errorf("%d maps to %d", unknowable, mapped)
		}
	}
}

func TestAVoidCountsOnlyAtItsRevision(t *testing.T) {
	h := historyOf(dropping(0, 5, 0), dropping(5, 5, 0), dropping(10, 5, 0))
	h.Revision = 3
	if _, changed := h.without(&voidRecord{From: 5, Revision: 2}); changed {
		t.Error("a void cancelled entries that its writer had not seen")
	}
	voided, _ := h.without(&voidRecord{From: 5, Revision: 3})
	if mapped, _ := voided.upstream(15); mapped != 14 || voided.Term != 1 {
		t.Errorf("15 maps to %d in term %d", mapped, voided.Term)
	}
	replacement := dropping(5, 2, 0, 1)
	replacement.Term = 1
	voided.with(replacement)
	if mapped, _ := h.upstream(15); mapped != 12 {
		t.Errorf("the earlier value was changed in place: 15 maps to %d", mapped)
	}
}

// The model counts in 64 bits and forgets nothing. Each run goes around the
// sequence numbers three times, with windows of batches logged in any order.
func TestMappingAgreesWithAModel(t *testing.T) {
	type modelled struct {
		*batchRecord
		upstream int32
	}
	for seed := range uint64(24) {
		var (
			random        = rand.New(rand.NewPCG(seed, 1))
			h             history
			sent, dropped = random.Int64N(1 << 31), int64(0)
			recent        []modelled
			// Some producers turn bad late or never, after a spell in which every batch was logged.
			turnsBad    = sent + []int64{0, 0, 1 << 31, math.MaxInt64 / 2}[seed%4]
			logAllUntil = sent + 20_000_000*int64(seed%3)
		)
		for end := sent + 3<<31; sent < end; {
			var logged []*batchRecord
			for range 1 + random.IntN(MaxOutstanding) {
				b := dropping(int32(sent%(1<<31)), 1+random.Int32N(1_000_000))
				for sent >= turnsBad && random.IntN(2+200*int(seed%2)) == 0 {
					b.Dropped.Add(random.Int32N(min(b.Count, 64)))
				}
				if b.Dropped != nil || sent < logAllUntil || h.needsEntry(b.Sequence) {
					logged = append(logged, b)
				}
				recent = append(recent, modelled{b, int32((sent - dropped) % (1 << 31))})
				sent, dropped = sent+int64(b.Count), dropped+int64(b.Dropped.Len())
			}
			for _, i := range random.Perm(len(logged)) {
				var changed bool
				h, changed = h.with(logged[i])
				if !changed {
					t.Fatalf("seed %d: the entry at %d was ignored", seed, logged[i].Sequence)
				}
			}
			recent = recent[max(0, len(recent)-MaxOutstanding):]
			for _, b := range recent {
				mapped, ok := h.upstream(b.Sequence)
				entry, found := h.overlapping(b.Span)
				if !ok || mapped != b.upstream || (found || b.Dropped != nil) && !entry.equal(b.Entry) {
					t.Fatalf("seed %d: %d maps to %d (%t) by entry %+v, want %d", seed, b.Sequence, mapped, ok, entry.Span, b.upstream)
				}
			}
			if len(h.Entries) > keptEntries {
				t.Fatalf("seed %d: %d entries are kept", seed, len(h.Entries))
			}
		}
	}
}

func TestEntriesForWrappingAreRare(t *testing.T) {
	clean, dirty := historyOf(dropping(0, 1)), historyOf(dropping(0, 1, 0))
	for _, h := range []history{clean, dirty} {
		if h.needsEntry(maxEntryGap) || !h.needsEntry(maxEntryGap+1) {
			t.Errorf("renumbered %t: no entry is needed just after the gap", h.Renumbered)
		}
	}
	if (history{}).needsEntry(1 << 29) {
		t.Error("a stream without entries needs an entry")
	}
	// Under observe, a stream without drops gets no entries, and so can move far past its old ones.
	if !clean.needsEntry(1<<30 + 5) {
		t.Error("entries half a lap behind are left to come round again")
	}
}

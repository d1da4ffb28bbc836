package ledger

import (
	"math"
	"slices"
)

const (
	// MaxOutstanding is how many batches of a stream may await their responses. It is also how many of a
	// producer's latest batches a broker recognises as duplicates.
	MaxOutstanding = 5
	// keptEntries covers every batch that can still be retried, even after MaxOutstanding entries were voided.
	keptEntries = 2 * MaxOutstanding

	// Sequence numbers wrap at 2^31, so only numbers that are close together can be compared. A stream with
	// entries therefore gets a new entry at least every maxEntryGap records, and keeps no entry that is more
	// than keptSpan records behind its newest.
	maxEntryGap = 1 << 26
	keptSpan    = 1 << 28
)

func advance(sequence, by int32) int32 { return (sequence + by) & math.MaxInt32 }

// distance is how far a is after b, modulo 2^31.
func distance(a, b int32) int32 { return (a - b) << 1 >> 1 }

func (s Span) end() int32 { return advance(s.Sequence, s.Count) }

func (s Span) overlaps(other Span) bool {
	return distance(s.end(), other.Sequence) > 0 && distance(other.end(), s.Sequence) > 0
}

// history is the ledger's state for one stream. It is never changed in place, and its zero value is a stream
// without entries.
type history struct {
	// Entries are the stream's newest entries, in sequence order.
	Entries []Entry `json:"entries"`
	// Floor is the sequence number at which the older, discarded entries end. Before is how many records those
	// entries dropped, modulo 2^31.
	Floor  *int32 `json:"floor,omitempty"`
	Before int32  `json:"before"`
	// Renumbered is set once a record of the stream has been dropped.
	Renumbered bool `json:"renumbered"`
	// Term counts how often entries of the stream were voided.
	Term int32 `json:"term"`
	// Revision is one more than the ledger offset of the stream's last change, and At is that change's time.
	Revision int64 `json:"revision"`
	At       int64 `json:"at"`
}

// around returns the history without its entries if they are too far from sequence to compare. That happens only
// to a stream without drops, which gets no new entries while its topic is not enforced.
func (h history) around(sequence int32) history {
	if h.Renumbered || len(h.Entries) == 0 {
		return h
	}
	d := distance(sequence, h.Entries[len(h.Entries)-1].Sequence)
	if d > keptSpan || d < -keptSpan {
		h.Entries, h.Floor = nil, nil
	}
	return h
}

// upstream converts a client's sequence number to the broker's, by subtracting the records dropped before it. It
// fails for a number in the middle of an entry or below Floor.
func (h history) upstream(sequence int32) (mapped int32, ok bool) {
	h = h.around(sequence)
	if h.Floor != nil && distance(sequence, *h.Floor) < 0 {
		return 0, false
	}
	dropped := h.Before
	for _, e := range h.Entries {
		if distance(sequence, e.Sequence) <= 0 {
			break
		}
		if distance(sequence, e.end()) < 0 {
			return 0, false
		}
		dropped += e.Dropped.Len()
	}
	return advance(sequence, -dropped), true
}

// belowFloor reports whether span lies wholly among the entries that are no longer kept.
func (h history) belowFloor(span Span) bool {
	floor := h.around(span.Sequence).Floor
	return floor != nil && distance(span.end(), *floor) <= 0
}

// brokerHolds reports whether a broker has written every record of span that was not dropped. next is the
// sequence number that the broker expects, and seen is false if it knows nothing of the stream.
func (h history) brokerHolds(span Span, next int32, seen bool) bool {
	end := span.end()
	if h.belowFloor(span) {
		end = *h.Floor
	}
	mapped, placed := h.upstream(end)
	if !seen {
		return placed && mapped == 0
	}
	return placed && distance(mapped, next) <= 0
}

// overlapping finds the first entry that shares a sequence number with span.
func (h history) overlapping(span Span) (Entry, bool) {
	for _, e := range h.around(span.Sequence).Entries {
		if e.overlaps(span) {
			return e, true
		}
	}
	return Entry{}, false
}

// reaches reports whether any entry ends after sequence.
func (h history) reaches(sequence int32) bool {
	entries := h.around(sequence).Entries
	return len(entries) > 0 && distance(entries[len(entries)-1].end(), sequence) > 0
}

// needsEntry reports whether a batch must be logged to keep the newest entry within maxEntryGap. Streams without
// drops need this too, or their old entries would seem to lie ahead once the sequence numbers wrap.
func (h history) needsEntry(sequence int32) bool {
	if len(h.Entries) == 0 {
		return h.Renumbered || h.Floor != nil
	}
	d := distance(sequence, h.Entries[len(h.Entries)-1].Sequence)
	return d > maxEntryGap || d < -keptSpan
}

// with returns the history with an entry added, unless an existing entry covers any of its records.
func (h history) with(b *batchRecord) (next history, changed bool) {
	_, placed := h.upstream(b.Sequence)
	_, taken := h.overlapping(b.Span)
	if taken || !placed || b.Term != h.Term {
		return h, false
	}
	h = h.around(b.Sequence)
	at, _ := slices.BinarySearchFunc(h.Entries, b.Sequence, func(e Entry, sequence int32) int {
		return int(distance(e.Sequence, sequence))
	})
	h.Entries = slices.Concat(h.Entries[:at], []Entry{b.Entry}, h.Entries[at:])
	h.Renumbered = h.Renumbered || len(b.Dropped) > 0

	newest := h.Entries[len(h.Entries)-1].Sequence
	for len(h.Entries) > keptEntries || distance(newest, h.Entries[0].Sequence) > keptSpan {
		oldest := h.Entries[0]
		h.Before = advance(h.Before, oldest.Dropped.Len())
		h.Floor = new(oldest.end())
		h.Entries = h.Entries[1:]
	}
	return h, true
}

// without returns the history without the entries that a void cancels.
func (h history) without(v *voidRecord) (next history, changed bool) {
	if v.Revision != h.Revision || !h.reaches(v.From) {
		return h, false
	}
	for h.reaches(v.From) {
		h.Entries = h.Entries[:len(h.Entries)-1]
	}
	h.Term++
	return h, true
}

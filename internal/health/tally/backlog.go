package tally

import (
	"slices"
	"time"
)

const (
	// A Backlog holds at most maxFlushes flushes, with at most maxEntries entries in total.
	maxFlushes = 256
	maxEntries = 100_000
)

// Entry holds one key's record counts in the form that replicas share through the registry. Its null counts are indexed
// by field path, so entries from different revisions of a contract can be added together.
type Entry struct {
	Key
	Revision uint64 `json:"Revision,omitempty"`
	Sum
	Future      int64     `json:"Future,omitempty"`
	Unconfirmed int64     `json:"Unconfirmed,omitempty"`
	Unresolved  int64     `json:"Unresolved,omitempty"`
	Nulls       Shares    `json:"Nulls,omitempty"`
	Causes      []Cause   `json:"Causes,omitempty"`
	Markers     int64     `json:"Markers,omitempty"`
	LastSeen    time.Time `json:"LastSeen"`
	LastLanded  time.Time `json:"LastLanded"`
}

func (c Counts) entry() Entry {
	e := Entry{
		Key: c.Key, Sum: c.Sum, Revision: c.Revision, Future: c.Future, Unconfirmed: c.Unconfirmed, Unresolved: c.Unresolved,
		Nulls: make(Shares, len(c.Nulls)), Causes: slices.Clone(c.Causes), Markers: c.Markers, LastSeen: c.LastSeen, LastLanded: c.LastLanded,
	}
	for i, n := range c.Nulls {
		// Hundreds of event types can share the same optional fields, so an event type keeps only the rates that have a limit.
		if n.Total > 0 && (c.Event == "" || c.NullFields[i].MaxNull != nil) {
			e.Nulls[c.NullFields[i].Path] = Share(n)
		}
	}
	return e
}

func (e *Entry) add(other Entry) {
	e.Sum, e.Nulls, e.Causes = e.Plus(other.Sum), e.Nulls.Plus(other.Nulls), AddCauses(e.Causes, other.Causes)
	e.Markers += other.Markers
	e.Future += other.Future
	e.Unresolved += other.Unresolved
	e.Unconfirmed += other.Unconfirmed
	if other.LastSeen.After(e.LastSeen) {
		e.Revision = other.Revision
	}
	e.LastSeen, e.LastLanded = Later(e.LastSeen, other.LastSeen), Later(e.LastLanded, other.LastLanded)
}

// AddCauses adds more to causes. Once there are maxCauses, new causes are counted under the field Other.
func AddCauses(causes, more []Cause) []Cause {
	for _, cause := range more {
		causes = addCause(causes, cause)
	}
	return causes
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// Flush holds what one replica counted between its previous flush and the time Counted.
type Flush struct {
	Counted time.Time `json:"Counted"`
	Entries []Entry   `json:"Entries"`
}

// Backlog queues a replica's flushes until the registry has stored them. When it is full, it merges neighbouring
// flushes, which loses precision in time but no counts. The zero value is ready to use.
type Backlog struct{ flushes []Flush }

// Add queues a flush of counts. The time counted must be later than that of the previous call.
func (b *Backlog) Add(counts []Counts, counted time.Time) {
	flush := Flush{Counted: counted}
	for _, c := range counts {
		flush.Entries = append(flush.Entries, c.entry())
	}
	if last := len(b.flushes) - 1; last > 0 && len(b.flushes[last].Entries) == 0 {
		b.flushes = b.flushes[:last] // An empty flush only advances the time, as the new one does too.
	}
	b.flushes = append(b.flushes, flush)
	for len(b.flushes) > 2 && (len(b.flushes) > maxFlushes || b.entries() > maxEntries) {
		b.mergeClosest()
	}
}

func (b *Backlog) entries() (count int) {
	for _, flush := range b.flushes {
		count += len(flush.Entries)
	}
	return count
}

// mergeClosest merges the two neighbouring flushes that cover the shortest time. It never changes the oldest flush,
// because the registry may have stored that one already.
func (b *Backlog) mergeClosest() {
	span := func(i int) time.Duration { return b.flushes[i+1].Counted.Sub(b.flushes[i-1].Counted) }
	at := 1
	for i := 2; i < len(b.flushes)-1; i++ {
		if span(i) < span(at) {
			at = i
		}
	}
	var merged []Entry
	index := map[Key]int{}
	for _, e := range slices.Concat(b.flushes[at].Entries, b.flushes[at+1].Entries) {
		e.Key = boundedKey(index, e.Key)
		if i, known := index[e.Key]; known {
			merged[i].add(e)
		} else {
			index[e.Key], merged = len(merged), append(merged, e)
		}
	}
	b.flushes[at+1].Entries = merged
	b.flushes = slices.Delete(b.flushes, at, at+1)
}

// Waiting returns the flushes that have not been sent, oldest first.
func (b *Backlog) Waiting() []Flush { return slices.Clone(b.flushes) }

// Send calls send for each flush, oldest first, and stops at the first error. The next call retries the failed flush,
// unchanged.
func (b *Backlog) Send(send func(Flush) error) error {
	for len(b.flushes) > 0 {
		if err := send(b.flushes[0]); err != nil {
			return err
		}
		b.flushes = slices.Delete(b.flushes, 0, 1)
	}
	return nil
}

package gate

import (
	"context"
	"errors"
	"fmt"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/format/confluent"
	"contractgateway/internal/format/schema"
)

// Schemas is the cache of a Schema Registry's schemas. Judge calls only the methods that never wait.
type Schemas interface {
	// Known returns what is in memory. A miss may start a look-up in the background, from a small allowance.
	Known(topic string, id confluent.ID) (schema.Entry, bool)
	// Request is Known for a caller that will wait for the schema, so that allowance does not apply.
	Request(topic string, id confluent.ID) (schema.Entry, bool)
	// Failing reports whether the Schema Registry was down at the last request.
	Failing() bool
	// Chose queues the version that was chosen for a schema, to be stored for all replicas.
	Chose(topic, fingerprint, version string)
	// Resolve waits for a look-up. An error is never the record's fault.
	Resolve(ctx context.Context, topic string, id confluent.ID) (schema.Entry, error)
}

const (
	// maxBatchIDs is the most schema ids that the records of one batch may have.
	maxBatchIDs = 256
	// maxOptionalIDs is how many more are noted for records that can fall back on an opaque version.
	maxOptionalIDs = 64
	// The cache rations look-ups that find nothing, so it may never get through a batch that has more such ids than this.
	maxUnknownIDs = 8
)

var (
	// ErrTooManyIDs is the batch's own fault, so a retry is of no use.
	ErrTooManyIDs = errors.New("the batch has too many schema ids to look up; check that the producer uses Confluent's framing and the gateway's Schema Registry")
	// ErrLookup is wrapped by every error of a look-up that may succeed later.
	ErrLookup = errors.New("the record's schema cannot be looked up")

	errNoRegistry = hint.With(errors.New("the gateway has no schema_registry"), "set `schema_registry` in gateway.yaml, and restart the gateway")
)

// Lookups holds the writer schemas of one batch. A transport notes every record and waits, before it judges any.
// The cache may forget a schema at any time, but a Gate with complete Lookups never returns Retry.
type Lookups struct {
	// entries holds each id that was noted. The entry of a missing id is empty.
	entries map[confluent.ID]schema.Entry
	missing []confluent.ID
	// recent caches ids for which needs is true. recentUsed has a bit for each slot that holds one.
	recent     *[memoSlots]confluent.ID
	recentUsed uint64
	// optional holds the ids whose records all fall back on an opaque version if there is no schema.
	optional map[confluent.ID]bool
}

// Reset empties the Lookups, and keeps their memory.
func (l *Lookups) Reset() {
	clear(l.entries)
	clear(l.optional)
	l.missing, l.recentUsed = l.missing[:0], 0
}

// Note adds the schemas that the rules need for a record's value and key. It never waits. Its only error is ErrTooManyIDs.
func (l *Lookups) Note(r *Rules, rec *Record) error {
	if rec.Value != nil {
		frame, err := confluent.Parse(rec.Value, rec.SchemaID)
		if err == nil && !l.needs(frame.ID) {
			named, _ := r.pick(rec.Version)
			if r.looksUp(rec, &frame, named) && !l.add(r, frame.ID, isOpaque(named)) {
				return ErrTooManyIDs
			}
		}
	}
	if rec.Key == nil || !anyVersion(r.Versions, hasWrittenKey) {
		return nil
	}
	frame, err := rec.keyFrame()
	if err == nil && !l.needs(frame.ID) {
		named, _ := r.pick(rec.Version)
		if r.looksUpKey(rec, named) && !l.add(r, frame.ID, false) {
			return ErrTooManyIDs
		}
	}
	return nil
}

// needs reports whether an id has been noted, and is not optional.
func (l *Lookups) needs(id confluent.ID) bool {
	at := uint(slotOf(id)) % memoSlots
	if l.recentUsed>>at&1 != 0 && l.recent[at] == id {
		return true
	}
	_, noted := l.entries[id]
	if !noted || l.optional[id] {
		return false
	}
	if l.recent == nil {
		l.recent = new([memoSlots]confluent.ID)
	}
	l.recent[at], l.recentUsed = id, l.recentUsed|1<<at
	return true
}

// add notes an id that the batch does not need yet. It reports false if the batch has too many.
func (l *Lookups) add(r *Rules, id confluent.ID, optional bool) bool {
	_, noted := l.entries[id]
	if l.entries == nil {
		l.entries, l.optional = map[confluent.ID]schema.Entry{}, map[confluent.ID]bool{}
	}
	switch {
	case optional && (noted || len(l.optional) == maxOptionalIDs):
		return true
	case optional:
		l.optional[id] = true
	case len(l.entries)-len(l.optional) == maxBatchIDs:
		return false
	case noted:
		delete(l.optional, id)
		return true
	}
	var entry schema.Entry
	known := false
	if r.Schemas != nil {
		entry, known = r.Schemas.Request(r.Topic, id)
	}
	l.entries[id] = entry
	if !known {
		l.missing = append(l.missing, id)
	}
	return true
}

// Complete reports whether every schema that was noted is there.
func (l *Lookups) Complete() bool { return len(l.missing) == 0 }

// HasIDs reports whether any id was noted. If so, a replica whose cache differs may reach other verdicts.
func (l *Lookups) HasIDs() bool { return len(l.entries) > 0 }

// HasOptionalIDs reports whether a record would pass as opaque on a replica that lacks its schema.
func (l *Lookups) HasOptionalIDs() bool { return len(l.optional) > 0 }

// MayPassUnread reports whether a record may pass as opaque here, although a replica that has its schema would validate it.
func (l *Lookups) MayPassUnread() bool {
	for id := range l.optional {
		if l.entries[id].File == nil {
			return true
		}
	}
	return len(l.optional) == maxOptionalIDs
}

// Unusable counts the ids whose records are bad because this replica found no usable schema for them.
func (l *Lookups) Unusable() (ids int) {
	for id, entry := range l.entries {
		if entry.Problem != "" && !l.optional[id] {
			ids++
		}
	}
	return ids
}

// Wait waits for the missing schemas, keeps those that it gets, and returns the first failure or ErrTooManyIDs.
// It is no failure to miss an optional id. An error never holds an id, which may be part of a record's value.
func (l *Lookups) Wait(ctx context.Context, r *Rules) (failure error) {
	if r.Schemas == nil && !l.Complete() {
		return fmt.Errorf("%w: %w", ErrLookup, errNoRegistry)
	}
	stillMissing := l.missing[:0]
	for _, id := range l.missing {
		entry, err := r.Schemas.Resolve(ctx, r.Topic, id)
		if err == nil {
			l.entries[id] = entry
			continue
		}
		stillMissing = append(stillMissing, id)
		if failure == nil && !l.optional[id] {
			failure = fmt.Errorf("%w: %w", ErrLookup, err)
		}
	}
	l.missing = stillMissing
	if failure != nil && l.Unusable() > maxUnknownIDs {
		return ErrTooManyIDs
	}
	return failure
}

func (r *Rules) known(id confluent.ID) (schema.Entry, bool) {
	if r.Schemas == nil {
		return schema.Entry{}, false
	}
	return r.Schemas.Known(r.Topic, id)
}

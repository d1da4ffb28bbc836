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
	last    confluent.ID
	// optional holds the ids whose records all fall back on an opaque version if there is no schema.
	optional map[confluent.ID]bool
}

// Reset empties the Lookups, and keeps their memory.
func (l *Lookups) Reset() {
	clear(l.entries)
	clear(l.optional)
	l.missing = l.missing[:0]
}

// Note adds the schema that the rules need for a record, if any. It never waits. Its only error is ErrTooManyIDs.
func (l *Lookups) Note(r *Rules, rec *Record) error {
	if rec.Value == nil {
		return nil
	}
	frame, err := confluent.Parse(rec.Value, rec.SchemaID)
	if err != nil || len(l.entries) > 0 && len(l.optional) == 0 && frame.ID == l.last {
		return nil
	}
	_, noted := l.entries[frame.ID]
	if noted && !l.optional[frame.ID] {
		return nil
	}
	named, _ := r.pick(rec.Version)
	if !r.looksUp(rec, &frame, named) {
		return nil
	}
	if l.entries == nil {
		l.entries, l.optional = map[confluent.ID]schema.Entry{}, map[confluent.ID]bool{}
	}
	switch optional := isOpaque(named); {
	case optional && (noted || len(l.optional) == maxOptionalIDs):
		return nil
	case optional:
		l.optional[frame.ID] = true
	case len(l.entries)-len(l.optional) == maxBatchIDs:
		return ErrTooManyIDs
	case noted:
		delete(l.optional, frame.ID)
		return nil
	}
	var entry schema.Entry
	known := false
	if r.Schemas != nil {
		entry, known = r.Schemas.Request(r.Topic, frame.ID)
	}
	l.entries[frame.ID], l.last = entry, frame.ID
	if !known {
		l.missing = append(l.missing, frame.ID)
	}
	return nil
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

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
	// Known returns what is in memory. A miss starts a look-up in the background.
	Known(topic string, id confluent.ID) (schema.Entry, bool)
	// Chose queues the version that was chosen for a schema, to be stored for all replicas.
	Chose(topic, fingerprint, version string)
	// Resolve waits for a look-up. An error is never the record's fault.
	Resolve(ctx context.Context, topic string, id confluent.ID) (schema.Entry, error)
}

const (
	// maxBatchIDs is the most schema ids that the records of one batch may have.
	maxBatchIDs = 256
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
}

// Reset empties the Lookups, and keeps their memory.
func (l *Lookups) Reset() {
	clear(l.entries)
	l.missing = l.missing[:0]
}

// Note adds the schema that the rules need for a record, if any. It never waits. Its only error is ErrTooManyIDs.
func (l *Lookups) Note(r *Rules, rec *Record) error {
	if rec.Value == nil {
		return nil
	}
	frame, err := confluent.Parse(rec.Value, rec.SchemaID)
	if err != nil || len(l.entries) > 0 && frame.ID == l.last {
		return nil
	}
	_, noted := l.entries[frame.ID]
	if noted {
		return nil
	}
	named, _ := r.pick(rec.Version)
	if !r.looksUp(rec, named) {
		return nil
	}
	if len(l.entries) == maxBatchIDs {
		return ErrTooManyIDs
	}
	if l.entries == nil {
		l.entries = map[confluent.ID]schema.Entry{}
	}
	entry, known := r.known(frame.ID)
	l.entries[frame.ID], l.last = entry, frame.ID
	if !known {
		l.missing = append(l.missing, frame.ID)
	}
	return nil
}

// Complete reports whether every schema that was noted is there.
func (l *Lookups) Complete() bool { return len(l.missing) == 0 }

// Wait waits for the missing schemas, keeps those that it gets, and returns the first failure or ErrTooManyIDs.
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
		if failure == nil {
			failure = fmt.Errorf("%w: id %s: %w", ErrLookup, id, err)
		}
	}
	l.missing = stillMissing
	unknown := 0
	for _, entry := range l.entries {
		if entry.Problem != "" {
			unknown++
		}
	}
	if failure != nil && unknown > maxUnknownIDs {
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

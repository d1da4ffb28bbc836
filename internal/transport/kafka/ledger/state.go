package ledger

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
)

const (
	// maxStreams bounds the streams that a replica will add to the ledger.
	maxStreams = 250_000
	// maxClaims bounds the claims in the ledger. Topics that are not enforced may claim only while half is free.
	maxClaims = 500_000
	// checkpointPartSize keeps a part, in base64, well under Kafka's default record limit.
	checkpointPartSize = 256 << 10
)

// state is the result of applying the ledger's records in order. Replicas that have read to the same offset hold
// the same streams, whichever checkpoint they started from.
type state struct {
	streams map[Stream]history
	// topics holds each topic for which the ledger has had an entry.
	topics map[string]bool
	claims claims
	// loss is nil unless an earlier ledger was lost.
	loss *lossRecord
	// next is the offset after the last record applied.
	next int64
	// checkpointed is the offset after the newest checkpoint.
	checkpointed int64
}

func newState(start int64) *state {
	return &state{streams: map[Stream]history{}, topics: map[string]bool{}, claims: newClaims(), next: start, checkpointed: start}
}

// logRecord is a ledger record with its offset. The record is nil if it could not be decoded.
type logRecord struct {
	offset int64
	*record
}

func (s *state) apply(l logRecord) {
	s.next = l.offset + 1
	if l.record == nil {
		return
	}
	h, changed := s.streams[l.Stream], false
	switch {
	case l.Batch != nil:
		h, changed = h.with(l.Batch)
	case l.Void != nil:
		h, changed = h.without(l.Void)
	case l.Forget != nil && l.Forget.Revision == h.Revision:
		delete(s.streams, l.Stream)
	case l.Checkpoint != nil && l.Checkpoint.Part == l.Checkpoint.Parts-1:
		s.checkpointed = s.next
		s.claims.dropUnusedTexts()
	case l.Loss != nil:
		s.loss = s.loss.plus(l.Loss)
	default:
		s.claims.apply(l.record)
	}
	if changed {
		h.Revision, h.At = s.next, l.At
		s.streams[l.Stream], s.topics[l.Stream.Topic] = h, true
	}
}

// checkpointItem is one element of a checkpoint's JSON array. It holds a stream's History, or a stream's Claims
// and BindingRules, or one of Lease, Rules and Loss.
type checkpointItem struct {
	Stream       Stream       `json:"stream,omitzero"`
	History      history      `json:"history,omitzero"`
	Claims       []claim      `json:"claims,omitempty"`
	BindingRules uint64       `json:"precedent,string,omitempty"`
	Lease        *lease       `json:"lease,omitempty"`
	Rules        *rulesRecord `json:"rules,omitempty"`
	Loss         *lossRecord  `json:"loss,omitempty"`
}

// save returns the state as checkpoint items. Histories come last, because a gateway from before claims existed
// reads every item as a history, and keeps the last one for each stream.
func (s *state) save() []checkpointItem {
	saved := slices.Grow(s.claims.save(), len(s.streams)+1)
	if s.loss != nil {
		saved = append(saved, checkpointItem{Loss: s.loss})
	}
	for stream, h := range s.streams {
		saved = append(saved, checkpointItem{Stream: stream, History: h})
	}
	return saved
}

func (s *state) load(one checkpointItem) {
	switch {
	case one.Claims != nil:
		s.claims.set(one.Stream, one.Claims)
		s.claims.bindingRules[one.Stream] = one.BindingRules
	case one.Loss != nil:
		s.loss = one.Loss
	case one.Lease != nil || one.Rules != nil:
		s.claims.apply(&record{Lease: one.Lease, Rules: one.Rules})
	case one.History.Revision != 0:
		s.streams[one.Stream], s.topics[one.Stream.Topic] = one.History, true
	}
}

// checkpointRecords encodes the state as it was before offset covers, and splits it into ledger records.
func checkpointRecords(saved []checkpointItem, covers int64) ([]*record, error) {
	data, err := json.Marshal(saved)
	if err != nil {
		return nil, fmt.Errorf("encode the checkpoint: %w", err)
	}
	id, chunks := rand.Text(), slices.Collect(slices.Chunk(data, checkpointPartSize))
	records := make([]*record, len(chunks))
	for i, chunk := range chunks {
		records[i] = &record{Checkpoint: &checkpointPart{ID: id, Covers: covers, Part: i, Parts: len(chunks), Data: chunk}}
	}
	return records, nil
}

// restore builds the state from a log that begins at offset start. whole is false if earlier records were
// deleted and no checkpoint covers them.
func restore(start int64, log []logRecord) (s *state, whole bool) {
	s, whole = newState(start), start == 0
	if !whole {
		if saved, covers, found := firstCheckpoint(start, log); found {
			s, whole = newState(covers), true
			for _, one := range saved {
				s.load(one)
			}
		}
	}
	for _, l := range log {
		if l.offset >= s.next {
			s.apply(l)
		}
	}
	return s, whole
}

// firstCheckpoint finds a complete checkpoint that covers every record before offset start. The parts of several
// replicas' checkpoints may be interleaved, and a retry may have repeated a part.
func firstCheckpoint(start int64, log []logRecord) (saved []checkpointItem, covers int64, found bool) {
	type assembly struct {
		data  []byte
		parts int
	}
	assemblies := map[string]assembly{}
	for _, l := range log {
		if l.record == nil || l.Checkpoint == nil {
			continue
		}
		part := l.Checkpoint
		a := assemblies[part.ID]
		if part.Covers < start || part.Covers > l.offset || part.Part != a.parts {
			continue
		}
		a = assembly{append(a.data, part.Data...), a.parts + 1}
		assemblies[part.ID] = a
		if a.parts == part.Parts && json.Unmarshal(a.data, &saved) == nil {
			return saved, part.Covers, true
		}
	}
	return nil, 0, false
}

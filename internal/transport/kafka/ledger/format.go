package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/bits"

	"contractgateway/internal/transport/kafka/batch"
)

// formatVersion is written in every record of the ledger.
const formatVersion = 1

// errNewerFormat stops a replica from renumbering batches by a ledger that it understands only in part.
var errNewerFormat = errors.New("the ledger was written by a newer gateway; upgrade this replica")

// Stream is the scope in which an idempotent producer's sequence numbers count up (KIP-98).
type Stream struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Producer  int64  `json:"producer"`
	Epoch     int16  `json:"epoch"`
}

// Span is the sequence numbers of one batch, as the client sent it.
type Span struct {
	Sequence int32 `json:"sequence"`
	Count    int32 `json:"count"`
}

// Entry records which records were dropped from one batch.
type Entry struct {
	Span
	// Hash digests the original records, because some clients reuse sequence
	// numbers for other records after a failure.
	Hash    uint64 `json:"hash,string"`
	Dropped Drops  `json:"dropped,omitempty"`
}

func (e Entry) equal(other Entry) bool {
	return e.Span == other.Span && e.Hash == other.Hash && bytes.Equal(e.Dropped, other.Dropped)
}

// possible reports whether the entry could describe a real batch.
func (e Entry) possible() bool {
	for index := e.Count; index > 0 && int(index/8) < len(e.Dropped); index++ {
		if e.Dropped.Has(index) {
			return false
		}
	}
	return e.Sequence >= 0 && e.Count > 0 && e.Count <= batch.MaxRecords
}

// Drops is a set of record indexes, one bit each, lowest bit first.
type Drops []byte

// Add puts index in the set.
func (d *Drops) Add(index int32) {
	for int(index/8) >= len(*d) {
		*d = append(*d, 0)
	}
	(*d)[index/8] |= 1 << (index % 8)
}

// Has reports whether index is in the set.
func (d Drops) Has(index int32) bool {
	return int(index/8) < len(d) && d[index/8]&(1<<(index%8)) != 0
}

// Len is the size of the set.
func (d Drops) Len() (n int32) {
	for _, b := range d {
		n += int32(bits.OnesCount8(b))
	}
	return n
}

// record is the JSON value of one Kafka record. Exactly one pointer is set.
type record struct {
	Version int    `json:"v"`
	Stream  Stream `json:"stream,omitzero"`
	// At is when the record was written, in Unix milliseconds.
	At         int64           `json:"at"`
	Batch      *batchRecord    `json:"batch,omitempty"`
	Void       *voidRecord     `json:"void,omitempty"`
	Forget     *forgetRecord   `json:"forget,omitempty"`
	Checkpoint *checkpointPart `json:"checkpoint,omitempty"`
	// The remaining kinds never change a stream's history, so an older gateway can safely ignore them.
	Claim   *claimRecord `json:"claim,omitempty"`
	Release *claimID     `json:"release,omitempty"`
	Rules   *rulesRecord `json:"rules,omitempty"`
	Lease   *lease       `json:"lease,omitempty"`
	Expire  *lease       `json:"expire,omitempty"`
	Loss    *lossRecord  `json:"loss,omitempty"`
}

// batchRecord adds an entry, but only if the stream is still in the term that the writer saw. Each void starts a
// new term, so a stalled replica cannot bring back an entry that was voided meanwhile.
type batchRecord struct {
	Entry
	Term int32 `json:"term"`
}

// voidRecord cancels a stream's entries from a sequence number on. It has no effect if the stream has changed
// since the writer saw it at Revision.
type voidRecord struct {
	From     int32 `json:"from"`
	Revision int64 `json:"revision"`
}

// forgetRecord removes a stream from the ledger, unless it has changed since the writer saw it at Revision.
type forgetRecord struct {
	Revision int64 `json:"revision"`
}

// checkpointPart is one piece of a checkpoint: the JSON of the whole state as it was before offset Covers.
type checkpointPart struct {
	ID     string `json:"id"`
	Covers int64  `json:"covers"`
	Part   int    `json:"part"`
	Parts  int    `json:"parts"`
	Data   []byte `json:"data"`
}

func decodeRecord(value []byte) (*record, error) {
	var r record
	err := json.Unmarshal(value, &r)
	switch {
	case r.Version > formatVersion:
		return nil, fmt.Errorf("format version %d: %w", r.Version, errNewerFormat)
	case err != nil:
		return nil, err
	case r.Version != formatVersion:
		return nil, errors.New("it has no format version")
	case r.Batch != nil && !r.Batch.possible():
		return nil, errors.New("its sequence numbers are impossible")
	}
	return &r, nil
}

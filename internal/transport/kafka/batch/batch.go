// Package batch reads and rebuilds Kafka record batches (magic 2, from KIP-98). It checks every length,
// decompresses only into the buffer that it is given, and reads records without copying or allocating.
package batch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// The offset of each field in a batch's header.
const (
	atLength          = 8
	atMagic           = 16
	atCRC             = 17
	atAttributes      = 21
	atLastOffsetDelta = 23
	atBaseTimestamp   = 27
	atMaxTimestamp    = 35
	atProducerID      = 43
	atEpoch           = 51
	atBaseSequence    = 53
	atCount           = 57
	headerSize        = 61
)

const (
	codecMask         = 0x07
	transactionalFlag = 0x10
	controlFlag       = 0x20
)

// MaxRecords bounds the records of one batch, and so the size of the batch's ledger entry.
const MaxRecords = 1_000_000

// ErrChecksum reports a batch that was damaged on its way, so a retry may help.
var ErrChecksum = errors.New("the batch does not match its checksum")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Batch is the bytes of exactly one record batch whose header Parse accepted.
type Batch []byte

// Parse checks that data is one whole, undamaged batch that a client may send.
// It does not look at the records.
func Parse(data []byte) (Batch, error) {
	if len(data) > atMagic && data[atMagic] != 2 {
		return nil, fmt.Errorf("message format v%d is not supported; use a client for Kafka 0.11 or later", data[atMagic])
	}
	if len(data) < headerSize {
		return nil, fmt.Errorf("the batch has %d bytes, fewer than its header needs", len(data))
	}
	b := Batch(data)
	stated, sent := int(b.int32At(atLength)), len(data)-atLength-4
	if stated != sent {
		return nil, fmt.Errorf("the batch states %d bytes but %d were sent; send exactly one batch per partition", stated, sent)
	}
	if binary.BigEndian.Uint32(b[atCRC:]) != b.checksum() {
		return nil, ErrChecksum
	}
	count := b.Count()
	switch {
	case count <= 0 || count-1 != b.int32At(atLastOffsetDelta):
		return nil, fmt.Errorf("the batch states %d records and a last offset delta of %d", count, b.int32At(atLastOffsetDelta))
	case b.attributes()&controlFlag != 0:
		return nil, errors.New("clients may not write control batches")
	case b.Codec() > Zstd:
		return nil, fmt.Errorf("compression codec %d is unknown", b.Codec())
	case b.ProducerID() >= 0 && b.BaseSequence() < 0:
		return nil, errors.New("the batch has a producer id but no sequence number")
	}
	return b, nil
}

// Count is the number of records that the header states.
func (b Batch) Count() int32 { return b.int32At(atCount) }

// Codec is how the records are compressed.
func (b Batch) Codec() Codec { return Codec(b.attributes() & codecMask) }

// ProducerID is negative unless the producer is idempotent.
func (b Batch) ProducerID() int64 { return b.int64At(atProducerID) }

// Epoch is the producer's epoch.
func (b Batch) Epoch() int16 { return int16(binary.BigEndian.Uint16(b[atEpoch:])) }

// BaseSequence is the sequence number of the first record.
func (b Batch) BaseSequence() int32 { return b.int32At(atBaseSequence) }

// MaxTimestamp is the latest of the records' timestamps, in Unix milliseconds.
func (b Batch) MaxTimestamp() int64 { return b.int64At(atMaxTimestamp) }

// Transactional reports whether the batch belongs to a transaction.
func (b Batch) Transactional() bool { return b.attributes()&transactionalFlag != 0 }

// SetBaseSequence renumbers the batch in place, without touching its records.
func (b Batch) SetBaseSequence(sequence int32) {
	if sequence == b.BaseSequence() {
		return
	}
	binary.BigEndian.PutUint32(b[atBaseSequence:], uint32(sequence))
	binary.BigEndian.PutUint32(b[atCRC:], b.checksum())
}

// seal sets the header fields that depend on the records, including the length and the checksum.
func (b Batch) seal(count int32, maxTimestamp int64) {
	binary.BigEndian.PutUint32(b[atLength:], uint32(len(b)-atLength-4))
	binary.BigEndian.PutUint32(b[atLastOffsetDelta:], uint32(count-1))
	binary.BigEndian.PutUint64(b[atMaxTimestamp:], uint64(maxTimestamp))
	binary.BigEndian.PutUint32(b[atCount:], uint32(count))
	binary.BigEndian.PutUint32(b[atCRC:], b.checksum())
}

func (b Batch) checksum() uint32     { return crc32.Checksum(b[atAttributes:], castagnoli) }
func (b Batch) attributes() uint16   { return binary.BigEndian.Uint16(b[atAttributes:]) }
func (b Batch) int32At(at int) int32 { return int32(binary.BigEndian.Uint32(b[at:])) }
func (b Batch) int64At(at int) int64 { return int64(binary.BigEndian.Uint64(b[at:])) }

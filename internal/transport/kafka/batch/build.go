package batch

import (
	"encoding/binary"
	"math"
	"math/bits"
	"time"
)

// Builder makes a batch from chosen records of another batch. The new batch has the original's producer, base
// sequence and codec, and its records get consecutive offsets.
type Builder struct {
	// out is a header followed by uncompressed records.
	out          Batch
	count        int32
	maxTimestamp int64
}

// NewBuilder starts an empty batch like original, with room for size bytes of records.
func NewBuilder(original Batch, size int) *Builder {
	out := append(make([]byte, 0, headerSize+size), original[:headerSize]...)
	return &Builder{out: out, maxTimestamp: math.MinInt64}
}

// Add appends rec to the batch, with value in place of rec.Value.
func (b *Builder) Add(rec *Record, value []byte) {
	timestampDelta := rec.Timestamp - b.out.int64At(atBaseTimestamp)
	size := 1 + varintSize(timestampDelta) + varintSize(int64(b.count)) +
		bytesSize(rec.Key) + bytesSize(value) + len(rec.headers)

	out := binary.AppendVarint(b.out, int64(size))
	out = append(out, rec.attributes)
	out = binary.AppendVarint(out, timestampDelta)
	out = binary.AppendVarint(out, int64(b.count))
	out = appendBytes(out, rec.Key)
	out = appendBytes(out, value)
	out = append(out, rec.headers...)
	b.out = out
	b.count++
	b.maxTimestamp = max(b.maxTimestamp, rec.Timestamp)
}

// Finish compresses the records and completes the header. It returns nil if no record was added.
func (b *Builder) Finish() (Batch, error) {
	if b.count == 0 {
		return nil, nil
	}
	out := b.out
	if codec := out.Codec(); codec != Uncompressed {
		var err error
		if out, err = codec.compress(out[:headerSize:headerSize], out[headerSize:]); err != nil {
			return nil, err
		}
	}
	out.seal(b.count, b.maxTimestamp)
	return out, nil
}

// New makes an uncompressed batch without a producer id, with one record for each value. values must not be empty.
func New(values [][]byte, now time.Time) Batch {
	header := make(Batch, headerSize)
	header[atMagic] = 2
	binary.BigEndian.PutUint64(header[atBaseTimestamp:], uint64(now.UnixMilli()))
	for at := atProducerID; at < atCount; at++ {
		header[at] = 0xff // Producer id, epoch and sequence are all -1.
	}
	b := Builder{out: header}
	rec := Record{Timestamp: now.UnixMilli(), headers: []byte{0}}
	for _, value := range values {
		b.Add(&rec, value)
	}
	b.out.seal(b.count, b.maxTimestamp)
	return b.out
}

func appendBytes(out, data []byte) []byte {
	if data == nil {
		return binary.AppendVarint(out, -1)
	}
	return append(binary.AppendVarint(out, int64(len(data))), data...)
}

func bytesSize(data []byte) int { return varintSize(int64(len(data))) + len(data) }

func varintSize(value int64) int {
	zigzag := uint64(value<<1) ^ uint64(value>>63)
	return (bits.Len64(zigzag|1) + 6) / 7
}

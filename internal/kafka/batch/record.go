package batch

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/cespare/xxhash/v2"
)

// Record is a view into a batch's bytes. A nil key or value is Kafka's null.
type Record struct {
	// Index is the record's position in its batch.
	Index int32
	// Timestamp is in Unix milliseconds.
	Timestamp  int64
	Key, Value []byte
	// Headers is reused by the next call of Reader.Next.
	Headers []Header

	attributes byte
	// content is the encoded key, value and headers, and headers its last part.
	content, headers []byte
}

// Header is one record header.
type Header struct{ Key, Value []byte }

// MaxHeaders bounds the headers of one record.
const MaxHeaders = 10_000

// Reader walks the records of a batch. It can be reused through Reset.
type Reader struct {
	Record Record

	rest          []byte
	count         int32
	baseTimestamp int64
	err           error
}

// Reset starts before the first record of b, whose uncompressed records are plain.
func (r *Reader) Reset(b Batch, plain []byte) {
	*r = Reader{
		Record:        Record{Index: -1, Headers: r.Record.Headers[:0]},
		rest:          plain,
		count:         b.Count(),
		baseTimestamp: b.int64At(atBaseTimestamp),
	}
	if r.count > MaxRecords {
		r.err = fmt.Errorf("the batch holds %d records, over the limit of %d; lower the producer's batch size", r.count, MaxRecords)
	}
}

// Next moves Record to the next record. After it returns false, check Err.
func (r *Reader) Next() bool {
	if r.err != nil {
		return false
	}
	if r.Record.Index+1 == r.count {
		if len(r.rest) > 0 {
			r.err = fmt.Errorf("%d bytes follow the last of the batch's %d records", len(r.rest), r.count)
		}
		return false
	}
	r.Record.Index++
	outer := cursor{rest: r.rest}
	body := outer.bytes()
	if len(body) == 0 || !r.Record.parse(body, r.baseTimestamp) {
		r.err = fmt.Errorf("record %d of %d is cut short, has a wrong length or has over %d headers", r.Record.Index+1, r.count, MaxHeaders)
		return false
	}
	r.rest = outer.rest
	return true
}

// Err reports why the records could not all be read.
func (r *Reader) Err() error { return r.err }

func (rec *Record) parse(body []byte, baseTimestamp int64) bool {
	rec.attributes = body[0]
	c := cursor{rest: body[1:]}
	rec.Timestamp = baseTimestamp + c.varlong()
	c.varint() // The offset delta: only a record's position counts.
	rec.content = c.rest
	rec.Key = c.bytes()
	rec.Value = c.bytes()
	rec.headers = c.rest
	count := c.varint()
	if count < 0 || count > MaxHeaders {
		return false
	}
	rec.Headers = rec.Headers[:0]
	for range count {
		key := c.bytes()
		if key == nil {
			return false
		}
		rec.Headers = append(rec.Headers, Header{Key: key, Value: c.bytes()})
	}
	return !c.failed && len(c.rest) == 0
}

// Content is the encoded key, value and headers: all that a retry must repeat.
// It leaves out the timestamp, which KafkaJS renews on each attempt.
func (rec *Record) Content() []byte { return rec.content }

// Hash digests the Content of every record, and so also proves the batch well formed.
func Hash(b Batch, plain []byte) (uint64, error) {
	var (
		r      Reader
		digest xxhash.Digest
	)
	digest.Reset()
	for r.Reset(b, plain); r.Next(); {
		_, _ = digest.Write(r.Record.content) // It never fails.
	}
	return digest.Sum64(), r.Err()
}

// cursor decodes varints and remembers its first failure.
type cursor struct {
	rest   []byte
	failed bool
}

func (c *cursor) fail() { c.rest, c.failed = nil, true }

func (c *cursor) varlong() int64 {
	if len(c.rest) > 0 && c.rest[0] < 0x80 {
		zigzag := int64(c.rest[0])
		c.rest = c.rest[1:]
		return zigzag>>1 ^ -(zigzag & 1)
	}
	value, size := binary.Varint(c.rest)
	if size <= 0 {
		c.fail()
		return 0
	}
	c.rest = c.rest[size:]
	return value
}

// varint refuses what overflows 32 bits, which a broker would read differently.
func (c *cursor) varint() int {
	before := len(c.rest)
	value := c.varlong()
	if value < math.MinInt32 || value > math.MaxInt32 || before-len(c.rest) > binary.MaxVarintLen32 {
		c.fail()
		return 0
	}
	return int(value)
}

// bytes returns nil for Kafka's null, and after a failure.
func (c *cursor) bytes() []byte {
	size := c.varint()
	if size < -1 || size > len(c.rest) {
		c.fail()
	}
	if c.failed || size < 0 {
		return nil
	}
	data := c.rest[:size:size]
	c.rest = c.rest[size:]
	return data
}

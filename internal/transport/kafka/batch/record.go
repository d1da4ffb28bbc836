package batch

import (
	"encoding/binary"
	"fmt"
	"math"

	"contractgateway/validate"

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
	// content is the encoded key, value and headers. headers is the end of content that holds the headers.
	content, headers []byte
}

// Header is one record header. It is the validator's own type, so that headers reach it without a copy.
type Header = validate.Header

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

// Reset positions the reader before the first record of b. plain holds b's uncompressed records.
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
	body, end := bytesAt(r.rest, 0)
	if len(body) == 0 || !r.Record.parse(body, r.baseTimestamp) {
		r.err = fmt.Errorf("record %d of %d is cut short, has a wrong length or has over %d headers", r.Record.Index+1, r.count, MaxHeaders)
		return false
	}
	r.rest = r.rest[end:]
	return true
}

// Err reports why the records could not all be read.
func (r *Reader) Err() error { return r.err }

func (rec *Record) parse(body []byte, baseTimestamp int64) bool {
	delta, size := binary.Varint(body[1:])
	if size <= 0 {
		return false
	}
	rec.attributes, rec.Timestamp = body[0], baseTimestamp+delta
	_, content := varintAt(body, 1+size) // Skip the offset delta, because Index is used instead.
	var at, headers int
	rec.Key, at = bytesAt(body, content)
	rec.Value, headers = bytesAt(body, at)
	count, at := varintAt(body, headers)
	if at == failed || count < 0 || count > MaxHeaders {
		return false
	}
	rec.content, rec.headers, rec.Headers = body[content:], body[headers:], rec.Headers[:0]
	for range count {
		var h Header
		h.Key, at = bytesAt(body, at)
		if h.Key == nil {
			return false
		}
		h.Value, at = bytesAt(body, at)
		rec.Headers = append(rec.Headers, h)
	}
	return at == len(body)
}

// Content returns the record's encoded key, value and headers, which are the same in every retry. It leaves out
// the timestamp, which KafkaJS renews on each attempt.
func (rec *Record) Content() []byte { return rec.content }

// Hash digests the Content of every record. It fails if any record is malformed.
func Hash(b Batch, plain []byte) (uint64, error) {
	var (
		r      Reader
		digest xxhash.Digest
	)
	digest.Reset()
	for r.Reset(b, plain); r.Next(); {
		_, _ = digest.Write(r.Record.content) // Writing to a digest never fails.
	}
	return digest.Sum64(), r.Err()
}

// failed is the offset that varintAt and bytesAt return for malformed input. Reading at that offset fails too,
// so a caller needs to check only its last read.
const failed = math.MaxInt

// varintAt returns the varint at b[at:] and the offset after it. It refuses a value that overflows 32 bits,
// which a broker would read differently.
func varintAt(b []byte, at int) (value, end int) {
	var zigzag uint64
	for shift := uint(0); shift < 7*binary.MaxVarintLen32 && uint(at) < uint(len(b)); shift += 7 {
		c := b[at]
		zigzag |= uint64(c&0x7f) << shift
		at++
		if c < 0x80 && zigzag <= math.MaxUint32 {
			return int(zigzag>>1) ^ -int(zigzag&1), at
		}
	}
	return 0, failed
}

// bytesAt returns the length-prefixed bytes at b[at:] and the offset after them. data is nil for null or on failure.
func bytesAt(b []byte, at int) (data []byte, end int) {
	size, at := varintAt(b, at)
	switch {
	case size == -1:
		return nil, at
	case size < 0 || size > len(b)-at:
		return nil, failed
	}
	return b[at : at+size : at+size], at + size
}

package batch

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The batches in these tests are encoded and read back by franz-go, never by this package.

const firstTimestamp = 1_700_000_000_000

var codecs = []Codec{Uncompressed, Gzip, Snappy, LZ4, Zstd}

// fatal is the part of testing.TB that rapid.T has too.
type fatal interface {
	Helper()
	Fatalf(format string, args ...any)
}

// sampleRecords mixes null, empty and long parts, and timestamps out of order.
func sampleRecords() []kmsg.Record {
	return []kmsg.Record{
		{Key: []byte("a"), Value: []byte(`{"n":1}`), Headers: []kmsg.Header{{Key: "contract-version", Value: []byte("1")}}},
		{TimestampDelta64: 9000, Value: []byte{}},
		{TimestampDelta64: -5, Key: []byte{}, Headers: []kmsg.Header{{Key: "", Value: []byte{}}, {Key: "null"}}},
		{TimestampDelta64: 70, Key: []byte("d"), Value: bytes.Repeat([]byte("0123456789"), 30_000)},
	}
}

func encodeRecords(records []kmsg.Record) (plain []byte) {
	for i, r := range records {
		r.OffsetDelta, r.Length = int32(i), 0
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		plain = r.AppendTo(plain)
	}
	return plain
}

var compressors = map[Codec]kgo.Compressor{}

func init() {
	for codec, option := range map[Codec]kgo.CompressionCodec{
		Gzip: kgo.GzipCompression(), Snappy: kgo.SnappyCompression(), LZ4: kgo.Lz4Compression(), Zstd: kgo.ZstdCompression(),
	} {
		compressor, err := kgo.DefaultCompressor(option)
		if err != nil {
			panic(err)
		}
		compressors[codec] = compressor
	}
}

func compressed(codec Codec, plain []byte) []byte {
	if codec == Uncompressed {
		return plain
	}
	data, _ := compressors[codec].Compress(new(bytes.Buffer), plain)
	return data
}

// envelope puts a header with a true length and checksum before payload.
func envelope(codec Codec, count int, payload []byte, edits ...func(*kmsg.RecordBatch)) []byte {
	header := kmsg.RecordBatch{
		Length: int32(49 + len(payload)), PartitionLeaderEpoch: -1, Magic: 2, Attributes: int16(codec),
		LastOffsetDelta: int32(count - 1), FirstTimestamp: firstTimestamp, MaxTimestamp: firstTimestamp + 9000,
		ProducerID: 77, ProducerEpoch: 3, FirstSequence: 40, NumRecords: int32(count), Records: payload,
	}
	for _, edit := range edits {
		edit(&header)
	}
	data := header.AppendTo(nil)
	binary.BigEndian.PutUint32(data[17:], crc32.Checksum(data[21:], crc32.MakeTable(crc32.Castagnoli)))
	return data
}

func parsed(t fatal, data []byte) Batch {
	t.Helper()
	b, err := Parse(data)
	if err != nil {
		t.Fatalf("Parse: %v", err)
	}
	return b
}

// open returns a batch of records and what Plain makes of it.
func open(t fatal, codec Codec, records []kmsg.Record) (Batch, []byte) {
	t.Helper()
	want := encodeRecords(records)
	b := parsed(t, envelope(codec, len(records), compressed(codec, want)))
	plain, err := b.Plain(make([]byte, 0, len(want)))
	if err != nil || !bytes.Equal(plain, want) {
		t.Fatalf("Plain gave %d bytes and %v, want the %d that were compressed", len(plain), err, len(want))
	}
	return b, plain
}

var decompressor = kgo.DefaultDecompressor()

// consume reads a batch as a consumer would, checksum included.
func consume(t fatal, b Batch) (kmsg.RecordBatch, []*kgo.Record) {
	t.Helper()
	var header kmsg.RecordBatch
	if err := header.ReadFrom(b); err != nil {
		t.Fatalf("kmsg cannot read the header: %v", err)
	}
	fetched := kmsg.NewFetchResponseTopicPartition()
	fetched.RecordBatches = b
	read, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{}, &fetched, decompressor, nil)
	if read.Err != nil || len(read.Records) != int(header.NumRecords) {
		t.Fatalf("a consumer read %d of %d records: %v", len(read.Records), header.NumRecords, read.Err)
	}
	return header, read.Records
}

// The describe functions print a record so that null and empty differ.

func describeBytes(data []byte) string {
	if data == nil {
		return " null"
	}
	return fmt.Sprintf(" %x.", data)
}

func describe(timestamp int64, key, value []byte, headers []Header) string {
	text := fmt.Sprint(timestamp) + describeBytes(key) + describeBytes(value)
	for _, h := range headers {
		text += describeBytes(h.Key) + describeBytes(h.Value)
	}
	return text
}

func describeRead(r *Record) string { return describe(r.Timestamp, r.Key, r.Value, r.Headers) }

func describeSent(r kmsg.Record) string {
	var headers []Header
	for _, h := range r.Headers {
		headers = append(headers, Header{Key: []byte(h.Key), Value: h.Value})
	}
	return describe(firstTimestamp+r.TimestampDelta64, r.Key, r.Value, headers)
}

func describeConsumed(r *kgo.Record) string {
	var headers []Header
	for _, h := range r.Headers {
		headers = append(headers, Header{Key: []byte(h.Key), Value: h.Value})
	}
	return describe(r.Timestamp.UnixMilli(), r.Key, r.Value, headers)
}

func eachCodec(t *testing.T, codecs []Codec, test func(*testing.T, Codec)) {
	for _, codec := range codecs {
		t.Run(codec.String(), func(t *testing.T) { test(t, codec) })
	}
}

package batch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"testing"

	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// FuzzParse holds every header that Parse accepts to kmsg's reading of it.
func FuzzParse(f *testing.F) {
	f.Add(envelope(Uncompressed, 3, encodeRecords(sampleRecords()[:3])))
	f.Add([]byte("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		data = bytes.Clone(data)
		if len(data) >= headerSize {
			binary.BigEndian.PutUint32(data[atCRC:], Batch(data).checksum())
		}
		b, err := Parse(data)
		if err != nil {
			return
		}
		var want kmsg.RecordBatch
		if err := want.ReadFrom(data); err != nil || !bytes.Equal(want.Records, data[headerSize:]) {
			t.Fatalf("kmsg finds other records: %v", err)
		}
		if b.Count() != want.NumRecords || b.ProducerID() != want.ProducerID || b.Epoch() != want.ProducerEpoch ||
			b.BaseSequence() != want.FirstSequence || int16(b.Codec()) != want.Attributes&7 {
			t.Fatalf("kmsg reads %+v", want)
		}
	})
}

// FuzzRecords checks that whatever is accepted is what franz-go reads too, before and after a rebuild.
func FuzzRecords(f *testing.F) {
	f.Add(uint8(Uncompressed), uint8(2), encodeRecords(sampleRecords()[:3]))
	for _, framed := range framings(f) {
		f.Add(uint8(framed.codec), uint8(2), framed.encode(encodeRecords(sampleRecords()[:3])))
	}
	room := make([]byte, 0, 64<<10)
	f.Fuzz(func(t *testing.T, codec, last uint8, payload []byte) {
		b := parsed(t, envelope(Codec(codec%5), int(last)+1, payload))
		plain, err := b.Plain(room)
		if err != nil {
			return
		}
		if _, err := Hash(b, plain); err != nil {
			return
		}
		theirs, err := decompressor.Decompress(payload, kgo.CompressionCodecType(b.Codec()))
		if errors.Is(err, lz4.ErrInvalidHeaderChecksum) || errors.Is(err, lz4.ErrInvalidBlockChecksum) || errors.Is(err, lz4.ErrInvalidFrameChecksum) {
			return
		}
		if err != nil || !bytes.Equal(theirs, plain) {
			t.Fatalf("franz-go decompresses to other bytes: %v", err)
		}
		var r Reader
		builder := NewBuilder(b, len(plain))
		for r.Reset(b, plain); r.Next(); {
			builder.Add(&r.Record, r.Record.Value)
		}
		rebuilt, err := builder.Finish()
		if err != nil {
			t.Fatal(err)
		}
		again, err := parsed(t, rebuilt).Plain(make([]byte, 0, 2*len(plain)))
		if err != nil {
			t.Fatal(err)
		}
		for _, records := range [][]byte{plain, again} {
			for r.Reset(b, plain); r.Next(); {
				var want kmsg.Record
				size, used := binary.Varint(records)
				if err := want.ReadFrom(records[:used+int(size)]); err != nil || describeSent(want) != describeRead(&r.Record) {
					t.Fatalf("record %d is %s, but kmsg reads %s (%v)", r.Record.Index, describeRead(&r.Record), describeSent(want), err)
				}
				records = records[used+int(size):]
			}
		}
	})
}

package batch

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"
)

func TestParseReadsTheHeader(t *testing.T) {
	b := parsed(t, envelope(LZ4, 4, nil, func(h *kmsg.RecordBatch) { h.Attributes |= 0x10 }))
	if b.Count() != 4 || b.Codec() != LZ4 || b.ProducerID() != 77 || b.Epoch() != 3 || b.BaseSequence() != 40 || !b.Transactional() {
		t.Errorf("got %d %s %d %d %d %t", b.Count(), b.Codec(), b.ProducerID(), b.Epoch(), b.BaseSequence(), b.Transactional())
	}
	if parsed(t, envelope(LZ4, 4, nil)).Transactional() {
		t.Error("a batch without the flag is transactional")
	}
}

func TestParseRefuses(t *testing.T) {
	plain := encodeRecords(sampleRecords()[:2])
	edited := func(edit func(*kmsg.RecordBatch)) []byte { return envelope(Uncompressed, 2, plain, edit) }
	good := envelope(Uncompressed, 2, plain)
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"nothing":         {nil, "fewer than its header"},
		"half a header":   {good[:30], "fewer than its header"},
		"cut short":       {good[:len(good)-1], "exactly one batch"},
		"two batches":     {slices.Concat(good, good), "exactly one batch"},
		"negative length": {edited(func(h *kmsg.RecordBatch) { h.Length = -1 }), "exactly one batch"},
		"old format":      {(&kmsg.MessageV1{Magic: 1}).AppendTo(nil), "format v1"},
		"no records":      {envelope(Uncompressed, 0, nil), "states 0 records"},
		"negative count":  {envelope(Uncompressed, math.MinInt32, nil), "states -2147483648 records"},
		"offset gap":      {edited(func(h *kmsg.RecordBatch) { h.LastOffsetDelta = 2 }), "last offset delta of 2"},
		"control batch":   {edited(func(h *kmsg.RecordBatch) { h.Attributes = 0x20 }), "control"},
		"unknown codec":   {edited(func(h *kmsg.RecordBatch) { h.Attributes = 5 }), "codec 5"},
		"no sequence":     {edited(func(h *kmsg.RecordBatch) { h.FirstSequence = -1 }), "no sequence"},
	} {
		if _, err := Parse(c.data); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
	for at := atCRC; at < len(good); at++ {
		damaged := bytes.Clone(good)
		damaged[at] ^= 1
		if _, err := Parse(damaged); !errors.Is(err, ErrChecksum) {
			t.Errorf("damage at byte %d: got %v", at, err)
		}
	}
}

func TestSetBaseSequenceChangesNothingElse(t *testing.T) {
	payload := compressed(Gzip, encodeRecords(sampleRecords()))
	b := parsed(t, envelope(Gzip, 4, payload))
	b.SetBaseSequence(math.MaxInt32)
	if !bytes.Equal(b, envelope(Gzip, 4, payload, func(h *kmsg.RecordBatch) { h.FirstSequence = math.MaxInt32 })) {
		t.Error("the batch differs from one that was encoded with that sequence")
	}
}

func TestReaderGivesEveryRecord(t *testing.T) {
	eachCodec(t, codecs, func(t *testing.T, codec Codec) {
		sent := sampleRecords()
		var r Reader
		r.Reset(open(t, codec, sent))
		for i, want := range sent {
			if !r.Next() || r.Record.Index != int32(i) || describeRead(&r.Record) != describeSent(want) {
				t.Fatalf("record %d: got %.100s (%v)", i, describeRead(&r.Record), r.Err())
			}
		}
		if r.Next() || r.Err() != nil {
			t.Errorf("after the last record: %v", r.Err())
		}
	})
}

func TestReaderRefuses(t *testing.T) {
	two := encodeRecords(sampleRecords()[:2])
	// record takes what follows the attributes and the two deltas. Varints are zigzag: 1 is -1, and 2 is 1.
	record := func(content ...byte) []byte { return append([]byte{byte(3+len(content)) * 2, 0, 0, 0}, content...) }
	for name, c := range map[string]struct {
		count int
		plain []byte
		want  string
	}{
		"fewer than stated":   {3, two, "record 3 of 3"},
		"a hidden record":     {1, two, "follow the last"},
		"cut short":           {2, two[:len(two)-1], "record 2 of 2"},
		"empty record":        {1, []byte{0}, "record 1 of 1"},
		"null record":         {1, []byte{1}, "record 1 of 1"},
		"value past the end":  {1, record(1, 20, 'x', 0), "record 1 of 1"},
		"length below -1":     {1, record(3, 1, 0), "record 1 of 1"},
		"bytes after headers": {1, record(1, 1, 0, 'x'), "record 1 of 1"},
		"no header count":     {1, record(1, 1), "record 1 of 1"},
		"negative headers":    {1, record(1, 1, 1), "record 1 of 1"},
		"null header key":     {1, record(1, 1, 2, 1, 1), "record 1 of 1"},
		"six-byte varint":     {1, record(0x80, 0x80, 0x80, 0x80, 0x80, 0, 1, 0), "record 1 of 1"},
		"varint over 32 bits": {1, record(0x80, 0x80, 0x80, 0x80, 0x10, 1, 0), "record 1 of 1"},
		"too many headers":    {1, encodeRecords([]kmsg.Record{{Headers: make([]kmsg.Header, MaxHeaders+1)}}), "over 10000 headers"},
		"too many records":    {MaxRecords + 1, two, "lower the producer's batch size"},
	} {
		_, err := Hash(parsed(t, envelope(Uncompressed, c.count, c.plain)), c.plain)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
	if _, err := Hash(parsed(t, envelope(Uncompressed, 1, nil)), record(1, 1, 0)); err != nil {
		t.Errorf("the record that the cases are made from: %v", err)
	}
}

func TestReadingDoesNotAllocate(t *testing.T) {
	data, _ := open(t, Uncompressed, sampleRecords())
	var r Reader
	allocations := testing.AllocsPerRun(20, func() {
		b, _ := Parse(data)
		plain, _ := b.Plain(nil)
		for r.Reset(b, plain); r.Next(); {
			b.SetBaseSequence(r.Record.Index)
		}
	})
	if allocations != 0 || r.Record.Index != 3 {
		t.Errorf("%v allocations up to record %d", allocations, r.Record.Index)
	}
}

func TestHashCoversContentAlone(t *testing.T) {
	hash := func(codec Codec, edit func([]kmsg.Record)) uint64 {
		records := sampleRecords()
		edit(records)
		sum, err := Hash(open(t, codec, records))
		if err != nil {
			t.Fatal(err)
		}
		return sum
	}
	original := hash(Uncompressed, func([]kmsg.Record) {})
	// Ledger entries hold hashes, so a new release must compute the same ones.
	if original != 0xc4260360ea1078c8 {
		t.Errorf("the hash is now %#x", original)
	}
	if hash(Zstd, func(r []kmsg.Record) { r[0].TimestampDelta64 = 1 << 40 }) != original {
		t.Error("a restamped, recompressed retry has another hash")
	}
	for name, edit := range map[string]func([]kmsg.Record){
		"key":           func(r []kmsg.Record) { r[0].Key[0]++ },
		"value":         func(r []kmsg.Record) { r[3].Value[9]++ },
		"header":        func(r []kmsg.Record) { r[0].Headers[0].Value[0]++ },
		"empty to null": func(r []kmsg.Record) { r[1].Value = nil },
		"order":         slices.Reverse[[]kmsg.Record],
	} {
		if hash(Uncompressed, edit) == original {
			t.Errorf("a change of %s keeps the hash", name)
		}
	}
}

// checkRebuild rebuilds a batch from the records that choose keeps, with the
// values that it gives them, and has a consumer read the result.
func checkRebuild(t fatal, codec Codec, sent []kmsg.Record, choose func(*Record) (value []byte, keep bool)) {
	t.Helper()
	b, plain := open(t, codec, sent)
	original, builder := bytes.Clone(b), NewBuilder(b, 0)
	var (
		r      Reader
		want   []string
		newest = int64(math.MinInt64)
	)
	for r.Reset(b, plain); r.Next(); {
		if value, keep := choose(&r.Record); keep {
			builder.Add(&r.Record, value)
			kept := sent[r.Record.Index]
			kept.Value = value
			want, newest = append(want, describeSent(kept)), max(newest, firstTimestamp+kept.TimestampDelta64)
		}
	}
	rebuilt, err := builder.Finish()
	if err != nil || r.Err() != nil || !bytes.Equal(b, original) || (rebuilt == nil) != (want == nil) {
		t.Fatalf("kept %d records in %d bytes: %v, %v", len(want), len(rebuilt), err, r.Err())
	}
	if rebuilt == nil {
		return
	}
	header, got := consume(t, parsed(t, rebuilt))
	if len(got) != len(want) || header.MaxTimestamp != newest || header.Attributes != int16(codec) ||
		header.ProducerID != 77 || header.ProducerEpoch != 3 || header.FirstSequence != 40 {
		header.Records = nil
		t.Fatalf("want %d records up to time %d, got %+v", len(want), newest, header)
	}
	for i, record := range got {
		if record.Offset != int64(i) || describeConsumed(record) != want[i] {
			t.Fatalf("record %d is at offset %d and reads %.100s, want %.100s", i, record.Offset, describeConsumed(record), want[i])
		}
	}
}

func TestRebuildEverySubset(t *testing.T) {
	eachCodec(t, codecs, func(t *testing.T, codec Codec) {
		for subset := range 1 << 4 {
			checkRebuild(t, codec, sampleRecords(), func(r *Record) ([]byte, bool) { return r.Value, subset&(1<<r.Index) != 0 })
		}
	})
}

func TestRebuildAnyBatch(t *testing.T) {
	// The sizes and counts straddle 64, where a varint takes a second byte.
	data := rapid.OneOf(rapid.Just([]byte(nil)), rapid.SliceOfN(rapid.Byte(), 0, 4), rapid.SliceOfN(rapid.Byte(), 50, 70))
	record := rapid.Custom(func(t *rapid.T) kmsg.Record {
		r := kmsg.Record{TimestampDelta64: rapid.Int64Range(-1<<36, 1<<36).Draw(t, "time"), Key: data.Draw(t, "key"), Value: data.Draw(t, "value")}
		for range rapid.IntRange(0, 2).Draw(t, "headers") {
			r.Headers = append(r.Headers, kmsg.Header{Key: string(data.Draw(t, "name")), Value: data.Draw(t, "text")})
		}
		return r
	})
	for seed := range 100 {
		sent := make([]kmsg.Record, 1+seed*3/2)
		for i := range sent {
			sent[i] = record.Example(seed<<8 + i)
		}
		checkRebuild(t, codecs[seed%len(codecs)], sent, func(r *Record) ([]byte, bool) {
			if n := seed + int(r.Index); n%3 == 0 {
				return data.Example(n), n%2 == 0
			}
			return r.Value, true
		})
	}
}

func TestNewMakesAnAnonymousBatch(t *testing.T) {
	now := time.UnixMilli(firstTimestamp)
	header, records := consume(t, parsed(t, New([][]byte{[]byte("one"), []byte("two")}, now)))
	if header.ProducerID != -1 || header.ProducerEpoch != -1 || header.FirstSequence != -1 || header.MaxTimestamp != firstTimestamp {
		t.Errorf("header: %+v", header)
	}
	if len(records) != 2 || string(records[1].Value) != "two" || records[1].Offset != 1 || records[1].Key != nil || !records[1].Timestamp.Equal(now) {
		t.Errorf("records: %+v", records)
	}
}

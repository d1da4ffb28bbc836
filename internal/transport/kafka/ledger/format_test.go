package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"contractgateway/internal/testing/samples"
)

// sample is a ledger of format version 1, a record to a line. Ledgers outlive
// releases, so the file must never be edited to make a test pass.
func sample(t testing.TB) [][]byte {
	data, err := os.ReadFile(filepath.Join(samples.Root(t), "release-1", "ledger-format-1.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	return bytes.Fields(data)
}

func TestFormatVersion1StillOpens(t *testing.T) {
	c := newCluster(t)
	c.appendRaw(sample(t)...)
	whole := c.replica()
	must(t, c.DeleteRecords(Topic, 0, 7))
	refunds := Stream{Topic: "refunds", Partition: 3, Producer: 1<<53 + 1, Epoch: 2}
	for name, l := range map[string]*Ledger{"from its start": whole, "from its checkpoint": c.replica()} {
		want := map[Stream]history{
			orders: {
				Entries:    []Entry{{Span{0, 10}, 1<<64 - 1, dropping(0, 10, 1, 9).Dropped}, {Span{10, 3}, 6, dropping(10, 3, 2).Dropped}},
				Renumbered: true, Term: 1, Revision: 9, At: 1790000000008,
			},
			refunds: {
				Entries: []Entry{{Span: Span{1<<28 + 1, 4}, Hash: 5}}, Floor: new(int32(2)), Before: 1,
				Renumbered: true, Revision: 7, At: 1790000000006,
			},
		}
		if got := streamsOf(t, l); !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %+v\nwant %+v", name, got, want)
		}
	}
}

func TestRecordsAreWrittenAsInTheSample(t *testing.T) {
	for _, line := range sample(t) {
		r, err := decodeRecord(line)
		must(t, err)
		if again, _ := json.Marshal(r); !bytes.Equal(again, line) {
			t.Errorf("got  %s\nwant %s", again, line)
		}
	}
}

func TestDecodeRefuses(t *testing.T) {
	for text, newer := range map[string]bool{
		`{"v":2}`:                              true,
		`{"batch":"a new shape","v":2}`:        true,
		``:                                     false,
		`hello`:                                false,
		`{}`:                                   false,
		`{"v":1,"batch":[]}`:                   false,
		`{"v":1,"batch":{"count":0}}`:          false,
		`{"v":1,"batch":{"count":2147483647}}`: false,
		`{"v":1,"batch":{"sequence":-1,"count":1}}`:    false,
		`{"v":1,"batch":{"count":1,"dropped":"Aw=="}}`: false,
		`{"v":1,"batch":{"count":3,"dropped":"CA=="}}`: false,
		`{"v":1,"batch":{"count":3,"dropped":"AAE="}}`: false,
	} {
		if r, err := decodeRecord([]byte(text)); err == nil || r != nil || errors.Is(err, errNewerFormat) != newer {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

// canonical is the streams as they come back from a checkpoint.
func canonical(t *testing.T, s *state) map[Stream]string {
	streams := map[Stream]string{}
	for stream, h := range s.streams {
		text, err := json.Marshal(h)
		must(t, err)
		streams[stream] = string(text)
	}
	return streams
}

// checkCheckpoint checks that a replica which starts from a checkpoint taken
// at any point of a log ends with the same streams as one that read it all.
func checkCheckpoint(t *testing.T, log []logRecord, covers int) {
	t.Helper()
	before, _ := restore(0, log[:covers])
	parts, err := checkpointRecords(before.save(), int64(covers))
	must(t, err)
	for _, part := range parts {
		log = append(log, logRecord{int64(len(log)), part})
	}
	want, _ := restore(0, log)
	got, whole := restore(int64(covers), log[covers:])
	if !whole || got.next != want.next || !reflect.DeepEqual(canonical(t, got), canonical(t, want)) {
		t.Fatalf("from offset %d (whole: %t):\n got %+v\nwant %+v", covers, whole, got, want)
	}
}

func TestAnyCheckpointGivesTheSameState(t *testing.T) {
	for seed := range uint64(50) {
		random, s := rand.New(rand.NewPCG(seed, 2)), newState(0)
		var log []logRecord
		for offset := range int64(200) {
			r := &record{Stream: Stream{Topic: "orders", Producer: random.Int64N(3)}, At: offset}
			h, sequence := s.streams[r.Stream], int32(offset)*2+random.Int32N(12)
			switch random.IntN(30) {
			case 0:
				r.Forget = &forgetRecord{h.Revision - random.Int64N(2)}
			case 1, 2, 3:
				r.Void = &voidRecord{max(0, sequence-20), h.Revision - random.Int64N(2)}
			default:
				r.Batch = dropping(sequence, 3, random.Int32N(3))
				r.Batch.Term = h.Term
			}
			log = append(log, logRecord{offset, r})
			s.apply(log[offset])
		}
		checkCheckpoint(t, log, 1+random.IntN(len(log)))
	}
}

func TestRestoreNeedsEveryPartOfOneCheckpoint(t *testing.T) {
	big := newState(0)
	for id := range int64(3000) {
		big.apply(logRecord{id, &record{Stream: Stream{Topic: "orders", Producer: id}, Batch: dropping(0, 5, 1)}})
	}
	parts := func(covers int64) []*record {
		records, err := checkpointRecords(big.save(), covers)
		if err != nil || len(records) != 3 {
			t.Fatalf("got %d parts and %v, want 3", len(records), err)
		}
		return records
	}
	a, b := parts(100), parts(100)
	for name, tc := range map[string]struct {
		records []*record
		whole   bool
	}{
		"interleaved and repeated": {[]*record{a[0], b[0], b[0], a[1], nil, b[1], b[1], b[2]}, true},
		"each lacks a part":        {[]*record{a[0], a[1], b[1], b[2]}, false},
		"older than the log":       {parts(99), false},
	} {
		var log []logRecord
		for i, r := range tc.records {
			log = append(log, logRecord{int64(100 + i), r})
		}
		if s, whole := restore(100, log); whole != tc.whole || whole != (len(s.streams) == 3000) {
			t.Errorf("%s: whole is %t, with %d streams", name, whole, len(s.streams))
		}
	}
}

// FuzzLog applies any lines as a log. What decodes must survive being written
// again, and a checkpoint must stand in for it.
func FuzzLog(f *testing.F) {
	lines := sample(f)
	for i := range len(lines) - 1 {
		f.Add(bytes.Join(lines[i:i+2], []byte("\n")))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var log []logRecord
		for line := range bytes.Lines(data) {
			r, err := decodeRecord(line)
			log = append(log, logRecord{int64(len(log)), r})
			if err != nil {
				continue
			}
			written, err := json.Marshal(r)
			must(t, err)
			again, err := decodeRecord(written)
			must(t, err)
			if rewritten, _ := json.Marshal(again); !bytes.Equal(written, rewritten) {
				t.Fatalf("%s became %s", written, rewritten)
			}
		}
		shifted := make([]logRecord, len(log))
		for i, l := range log {
			shifted[i] = logRecord{l.offset + 7, l.record}
		}
		restore(7, shifted) // Its own checkpoints may hold anything, and must not cause a panic.
		checkCheckpoint(t, log, len(log))
	})
}

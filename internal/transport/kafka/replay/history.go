package replay

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/transport/kafka/client"
)

// history tracks the records in the target topic that have the same keys as one window's dead letters.
type history struct {
	// keys is indexed by keyOf, which includes the partition. byBareKey indexes the same entries by the key alone.
	keys      map[digest]*keyHistory
	byBareKey map[digest][]*keyHistory
	// replays has an entry for the producer of each committed replay transaction. The value says
	// whether the replay marker lists the records' keys, which the markers of release 1 do not.
	replays map[producerEpoch]bool

	// since is the time from which the topic must be read. partitions holds the partitions that have dead letters.
	since      time.Time
	partitions map[int32]*partitionHistory
	// read is the range of offsets that catchUp read last. It has no spans before the first call.
	read client.TopicReader
}

type producerEpoch struct {
	id    int64
	epoch int16
}

func producerOf(r *kgo.Record) producerEpoch { return producerEpoch{r.ProducerID, r.ProducerEpoch} }

// keyHistory is what is known of one key in one partition.
type keyHistory struct {
	partition int32
	// records counts the key's records that have been read, except those whose key a replay marker lists.
	records int64
	// lastOffset and lastTime belong to the last record that was counted.
	lastOffset int64
	lastTime   recordTime
	// sent is the newest timestamp that a producer set, and arrived is the newest that the broker set.
	sent, arrived time.Time
	// elsewhere is the newest timestamp that the key has in another partition.
	elsewhere time.Time
	// replayed identifies the key's newest dead letter that a replay has published.
	replayed origin

	// checkpoints has an entry for each dead letter that followed a good record with the same key in its batch.
	// The entries are sorted by offset before reading starts. passed counts the entries that have been filled in.
	checkpoints []checkpoint
	passed      int
}

// checkpoint says how many of a key's records were read below an offset.
type checkpoint struct{ offset, records int64 }

func (c checkpoint) compare(offset int64) int { return cmp.Compare(c.offset, offset) }

// recordTime is a record's timestamp, and whether the broker set it.
type recordTime struct {
	time.Time
	byBroker bool
}

// partitionHistory says where Kafka has removed records from a partition.
type partitionHistory struct {
	// from is the lowest LogEnd among the positions of the partition's dead letters, or -1 if none has a position.
	from int64
	// deleted is the gap that ends at the log start offset. compacted is the last gap that was found while reading.
	deleted, compacted gap
}

// gap is a range of offsets whose records were removed. The zero value means that there is no gap.
type gap struct {
	end int64
	// next is the timestamp of the first record after the gap. It is zero until such a record has been read.
	next time.Time
}

func newHistory() history {
	return history{
		keys: map[digest]*keyHistory{}, byBareKey: map[digest][]*keyHistory{},
		replays: map[producerEpoch]bool{}, partitions: map[int32]*partitionHistory{},
	}
}

// watch starts tracking a dead letter's key. Call it for all dead letters before calling any other method.
func (h *history) watch(l *dlq.Letter) {
	key, partition := keyOf(l.Original.Partition, l.Original.Key), l.Original.Partition
	if h.keys[key] == nil {
		bare := digestOf(l.Original.Key)
		h.keys[key] = &keyHistory{partition: partition}
		h.byBareKey[bare] = append(h.byBareKey[bare], h.keys[key])
	}
	if h.partitions[partition] == nil {
		h.partitions[partition] = &partitionHistory{from: -1}
	}
	since := earliestTime(l)
	if position := l.Position; position != nil {
		since = l.Written
		if p := h.partitions[partition]; p.from < 0 || position.LogEnd < p.from {
			p.from = position.LogEnd
		}
		if position.SameKey > 0 {
			h.keys[key].checkpoints = append(h.keys[key].checkpoints, checkpoint{offset: position.LogEnd})
		}
	}
	if h.since.IsZero() || since.Before(h.since) {
		h.since = since
	}
}

func earliestTime(l *dlq.Letter) time.Time {
	if l.Original.Timestamp.Before(l.Written) {
		return l.Original.Timestamp
	}
	return l.Written
}

// noteDecision records a decision that a replay has committed. marker is the Kafka record that holds the decision.
func (h *history) noteDecision(d decision, marker *kgo.Record) {
	if len(h.keys) == 0 || !marker.Attrs.IsTransactional() {
		return
	}
	h.replays[producerOf(marker)] = d.origin.Topic != ""
	if k := h.keys[d.key]; k != nil && (k.replayed.Topic == "" || d.origin.compare(k.replayed) > 0) {
		k.replayed = d.origin
	}
}

// catchUp reads the records that have been written to the target topic since the last call.
func (h *history) catchUp(ctx context.Context, reader client.Reader, t *target) (err error) {
	if h.read.Spans == nil {
		err = h.open(ctx, reader, t)
	} else {
		h.read, err = h.read.Next(ctx)
	}
	for i := 0; i < len(h.read.Spans) && err == nil; i++ {
		p := cmp.Or(h.partitions[int32(i)], new(partitionHistory))
		each := func(r *kgo.Record) error {
			h.noteRecord(p, r)
			return nil
		}
		err = h.read.ReadSpanWithGaps(ctx, h.read.Spans[i], each, func(end int64) { p.compacted = gap{end: end} })
	}
	return err
}

// open chooses the offsets at which reading of the target topic starts.
func (h *history) open(ctx context.Context, reader client.Reader, t *target) error {
	for _, k := range h.keys {
		slices.SortFunc(k.checkpoints, func(a, b checkpoint) int { return a.compare(b.offset) })
	}
	whole, err := reader.Open(ctx, t.name, time.Time{})
	if err != nil {
		return err
	}
	recent, err := reader.Open(ctx, t.name, h.since)
	if err != nil {
		return err
	}
	for i := range min(len(whole.Spans), len(recent.Spans)) {
		p, logStart, span := h.partitions[int32(i)], whole.Spans[i].From, &recent.Spans[i]
		if p == nil {
			continue
		}
		span.From-- // Start one offset earlier, to see whether a gap comes just before the first recent record.
		if p.from >= 0 {
			span.From = min(span.From, p.from)
		}
		// If compaction may have removed tombstones, read from the log start. Only a surviving older
		// record can then prove that the key was not deleted.
		if span.From <= logStart || t.Compacted && t.tombstonesMayBeGone(h.since) {
			span.From, p.deleted = logStart, gap{end: logStart}
		}
	}
	h.read, err = recent.AwaitTransactions(ctx)
	return err
}

func (h *history) noteRecord(p *partitionHistory, r *kgo.Record) {
	keysNamed, replayed := h.replays[producerOf(r)]
	at := recordTime{}
	at.Time, at.byBroker = client.Arrival(r)
	switch {
	case keysNamed: // A replay wrote this record, and noteDecision has already accounted for it.
		return
	case replayed:
		at = recordTime{Time: dlq.OriginalTimestamp(client.Message(r))}
	default:
		p.deleted.noteRecord(r)
		p.compacted.noteRecord(r)
	}
	if r.Key == nil {
		return
	}
	for _, k := range h.byBareKey[digestOf(r.Key)] {
		if k.partition == r.Partition {
			k.add(r.Offset, at)
		} else {
			k.elsewhere = tally.Later(k.elsewhere, at.Time)
		}
	}
}

func (g *gap) noteRecord(r *kgo.Record) {
	if g.next.IsZero() && r.Offset >= g.end {
		g.next = r.Timestamp
	}
}

func (k *keyHistory) add(offset int64, at recordTime) {
	for ; k.passed < len(k.checkpoints) && k.checkpoints[k.passed].offset <= offset; k.passed++ {
		k.checkpoints[k.passed].records = k.records
	}
	k.records++
	k.lastOffset, k.lastTime = offset, at
	if at.byBroker {
		k.arrived = tally.Later(k.arrived, at.Time)
	} else {
		k.sent = tally.Later(k.sent, at.Time)
	}
}

// recordsFrom counts the key's records at or above offset, which must be that of a checkpoint that is filled in.
func (k *keyHistory) recordsFrom(offset int64) int64 {
	at, _ := slices.BinarySearchFunc(k.checkpoints, offset, checkpoint.compare)
	return k.records - k.checkpoints[at].records
}

// interleaved reports whether another producer has written the key of one of the records, after the last catchUp
// and at a lower offset than that record. The records are in an open transaction, so it reads uncommitted.
func (h *history) interleaved(ctx context.Context, records []*kgo.Record) (bool, error) {
	lastOfKey, ends := map[digest]int64{}, map[int32]int64{}
	for _, r := range records {
		lastOfKey[keyOf(r.Partition, r.Key)], ends[r.Partition] = r.Offset, r.Offset
	}
	found := false
	for partition, end := range ends {
		span := client.Span{Partition: partition, From: h.read.Spans[partition].To, To: end}
		err := h.read.Uncommitted().ReadSpan(ctx, span, func(r *kgo.Record) error {
			found = found || r.ProducerID != records[0].ProducerID && r.Offset < lastOfKey[keyOf(r.Partition, r.Key)]
			return nil
		})
		if err != nil {
			return false, err
		}
	}
	return found, nil
}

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

// history is what has happened in a topic to the keys of one window's letters.
type history struct {
	// keys is by keyOf. byBareKey finds the same entries by the key without its partition.
	keys      map[digest]*keyHistory
	byBareKey map[digest][]*keyHistory
	// replays holds the producers of the transactions that replays have committed,
	// and says of each whether its marker names the keys, as release 1's do not.
	replays map[producerEpoch]bool

	// since is the earliest time that matters, and partitions holds those that have letters.
	since      time.Time
	partitions map[int32]*partitionHistory
	// read is the stretch that was read last, and has no spans before the first.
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
	// records counts those that were read, without the ones that a replay published.
	records int64
	// lastOffset and lastTime are those of the last of them.
	lastOffset int64
	lastTime   stamp
	// sent and arrived are the newest timestamps from producers and from the broker.
	sent, arrived time.Time
	// elsewhere is the newest timestamp that the key has in another partition.
	elsewhere time.Time
	// replayed is the latest of the key's letters that a replay has published.
	replayed origin

	// checkpoints is for the letters that follow a record with their key in their own batch.
	// It is in order of offset once reading has begun, and the first passed of them are filled in.
	checkpoints []checkpoint
	passed      int
}

// checkpoint says how many of a key's records were read below an offset.
type checkpoint struct{ offset, records int64 }

func (c checkpoint) compare(offset int64) int { return cmp.Compare(c.offset, offset) }

// stamp is a record's timestamp, and whether the broker set it.
type stamp struct {
	time.Time
	byBroker bool
}

// partitionHistory is where a partition may have lost records.
type partitionHistory struct {
	// from is the lowest offset that a letter's position names, or -1 without one.
	from int64
	// deleted ends at the log's start. compacted is the last gap after that.
	deleted, compacted gap
}

// gap is a stretch of removed records. The zero gap is none.
type gap struct {
	end int64
	// next is the timestamp of the first record after it, and zero until there is one.
	next time.Time
}

func newHistory() history {
	return history{
		keys: map[digest]*keyHistory{}, byBareKey: map[digest][]*keyHistory{},
		replays: map[producerEpoch]bool{}, partitions: map[int32]*partitionHistory{},
	}
}

// watch adds the key of a letter. All letters come before the first call of any other method.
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

// noteDecision takes note of what a replay has committed. marker is any record of its transaction.
func (h *history) noteDecision(d decision, marker *kgo.Record) {
	if len(h.keys) == 0 || !marker.Attrs.IsTransactional() {
		return
	}
	h.replays[producerOf(marker)] = d.origin.Topic != ""
	if k := h.keys[d.key]; k != nil && (k.replayed.Topic == "" || d.origin.compare(k.replayed) > 0) {
		k.replayed = d.origin
	}
}

// catchUp reads what the topic has gained since the last call.
func (h *history) catchUp(ctx context.Context, reader client.Reader, t *target) (err error) {
	if h.read.Spans == nil {
		err = h.open(ctx, reader, t)
	} else {
		h.read, err = h.read.Following(ctx)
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

// open chooses where the reading starts.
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
		span.From-- // This shows whether the first recent record follows a gap.
		if p.from >= 0 {
			span.From = min(span.From, p.from)
		}
		// Once tombstones may be gone, only an older record of the key proves that there was none.
		if span.From <= logStart || t.Compacted && t.tombstonesMayBeGone(h.since) {
			span.From, p.deleted = logStart, gap{end: logStart}
		}
	}
	h.read, err = recent.Settled(ctx)
	return err
}

func (h *history) noteRecord(p *partitionHistory, r *kgo.Record) {
	keysNamed, replayed := h.replays[producerOf(r)]
	at := stamp{}
	at.Time, at.byBroker = client.Arrival(r)
	switch {
	case keysNamed: // Its marker has said all that matters.
		return
	case replayed:
		at = stamp{Time: dlq.OriginalTimestamp(client.Message(r))}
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

func (k *keyHistory) add(offset int64, at stamp) {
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

// recordsFrom counts the key's records from a checkpoint that the last of them has passed.
func (k *keyHistory) recordsFrom(offset int64) int64 {
	at, _ := slices.BinarySearchFunc(k.checkpoints, offset, checkpoint.compare)
	return k.records - k.checkpoints[at].records
}

// interleaved reports whether another producer has written one of the records'
// keys after the last catchUp, and before that record. They are in an open transaction.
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

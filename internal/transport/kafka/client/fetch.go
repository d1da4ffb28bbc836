package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/transport/kafka/batch"
)

const (
	// fetchSize is passed only by a single batch that is larger.
	fetchSize = 1 << 20
	// maxPlain bounds what one fetch may decompress to.
	maxPlain = 128 << 20
)

var errReplaced = errors.New("the topic was deleted and created again while it was being read")

// ReadSpan is Read for any offsets of one partition. It passes over those that have expired.
func (t TopicReader) ReadSpan(ctx context.Context, span Span, each func(*kgo.Record) error) error {
	return t.ReadSpanWithGaps(ctx, span, each, func(int64) {})
}

// ReadSpanWithGaps is ReadSpan, and also tells of records that compaction or
// retention has removed. gap gets an offset below which some are missing, before
// each gets the records from that offset on. Transaction markers and aborted
// records are not gaps.
func (t TopicReader) ReadSpanWithGaps(ctx context.Context, span Span, each func(*kgo.Record) error, gap func(end int64)) error {
	f := fetcher{topic: t, span: span, leader: -1}
	for f.span.From < f.span.To {
		if err := retryRead(ctx, f.fetch); err != nil {
			return fmt.Errorf("read topic %s, partition %d, at offset %d: %w", t.Name, span.Partition, f.span.From, err)
		}
		if f.gapEnd > 0 {
			gap(f.gapEnd)
		}
		for _, record := range f.records {
			if record.Offset >= f.span.To {
				break
			}
			if err := each(record); err != nil {
				return err
			}
		}
	}
	return nil
}

// fetcher works through a span. It uses plain requests, because a client's
// consumer does not say when it has passed an aborted or compacted end.
type fetcher struct {
	topic   TopicReader
	span    Span
	leader  int32
	records []*kgo.Record
	// gapEnd is the end of the last gap in this fetch, or zero.
	gapEnd int64
	// inflated is what this fetch has decompressed to so far.
	inflated int
}

func (f *fetcher) locate(ctx context.Context) error {
	described, err := TopicMetadata(ctx, f.topic.client, f.topic.Name)
	if err != nil {
		return err
	}
	if described.TopicID != f.topic.ID {
		return backoff.Permanent(errReplaced)
	}
	f.leader, err = Leader(described, f.span.Partition)
	return err
}

// fetch moves the span's start, or fails.
func (f *fetcher) fetch(ctx context.Context) (err error) {
	f.records, f.gapEnd, f.inflated = nil, 0, 0
	if f.leader < 0 {
		if err := f.locate(ctx); err != nil {
			return err
		}
	}
	defer func() {
		if err != nil {
			f.leader = -1
		}
	}()
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = f.span.Partition, f.span.From, fetchSize
	req := kmsg.NewPtrFetchRequest()
	req.IsolationLevel, req.MaxWaitMillis, req.MinBytes = readCommitted, int32(time.Second.Milliseconds()), 1
	isolation := kgo.ReadCommitted()
	if f.topic.uncommitted {
		req.IsolationLevel, isolation = readUncommitted, kgo.ReadUncommitted()
	}
	req.Topics = []kmsg.FetchRequestTopic{{Topic: f.topic.Name, TopicID: f.topic.ID, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	resp, err := req.RequestWith(ctx, f.topic.client.Broker(int(f.leader)))
	if err != nil {
		return err
	}
	if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
		return cmp.Or(kerr.ErrorForCode(resp.ErrorCode), ErrIncomplete)
	}
	answer := &resp.Topics[0].Partitions[0]
	if answer.ErrorCode == kerr.OffsetOutOfRange.Code {
		return f.skipExpired(ctx)
	}
	options := kgo.ProcessFetchPartitionOpts{Offset: f.span.From, IsolationLevel: isolation, Topic: f.topic.Name, Partition: f.span.Partition}
	read, next := kgo.ProcessFetchPartition(options, answer, f, nil)
	switch {
	case next > f.span.From: // A later batch's error comes again with the next fetch.
		f.gapEnd = lastGap(answer.RecordBatches, f.span.From, min(next, f.span.To))
		f.records, f.span.From = read.Records, next
	case answer.ErrorCode != 0:
		return read.Err
	case read.Err != nil:
		return backoff.Permanent(read.Err)
	case len(answer.RecordBatches) == 0 && answer.LastStableOffset >= f.span.To:
		f.span.From, f.gapEnd = f.span.To, f.span.To // Compaction has left nothing.
	default:
		return kerr.OffsetNotAvailable
	}
	return nil
}

func (f *fetcher) skipExpired(ctx context.Context) error {
	starts, err := f.topic.offsets(ctx, LogStart)
	if err != nil {
		return err
	}
	if starts[f.span.Partition] <= f.span.From {
		return kerr.OffsetOutOfRange
	}
	f.span.From, f.gapEnd = starts[f.span.Partition], starts[f.span.Partition]
	return nil
}

// lastGap returns the end of the last stretch between from and to for which
// the batches lack records, or zero. A batch keeps its first and last offset
// under compaction, so one with fewer records than offsets counts as a gap as a whole.
func lastGap(batches []byte, from, to int64) (end int64) {
	// The batch's length leaves out its own field and the first offset.
	const prefixSize = 12
	var b kmsg.RecordBatch
	for from < to && b.ReadFrom(batches) == nil && b.Length > 0 && int(b.Length) <= len(batches)-prefixSize {
		next := b.FirstOffset + int64(b.LastOffsetDelta) + 1
		if b.FirstOffset > from {
			end = min(b.FirstOffset, to)
		}
		if b.NumRecords <= b.LastOffsetDelta && next > from {
			end = min(next, to)
		}
		from, batches = max(from, next), batches[prefixSize+int(b.Length):]
	}
	if from < to { // These are in an older format, which does not tell.
		return to
	}
	return end
}

// Decompress is kgo's hook. Its own would allow 2 GiB for each batch.
func (f *fetcher) Decompress(data []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if codec < 0 || batch.Codec(codec) > batch.Zstd {
		return nil, fmt.Errorf("compression codec %d is unknown", codec)
	}
	for size := 4*len(data) + 256; ; size *= 4 {
		size = min(size, maxPlain-f.inflated)
		plain, err := batch.Codec(codec).Inflate(make([]byte, 0, size), data)
		if !errors.Is(err, batch.ErrNoRoom) {
			f.inflated += size
			return plain, err
		}
		if size == maxPlain-f.inflated {
			return nil, fmt.Errorf("a batch decompresses to over %d MiB", maxPlain>>20)
		}
	}
}

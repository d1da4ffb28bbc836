package client

import (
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
	// fetchSize bounds a Fetch response, unless a single batch is larger.
	fetchSize = 1 << 20
	// maxDecompressed bounds the decompressed size of one Fetch response.
	maxDecompressed = 128 << 20
)

var errReplaced = errors.New("the topic was deleted and created again while it was being read")

// ReadSpan is like Read, for any range of offsets in one partition. It skips offsets that retention has deleted.
func (t TopicReader) ReadSpan(ctx context.Context, span Span, each func(*kgo.Record) error) error {
	return t.ReadSpanWithGaps(ctx, span, each, func(int64) {})
}

// ReadSpanWithGaps is like ReadSpan, but also reports where compaction or retention has removed
// records. It calls gap with the offset at which a removed range ends, before it passes on the
// records from that offset. Transaction markers and aborted records do not count as gaps.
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

// fetcher reads one span with raw Fetch requests. A franz-go consumer would not show that it
// has reached the end of a span whose last records were aborted or compacted away.
type fetcher struct {
	topic   TopicReader
	span    Span
	leader  int32
	records []*kgo.Record
	// gapEnd is the offset at which the last gap in the latest response ends, or zero if there was no gap.
	gapEnd int64
	// inflated counts the bytes that have been allocated to decompress the latest response.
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

// fetch sends one Fetch request. It either advances span.From or returns an error.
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
	request := Fetch{
		Topic: f.topic.Name, TopicID: f.topic.ID, Partition: f.span.Partition, Offset: f.span.From,
		MaxBytes: fetchSize, MaxWait: time.Second, Isolation: ReadCommitted,
	}
	isolation := kgo.ReadCommitted()
	if f.topic.uncommitted {
		request.Isolation, isolation = ReadUncommitted, kgo.ReadUncommitted()
	}
	fetched, err := request.Send(ctx, f.topic.client.Broker(int(f.leader)))
	if err != nil {
		return err
	}
	if fetched.ErrorCode == kerr.OffsetOutOfRange.Code {
		return f.skipExpired(ctx)
	}
	options := kgo.ProcessFetchPartitionOpts{Offset: f.span.From, IsolationLevel: isolation, Topic: f.topic.Name, Partition: f.span.Partition}
	read, next := kgo.ProcessFetchPartition(options, fetched, f, nil)
	switch {
	case next > f.span.From: // If a later batch could not be read, the next fetch returns that error.
		f.gapEnd = lastGap(fetched.RecordBatches, f.span.From, min(next, f.span.To))
		f.records, f.span.From = read.Records, next
	case fetched.ErrorCode != 0:
		return read.Err
	case read.Err != nil:
		return backoff.Permanent(read.Err)
	case len(fetched.RecordBatches) == 0 && fetched.LastStableOffset >= f.span.To:
		f.span.From, f.gapEnd = f.span.To, f.span.To // Compaction has removed the rest of the span.
	default:
		return kerr.OffsetNotAvailable
	}
	return nil
}

func (f *fetcher) skipExpired(ctx context.Context) error {
	starts, err := f.topic.offsets(ctx, LogStart, ReadCommitted)
	if err != nil {
		return err
	}
	if starts[f.span.Partition] <= f.span.From {
		return kerr.OffsetOutOfRange
	}
	f.span.From, f.gapEnd = starts[f.span.Partition], starts[f.span.Partition]
	return nil
}

// lastGap returns the end of the last range of offsets in [from, to) whose records were removed, or zero. Compaction
// keeps a batch's first and last offset, so a batch with fewer records than offsets counts as one whole gap.
func lastGap(batches []byte, from, to int64) (end int64) {
	// A batch's Length does not include the base offset (8 bytes) or the length field itself (4 bytes).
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
	if from < to { // The remaining records are in a message format before v2, which does not show gaps.
		return to
	}
	return end
}

// Decompress implements kgo.Decompressor with a size limit. kgo's default would allow 2 GiB for each batch.
func (f *fetcher) Decompress(data []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if codec < 0 || batch.Codec(codec) > batch.Zstd {
		return nil, fmt.Errorf("compression codec %d is unknown", codec)
	}
	for size := 4*len(data) + 256; ; size *= 4 {
		size = min(size, maxDecompressed-f.inflated)
		plain, err := batch.Codec(codec).Inflate(make([]byte, 0, size), data)
		if !errors.Is(err, batch.ErrNoRoom) {
			f.inflated += size
			return plain, err
		}
		if size == maxDecompressed-f.inflated {
			return nil, fmt.Errorf("a batch decompresses to over %d MiB", maxDecompressed>>20)
		}
	}
}

package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/base/wait"
)

const (
	// callTimeout bounds one call to Kafka, with its retries.
	callTimeout = 15 * time.Second
	// openTransactionTimeout is longer than a producer's default transaction.timeout.ms of 60 seconds.
	openTransactionTimeout = 90 * time.Second
)

var errOpenTransaction = errors.New("a transaction stays open on it; `kafka-transactions.sh find-hanging` names its producer")

// Reader reads the records that a topic already holds, as a read_committed consumer would,
// without joining a group. It is safe for concurrent use. Its client must not be used for
// long polls, because a client sends all its Fetch requests to a broker over one connection.
type Reader struct{ Client *kgo.Client }

// NewReader returns a Reader with a client of its own, which the caller must close.
func (b *Brokers) NewReader() (Reader, error) {
	kafka, err := kgo.NewClient(b.ClientOptions()...)
	return Reader{kafka}, err
}

// Span is a range of offsets in one partition. It includes From and excludes To.
type Span struct {
	Partition int32
	From, To  int64
}

// TopicReader reads a fixed range of offsets from each partition of a topic, one Fetch response at a time.
type TopicReader struct {
	Name string
	// ID is the topic ID (KIP-516), which differs from that of a deleted topic with the same name.
	ID [16]byte
	// Spans has one element for each partition, indexed by partition number.
	Spans []Span

	client *kgo.Client
	// uncommitted makes reads include the records of open and aborted transactions.
	uncommitted bool
}

// Uncommitted returns the topic as a read_uncommitted consumer would see it.
func (t TopicReader) Uncommitted() TopicReader {
	t.uncommitted = true
	return t
}

// Open returns a reader for the committed records that the topic holds now. If since is not zero, each span starts
// at the first record at or after that time. If the topic does not exist, the error is kerr.UnknownTopicOrPartition.
func (r Reader) Open(ctx context.Context, name string, since time.Time) (TopicReader, error) {
	t := TopicReader{Name: name, client: r.Client}
	err := retryRead(ctx, func(ctx context.Context) error {
		described, err := TopicMetadata(ctx, t.client, name)
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			return backoff.Permanent(err)
		} else if err != nil {
			return err
		}
		t.ID, t.Spans = described.TopicID, make([]Span, len(described.Partitions))
		from := int64(LogStart)
		if !since.IsZero() {
			from = max(since.UnixMilli(), 0)
		}
		starts, err := t.offsets(ctx, from, ReadCommitted)
		if err != nil {
			return err
		}
		ends, err := t.offsets(ctx, LogEnd, ReadCommitted)
		for i := range ends {
			if starts[i] < 0 { // No record is that recent.
				starts[i] = ends[i]
			}
			t.Spans[i] = Span{int32(i), min(starts[i], ends[i]), ends[i]}
		}
		return err
	})
	if err != nil {
		return TopicReader{}, fmt.Errorf("read topic %s: %w", name, err)
	}
	return t, nil
}

// Next returns a reader for the records that were written after the ends of t's spans. It first
// waits for all open transactions to end, because a partition's leader learns of a commit only
// after the producer does (KIP-98). So it misses no record that was committed before the call.
func (t TopicReader) Next(ctx context.Context) (TopicReader, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, openTransactionTimeout, errOpenTransaction)
	defer cancel()
	var written []int64
	for interval := 5 * time.Millisecond; ; interval = min(2*interval, time.Second) {
		var stable []int64
		err := retryRead(ctx, func(ctx context.Context) (err error) {
			if written == nil {
				if written, err = t.offsets(ctx, LogEnd, ReadUncommitted); err != nil {
					return err
				}
			}
			stable, err = t.offsets(ctx, LogEnd, ReadCommitted)
			return err
		})
		if err != nil {
			return TopicReader{}, fmt.Errorf("read topic %s: %w", t.Name, cmp.Or(context.Cause(ctx), err))
		}
		next, ended := t, true
		next.Spans = slices.Clone(t.Spans)
		for i, span := range t.Spans {
			next.Spans[i].From, next.Spans[i].To = min(span.To, stable[i]), stable[i]
			ended = ended && stable[i] >= written[i]
		}
		if ended {
			return next, nil
		}
		wait.For(ctx, interval)
	}
}

// AwaitTransactions extends t's spans by the records that Next would return.
func (t TopicReader) AwaitTransactions(ctx context.Context) (TopicReader, error) {
	next, err := t.Next(ctx)
	for i := range next.Spans {
		next.Spans[i].From = min(t.Spans[i].From, next.Spans[i].From)
	}
	return next, err
}

// Size counts the offsets in the spans. There may be fewer records, because of transactions and compaction.
func (t TopicReader) Size() (size int64) {
	for _, span := range t.Spans {
		size += span.To - span.From
	}
	return size
}

// Newest narrows the spans to their last offsets: limit in total, divided among the partitions as evenly as possible.
func (t TopicReader) Newest(limit int64) TopicReader {
	bySize := slices.SortedFunc(slices.Values(t.Spans), func(a, b Span) int { return cmp.Compare(a.To-a.From, b.To-b.From) })
	t.Spans = slices.Clone(t.Spans)
	for i, span := range bySize {
		share := min(span.To-span.From, limit/int64(len(bySize)-i))
		t.Spans[span.Partition].From = span.To - share
		limit -= share
	}
	return t
}

// Read calls each for every record, one partition after the other, until it
// returns an error. A record is valid only during the call.
func (t TopicReader) Read(ctx context.Context, each func(*kgo.Record) error) error {
	for _, span := range t.Spans {
		if err := t.ReadSpan(ctx, span, each); err != nil {
			return err
		}
	}
	return nil
}

// Arrival returns when the broker appended a record. That is known only if the topic's
// message.timestamp.type is LogAppendTime.
func Arrival(r *kgo.Record) (at time.Time, known bool) {
	return r.Timestamp, r.Attrs.TimestampType() == 1
}

// offsets returns each partition's offset for a timestamp.
func (t TopicReader) offsets(ctx context.Context, timestamp int64, isolation int8) ([]int64, error) {
	partitions, offsets := make([]TopicPartition, len(t.Spans)), make([]int64, len(t.Spans))
	for i := range partitions {
		partitions[i] = TopicPartition{t.Name, int32(i)}
	}
	listed, err := ListOffsets(ctx, t.client, partitions, timestamp, isolation)
	for i, p := range partitions {
		offsets[i], err = listed[p].Offset, cmp.Or(err, listed[p].Err)
	}
	if err != nil {
		return nil, err
	}
	return offsets, nil
}

// Package client reads what a topic already holds, as a read_committed
// consumer would see it. It joins no group, holds one batch at a time, and ends
// where the topic ended when it was asked, however that end is made up.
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
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/base/wait"
)

const (
	// callTimeout bounds one call to Kafka, with its retries.
	callTimeout = 15 * time.Second
	// settleTimeout outlasts a transaction with Kafka's default timeout.
	settleTimeout = 90 * time.Second
)

var errUnsettled = errors.New("a transaction stays open on it; `kafka-transactions.sh find-hanging` names its producer")

// Reader may be shared. Give it a client that does not long-poll, since a client
// sends all its fetches to a broker over one connection.
type Reader struct{ Client *kgo.Client }

// NewReader returns a Reader with a client of its own, which the caller must close.
func (b *Brokers) NewReader() (Reader, error) {
	kafka, err := kgo.NewClient(b.ClientOptions()...)
	return Reader{kafka}, err
}

// Span is the offsets of a partition from From up to, but without, To.
type Span struct {
	Partition int32
	From, To  int64
}

// TopicReader is a stretch of each partition of a topic.
type TopicReader struct {
	Name string
	// ID tells a topic from an earlier one of the same name.
	ID [16]byte
	// Spans is in the order of the partitions, and has one for each.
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

// Open finds what the topic holds now. With a time, each span starts at the
// partition's first record from then on. A topic that does not exist gives
// kerr.UnknownTopicOrPartition.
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
		starts, err := t.offsets(ctx, from)
		if err != nil {
			return err
		}
		ends, err := t.offsets(ctx, LogEnd)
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

// Following returns what has been written after the spans' ends, once every
// transaction that is open now has ended. So it misses nothing that was
// committed before the call, even though brokers learn of a commit late.
func (t TopicReader) Following(ctx context.Context) (TopicReader, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, settleTimeout, errUnsettled)
	defer cancel()
	var written []int64
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		var stable []int64
		err := retryRead(ctx, func(ctx context.Context) (err error) {
			if written == nil {
				if written, err = t.list(ctx, LogEnd, readUncommitted); err != nil {
					return err
				}
			}
			stable, err = t.offsets(ctx, LogEnd)
			return err
		})
		if err != nil {
			return TopicReader{}, fmt.Errorf("read topic %s: %w", t.Name, cmp.Or(context.Cause(ctx), err))
		}
		next, settled := t, true
		next.Spans = slices.Clone(t.Spans)
		for i, span := range t.Spans {
			next.Spans[i].From, next.Spans[i].To = min(span.To, stable[i]), stable[i]
			settled = settled && stable[i] >= written[i]
		}
		if settled {
			return next, nil
		}
		wait.For(ctx, pause)
	}
}

// Settled is the topic with what Following would add.
func (t TopicReader) Settled(ctx context.Context) (TopicReader, error) {
	next, err := t.Following(ctx)
	for i := range next.Spans {
		next.Spans[i].From = min(t.Spans[i].From, next.Spans[i].From)
	}
	return next, err
}

// Size is the number of offsets. Transactions and compaction leave fewer records than that.
func (t TopicReader) Size() (size int64) {
	for _, span := range t.Spans {
		size += span.To - span.From
	}
	return size
}

// Newest keeps the last offsets of each partition, limit in all, shared out as evenly as they allow.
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

// Arrival is when the broker appended a record. Only a topic with
// message.timestamp.type=LogAppendTime records that.
func Arrival(r *kgo.Record) (at time.Time, known bool) {
	return r.Timestamp, r.Attrs.TimestampType() == 1
}

// The isolation levels.
const (
	readUncommitted = 0
	readCommitted   = 1
)

// offsets has one for each partition.
func (t TopicReader) offsets(ctx context.Context, timestamp int64) ([]int64, error) {
	return t.list(ctx, timestamp, readCommitted)
}

func (t TopicReader) list(ctx context.Context, timestamp int64, isolation int8) ([]int64, error) {
	asked := kmsg.ListOffsetsRequestTopic{Topic: t.Name}
	for i := range t.Spans {
		partition := kmsg.NewListOffsetsRequestTopicPartition()
		partition.Partition, partition.Timestamp = int32(i), timestamp
		asked.Partitions = append(asked.Partitions, partition)
	}
	req := kmsg.NewPtrListOffsetsRequest()
	req.IsolationLevel, req.Topics = isolation, []kmsg.ListOffsetsRequestTopic{asked}
	resp, err := req.RequestWith(ctx, t.client)
	if err != nil {
		return nil, err
	}
	offsets, missing := make([]int64, len(t.Spans)), len(t.Spans)
	for _, topic := range resp.Topics {
		for _, p := range topic.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil || p.Partition < 0 || int(p.Partition) >= len(offsets) {
				return nil, cmp.Or(err, ErrIncomplete)
			}
			offsets[p.Partition] = p.Offset
			missing--
		}
	}
	if missing != 0 {
		return nil, ErrIncomplete
	}
	return offsets, nil
}

// retryRead prefers the caller's end to Kafka's last error.
func retryRead(ctx context.Context, call func(context.Context) error) error {
	if err := Retry(ctx, callTimeout, call); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}

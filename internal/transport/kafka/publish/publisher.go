// Package publish writes records to Kafka under the gateway's own identity, for HTTP
// publishing and for replay. They pass the same gate, and count in the same figures,
// as the records that come through the proxy.
package publish

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/transport"
	"contractgateway/internal/transport/kafka/batch"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/deadletter"
)

// writeTimeout bounds the wait for Kafka's acknowledgement.
const writeTimeout = 20 * time.Second

// Publisher writes for callers that wait to hear what became of each record.
type Publisher struct {
	clients *client.SharedProducer
	letters *deadletter.Writer
	book    *tally.Book
	log     *slog.Logger
	shapes  shapes
}

// NewPublisher connects with options, which name the brokers and credentials.
func NewPublisher(options []kgo.Opt, letters *deadletter.Writer, book *tally.Book, log *slog.Logger) (_ *Publisher, err error) {
	p := &Publisher{letters: letters, book: book, log: log}
	p.clients, err = client.NewSharedProducer(append(slices.Clip(options),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0),
		// The caller bounds the memory. Under the client's own limit, a stuck partition would block every topic.
		kgo.MaxBufferedRecords(math.MaxInt32),
		kgo.ProducerBatchMaxBytesFn(p.shapes.batchSize),
		kgo.AllowIdempotentProduceCancellation(),
		kgo.RecordDeliveryTimeout(writeTimeout),
		kgo.MetadataMinAge(100*time.Millisecond),
	)...)
	return p, err
}

// Close fails the records that are still on their way.
func (p *Publisher) Close() { p.clients.Close() }

// Publish returns once Kafka has answered for every record. Under enforce, bad
// records become dead letters that are `rejected`, since the caller is told, and
// one whose version has `on_violation: reject` keeps the good ones back. Sender
// names the producer if no header does.
func (p *Publisher) Publish(ctx context.Context, rules *gate.Rules, sender string, messages []*gate.Message) ([]transport.Result, error) {
	now := time.Now()
	if err := p.address(ctx, rules.Topic, messages, now); err != nil {
		return nil, err
	}
	// Partitions succeed and fail apart, so each has its own tally.
	byPartition := map[int32]*part{}
	results, whole := make([]transport.Result, len(messages)), false
	g := gate.Gate{Profiles: &p.book.Profiles}
	// good holds the index of each message that is to be written.
	var good []int
	goodByKey := map[string]int64{}
	for i, r := range messages {
		if byPartition[r.Partition] == nil {
			byPartition[r.Partition] = new(part)
		}
		part, verdict := byPartition[r.Partition], new(gate.Verdict)
		if rules.Inspected() {
			g.Begin(rules, sender, now, &part.counts)
			verdict = g.Judge(new(r.Record()))
		}
		results[i] = transport.Result{Owner: verdict.Owner, Violations: slices.Clone(verdict.Violations)}
		if verdict.Action.Blocks() {
			whole = whole || verdict.Action == gate.Reject
			bad := badRecord{batchRecord(r), *verdict, dlq.Position{Ahead: part.good, SameKey: goodByKey[string(r.Key)]}}
			bad.verdict.Violations = results[i].Violations
			part.bad, part.keyedLetters = append(part.bad, bad), part.keyedLetters || r.Key != nil
			continue
		}
		if verdict.Action == gate.Rewrite {
			r.Value = bytes.Clone(verdict.Value)
		}
		good = append(good, i)
		part.good++
		if r.Key != nil {
			goodByKey[string(r.Key)]++
		}
	}
	p.sendLetters(ctx, rules, byPartition, whole)
	if !whole && len(good) > 0 {
		p.write(ctx, good, messages, results, byPartition)
	}
	for _, part := range byPartition {
		if part.letters != nil {
			if err := part.letters.Wait(); err != nil && ctx.Err() == nil {
				p.log.Warn("cannot keep a dead letter of a record that was refused over HTTP", "topic", rules.Topic, "cause", err)
			}
		}
		part.count(p.book, rules, whole)
	}
	return results, nil
}

// address gives each record its partition: a key's is the one that Java's
// client would choose, and the records without one stay together, in order,
// on a partition that has a leader.
func (p *Publisher) address(ctx context.Context, topic string, records []*gate.Message, now time.Time) error {
	kafka, err := p.clients.Borrow()
	if err != nil {
		return err
	}
	defer p.clients.Return(kafka, false)
	shape, changed, err := p.shapes.lookUp(ctx, kafka, topic, now)
	if err != nil {
		return err
	}
	if changed {
		p.clients.Replace()
	}
	keyed, keyless := kgo.StickyKeyPartitioner(nil).ForTopic(topic), shape.anyAvailable()
	for i, r := range records {
		r.Topic, r.Timestamp, r.Partition = topic, now, keyless
		if r.Key != nil {
			r.Partition = int32(keyed.Partition(&kgo.Record{Key: r.Key}, shape.Partitions))
		} else if shape.Compacted {
			return &transport.UnfitError{Index: i, Cause: "it has no key, which a compacted topic needs"}
		}
		if Size(r) > int(shape.BatchSize) {
			return &transport.UnfitError{Index: i, Cause: fmt.Sprintf("it is too large for the topic's max.message.bytes of %d", shape.BatchSize)}
		}
	}
	return nil
}

// write produces the messages at the indexes in good, and notes in results what became of each.
func (p *Publisher) write(ctx context.Context, good []int, messages []*gate.Message, results []transport.Result, byPartition map[int32]*part) {
	records, index := make([]*kgo.Record, len(good)), map[*kgo.Record]int{}
	for at, i := range good {
		records[at] = client.Record(messages[i])
		index[records[at]] = i
	}
	for _, written := range p.produce(ctx, records) {
		result := &results[index[written.Record]]
		result.Err = written.Err
		if errors.Is(written.Err, context.DeadlineExceeded) {
			result.Err = kgo.ErrRecordTimeout
		}
		if written.Err != nil {
			byPartition[messages[index[written.Record]].Partition].failed = true
			continue
		}
		result.Written, result.Partition, result.Offset = true, written.Record.Partition, written.Record.Offset
	}
}

func (p *Publisher) produce(ctx context.Context, records []*kgo.Record) (written kgo.ProduceResults) {
	kafka, err := p.clients.Borrow()
	if err != nil {
		for _, r := range records {
			written = append(written, kgo.ProduceResult{Record: r, Err: err})
		}
		return written
	}
	defer func() {
		deleted := slices.ContainsFunc(written, func(r kgo.ProduceResult) bool {
			return errors.Is(r.Err, kerr.UnknownTopicID) || errors.Is(r.Err, kerr.UnknownTopicOrPartition)
		})
		p.clients.Return(kafka, deleted)
		if deleted {
			p.shapes.expire(records[0].Topic)
		}
	}()
	// The client would fail other callers' records together with one that is cancelled.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	return kafka.ProduceSync(ctx, records...)
}

// part is one partition's share of a request.
type part struct {
	counts tally.Batch
	good   int64
	bad    []badRecord
	// keyedLetters says that a bad record has a key, and so needs a position.
	keyedLetters bool
	// letters is nil without a bad record.
	letters *deadletter.Delivery
	failed  bool
}

// count calls the bad records rejected even where the good ones landed.
func (p *part) count(book *tally.Book, rules *gate.Rules, whole bool) {
	now, outcome := time.Now(), tally.Observed
	p.counts.Unmarked = true
	if whole {
		outcome = tally.Rejected
	} else if rules.Enforced() {
		bad := tally.Batch{Unmarked: true}
		for i := range p.counts.Lines {
			if line := &p.counts.Lines[i]; line.Bad > 0 {
				apart := bad.Line(line.Key, line.Owner, line.NullFields)
				apart.Revision, apart.Bad, apart.Causes, line.Bad, line.Causes = line.Revision, line.Bad, line.Causes, 0, nil
			}
		}
		book.Commit(&bad, tally.Rejected, now)
		outcome = tally.Filtered
	}
	if p.failed {
		outcome = tally.Unconfirmed
	}
	book.Commit(&p.counts, outcome, now)
}

func batchRecord(r *gate.Message) *batch.Record {
	record := &batch.Record{Timestamp: r.Timestamp.UnixMilli(), Key: r.Key, Value: r.Value}
	for _, h := range r.Headers {
		record.Headers = append(record.Headers, batch.Header{Key: []byte(h.Key), Value: h.Value})
	}
	return record
}

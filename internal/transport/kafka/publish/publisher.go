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

	"contractgateway/contract"
	"contractgateway/internal/base/quota"
	"contractgateway/internal/gate"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/transport/kafka/batch"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/deadletter"
	"contractgateway/validate"
)

const (
	// writeTimeout bounds the wait for Kafka's acknowledgement.
	writeTimeout = 20 * time.Second
	// memory is the size of Publisher.Memory, of which one topic may take half.
	memory = 64 << 20
)

// Publisher writes for callers that wait to hear what became of each record.
type Publisher struct {
	// Memory bounds the bytes of the records in flight, by topic. A caller takes
	// its part before it builds the records.
	Memory *quota.Quota

	clients *client.SharedProducer
	letters *deadletter.Writer
	book    *tally.Book
	log     *slog.Logger
	shapes  shapes
}

// NewPublisher connects with options, which name the brokers and credentials.
func NewPublisher(options []kgo.Opt, letters *deadletter.Writer, book *tally.Book, log *slog.Logger) (_ *Publisher, err error) {
	p := &Publisher{Memory: quota.New(memory, memory/2), letters: letters, book: book, log: log}
	p.clients, err = client.NewSharedProducer(append(slices.Clip(options),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0),
		// Memory is the limit. Under the client's own, a stuck partition would block every topic.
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

// Result is what became of one record.
type Result struct {
	// Landed records have a Partition and an Offset.
	Landed    bool
	Partition int32
	Offset    int64
	// Violations do not keep a record from landing under observe.
	Owner      string
	Violations []validate.Violation
	// Err is Kafka's failure, after which the record may have landed all the same.
	Err error
}

// UnfitError is a record that Kafka would refuse. None of its request is judged or written.
type UnfitError struct {
	Index int
	Cause string
}

func (e *UnfitError) Error() string { return e.Cause }

// Publish returns once Kafka has answered for every record. Under enforce, bad
// records become dead letters that are `rejected`, since the caller is told, and
// one whose version has `on_violation: reject` keeps the good ones back. Sender
// names the producer if no header does.
func (p *Publisher) Publish(ctx context.Context, rules *gate.Rules, sender string, records []*kgo.Record) ([]Result, error) {
	now := time.Now()
	if err := p.address(ctx, rules.Topic, records, now); err != nil {
		return nil, err
	}
	// Partitions succeed and fail apart, so each has its own tally.
	byPartition := map[int32]*part{}
	results, whole := make([]Result, len(records)), false
	judge := Judge{gate: gate.Gate{Profiles: &p.book.Profiles}}
	var good []*kgo.Record
	goodByKey := map[string]int64{}
	for i, r := range records {
		if byPartition[r.Partition] == nil {
			byPartition[r.Partition] = new(part)
		}
		part, verdict := byPartition[r.Partition], new(gate.Verdict)
		if rules.Inspected() {
			verdict = judge.into(&part.counts, rules, sender, now, r)
		}
		results[i] = Result{Owner: verdict.Owner, Violations: slices.Clone(verdict.Violations)}
		if rules.Enforced() && len(verdict.Violations) > 0 {
			whole = whole || verdict.Policy.OnViolation == contract.OnViolationReject
			bad := badRecord{batchRecord(r), *verdict, deadletter.Position{Ahead: part.good, SameKey: goodByKey[string(r.Key)]}}
			bad.verdict.Violations = results[i].Violations
			part.bad, part.keyedLetters = append(part.bad, bad), part.keyedLetters || r.Key != nil
			continue
		}
		if rules.Rewrites() && verdict.Value != nil {
			r.Value = bytes.Clone(verdict.Value)
		}
		good = append(good, r)
		part.good++
		if r.Key != nil {
			goodByKey[string(r.Key)]++
		}
	}
	p.sendLetters(ctx, rules, byPartition, whole)
	if !whole && len(good) > 0 {
		p.write(ctx, good, records, results, byPartition)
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
func (p *Publisher) address(ctx context.Context, topic string, records []*kgo.Record, now time.Time) error {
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
			r.Partition = int32(keyed.Partition(r, shape.Partitions))
		} else if shape.Compacted {
			return &UnfitError{i, "it has no key, which a compacted topic needs"}
		}
		if Size(r) > int(shape.BatchSize) {
			return &UnfitError{i, fmt.Sprintf("it is too large for the topic's max.message.bytes of %d", shape.BatchSize)}
		}
	}
	return nil
}

// write notes in results what became of the good records among all.
func (p *Publisher) write(ctx context.Context, good, all []*kgo.Record, results []Result, byPartition map[int32]*part) {
	index, parts := map[*kgo.Record]int{}, map[*kgo.Record]*part{}
	for i, r := range all {
		index[r], parts[r] = i, byPartition[r.Partition]
	}
	for _, written := range p.produce(ctx, good) {
		result := &results[index[written.Record]]
		result.Err = written.Err
		if errors.Is(written.Err, context.DeadlineExceeded) {
			result.Err = kgo.ErrRecordTimeout
		}
		if written.Err != nil {
			parts[written.Record].failed = true
			continue
		}
		result.Landed, result.Partition, result.Offset = true, written.Record.Partition, written.Record.Offset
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

func batchRecord(r *kgo.Record) *batch.Record {
	record := &batch.Record{Timestamp: r.Timestamp.UnixMilli(), Key: r.Key, Value: r.Value}
	for _, h := range r.Headers {
		record.Headers = append(record.Headers, batch.Header{Key: []byte(h.Key), Value: h.Value})
	}
	return record
}

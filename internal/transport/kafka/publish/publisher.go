// Package publish writes records to Kafka under the gateway's own identity, for HTTP publishing and for replay. These
// records pass through the same gate, and count in the same statistics, as records that come through the proxy.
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

// lookupTimeout bounds the wait for writer schemas.
const lookupTimeout = 5 * time.Second

// Publisher writes records for callers that wait for the result of each record.
type Publisher struct {
	clients *client.SharedProducer
	letters *deadletter.Writer
	book    *tally.Aggregator
	log     *slog.Logger
	topics  topicCache
}

// NewPublisher connects with options, which name the brokers and credentials.
func NewPublisher(options []kgo.Opt, letters *deadletter.Writer, book *tally.Aggregator, log *slog.Logger) (_ *Publisher, err error) {
	p := &Publisher{letters: letters, book: book, log: log}
	p.clients, err = client.NewSharedProducer(append(slices.Clip(options),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0),
		// Callers bound their own memory. With franz-go's default limit, one stuck partition would block every topic.
		kgo.MaxBufferedRecords(math.MaxInt32),
		kgo.ProducerBatchMaxBytesFn(p.topics.batchSize),
		kgo.AllowIdempotentProduceCancellation(),
		kgo.RecordDeliveryTimeout(writeTimeout),
		kgo.MetadataMinAge(100*time.Millisecond),
	)...)
	return p, err
}

// Close fails the records that are still in flight.
func (p *Publisher) Close() { p.clients.Close() }

// Publish returns once every record has been acknowledged or has failed. On an enforced topic, bad records become
// dead letters with the outcome `rejected`, because the caller is told about them. If a bad record's policy is
// `on_violation: reject`, the good records are not written either. sender names the producer if no header does.
func (p *Publisher) Publish(ctx context.Context, rules *gate.Rules, sender string, messages []*gate.Message) ([]transport.Result, error) {
	now := time.Now()
	if err := p.assignPartitions(ctx, rules.Topic, messages, now); err != nil {
		return nil, err
	}
	lookups, err := lookUpSchemas(ctx, rules, messages)
	if err != nil {
		return nil, err
	}
	// Each partition can fail independently, so each has its own counts.
	byPartition := map[int32]*partitionBatch{}
	results, rejectAll := make([]transport.Result, len(messages)), false
	g := gate.Gate{Profiles: &p.book.Profiles, Lookups: lookups, StoresChoices: true}
	// good holds the index of each message that is to be written.
	var good []int
	goodByKey := map[string]int64{}
	for i, r := range messages {
		if byPartition[r.Partition] == nil {
			byPartition[r.Partition] = new(partitionBatch)
		}
		part, verdict := byPartition[r.Partition], new(gate.Verdict)
		if rules.Inspected() {
			g.Begin(rules, sender, now, &part.counts)
			verdict = g.Judge(new(r.Record()))
		}
		results[i] = transport.Result{Owner: verdict.Owner, Violations: slices.Clone(verdict.Violations)}
		if verdict.Action.Blocks() {
			rejectAll = rejectAll || verdict.Action == gate.Reject
			bad := badRecord{batchRecord(r), *verdict, dlq.Position{Ahead: part.good, SameKey: goodByKey[string(r.Key)]}}
			bad.verdict.Violations = results[i].Violations
			part.bad = append(part.bad, bad)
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
	p.sendLetters(ctx, rules, byPartition, rejectAll)
	if !rejectAll && len(good) > 0 {
		p.write(ctx, good, messages, results, byPartition)
	}
	for _, part := range byPartition {
		if part.letters != nil {
			if err := part.letters.Wait(); err != nil && ctx.Err() == nil {
				p.log.Warn("cannot keep a dead letter of a record that was refused over HTTP", "topic", rules.Topic, "cause", err)
			}
		}
		part.count(p.book, rules, rejectAll)
	}
	return results, nil
}

// lookUpSchemas waits for the writer schemas of an enforced topic's records, so that none of them gets gate.Retry.
func lookUpSchemas(ctx context.Context, rules *gate.Rules, messages []*gate.Message) (*gate.Lookups, error) {
	lookups := new(gate.Lookups)
	if !rules.Enforced() || !rules.ReadsIDs() {
		return lookups, nil
	}
	for i, m := range messages {
		err := lookups.Note(rules, new(m.Record()))
		if err != nil {
			return nil, &transport.UnfitError{Index: i, Cause: err.Error()}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	return lookups, lookups.Wait(ctx, rules)
}

// assignPartitions chooses each record's partition. A record with a key goes where the Java client would
// send it. All records without a key go to one partition that has a leader, so that they keep their order.
func (p *Publisher) assignPartitions(ctx context.Context, topic string, records []*gate.Message, now time.Time) error {
	kafka, err := p.clients.Borrow()
	if err != nil {
		return err
	}
	defer p.clients.Return(kafka, false)
	info, changed, err := p.topics.lookUp(ctx, kafka, topic, now)
	if err != nil {
		return err
	}
	if changed {
		p.clients.Replace()
	}
	keyed, keyless := kgo.StickyKeyPartitioner(nil).ForTopic(topic), info.anyAvailable()
	for i, r := range records {
		r.Topic, r.Timestamp, r.Partition = topic, now, keyless
		if r.Key != nil {
			r.Partition = int32(keyed.Partition(&kgo.Record{Key: r.Key}, info.Partitions))
		} else if info.Compacted {
			return &transport.UnfitError{Index: i, Cause: "it has no key, which a compacted topic needs"}
		}
		if Size(r) > int(info.BatchSize) {
			return &transport.UnfitError{Index: i, Cause: fmt.Sprintf("it is too large for the topic's max.message.bytes of %d", info.BatchSize)}
		}
	}
	return nil
}

// write produces the messages whose indexes are in good, and stores each outcome in results.
func (p *Publisher) write(ctx context.Context, good []int, messages []*gate.Message, results []transport.Result, byPartition map[int32]*partitionBatch) {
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
		deleted := slices.ContainsFunc(written, func(r kgo.ProduceResult) bool { return client.IsDeleted(r.Err) })
		p.clients.Return(kafka, deleted)
		if deleted {
			p.topics.expire(records[0].Topic)
		}
	}()
	// Ignore the caller's cancellation, because franz-go would also fail other callers' records for the same partition.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	return kafka.ProduceSync(ctx, records...)
}

// partitionBatch is the part of a request that goes to one partition.
type partitionBatch struct {
	counts tally.Batch
	good   int64
	bad    []badRecord
	// letters is nil if the partition has no bad record.
	letters *deadletter.Delivery
	failed  bool
}

// count adds the partition's records to the statistics. On an enforced topic, bad records
// count as rejected even if the good records were written.
func (p *partitionBatch) count(book *tally.Aggregator, rules *gate.Rules, rejectAll bool) {
	now, outcome := time.Now(), tally.Observed
	p.counts.NonTransactional = true
	if rejectAll {
		outcome = tally.Rejected
	} else if rules.Enforced() {
		bad := tally.Batch{NonTransactional: true}
		for i := range p.counts.PerKey {
			if line := &p.counts.PerKey[i]; line.Bad > 0 {
				rejected := bad.For(line.Key, line.Owner, line.NullFields)
				rejected.Revision, rejected.Bad, rejected.Causes = line.Revision, line.Bad, line.Causes
				line.Bad, line.Causes = 0, nil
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

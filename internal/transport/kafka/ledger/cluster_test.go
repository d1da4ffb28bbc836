package ledger

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/testing/logtest"
	"contractgateway/internal/transport/kafka/batch"
)

// The topic orders has one partition, on this leader.
const leader, follower = 0, 1

var orders = Stream{Topic: "orders", Producer: 7}

func TestMain(m *testing.M) {
	// On a loaded machine, reading a log that is due a checkpoint can take that long.
	callTimeout = 2 * time.Minute
	m.Run()
}

// cluster is kfake with a DescribeProducers that lists idempotent producers,
// which kfake's own leaves out. It learns of them from produce and hold.
type cluster struct {
	*kfake.Cluster
	t      *testing.T
	client *kgo.Client

	mu sync.Mutex
	// held is by broker and producer id. The follower never catches up by itself.
	held          [2]map[int64]producer
	describeError *kerr.Error
	describes     int
	// onDescribe runs before a response is made, while the brokers serve other requests.
	onDescribe func()
	logs       logtest.Buffer
}

func newCluster(t *testing.T) *cluster {
	t.Parallel()
	fake, err := kfake.NewCluster(kfake.NumBrokers(2), kfake.SeedTopics(1, orders.Topic))
	must(t, err)
	t.Cleanup(fake.Close)
	must(t, fake.MoveTopicPartition(orders.Topic, 0, leader))
	c := &cluster{Cluster: fake, t: t, held: [2]map[int64]producer{{}, {}}}
	c.client = c.connect()
	c.ControlKey(int16(kmsg.DescribeProducers), c.describe)
	return c
}

func (c *cluster) describe(request kmsg.Request) (kmsg.Response, error, bool) { //nolint:revive // kfake fixes the order.
	c.KeepControl()
	node := c.CurrentNode()
	c.mu.Lock()
	hook := c.onDescribe
	c.onDescribe = nil
	c.mu.Unlock()
	if hook != nil {
		c.SleepControl(hook)
		c.KeepControl()
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.describes++
	resp := request.ResponseKind().(*kmsg.DescribeProducersResponse)
	for _, topic := range request.(*kmsg.DescribeProducersRequest).Topics {
		var result kmsg.DescribeProducersResponseTopicPartition
		for id, p := range c.held[node] {
			result.ActiveProducers = append(result.ActiveProducers, kmsg.DescribeProducersResponseTopicPartitionActiveProducer{
				ProducerID: id, ProducerEpoch: int32(p.epoch), LastSequence: advance(p.next, -1),
			})
		}
		if c.describeError != nil {
			result = kmsg.DescribeProducersResponseTopicPartition{ErrorCode: c.describeError.Code}
		}
		resp.Topics = append(resp.Topics, kmsg.DescribeProducersResponseTopic{Topic: topic.Topic, Partitions: []kmsg.DescribeProducersResponseTopicPartition{result}})
	}
	return resp, nil, true
}

func (c *cluster) set(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

// hold makes a broker say that it expects next from the stream's producer.
func (c *cluster) hold(node int, stream Stream, next int32) {
	c.set(func() { c.held[node][stream.Producer] = producer{stream.Epoch, next} })
}

func (c *cluster) logged(text string) bool { return strings.Contains(c.logs.String(), text) }

func (c *cluster) connect(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(c.ListenAddrs()...))...)
	must(c.t, err)
	c.t.Cleanup(client.Close)
	return client
}

func noDrops(context.Context) (map[string]bool, error) { return nil, nil }

// start opens the ledger as one more gateway would.
func (c *cluster) start() *Ledger {
	l := Open(On(c.connect()), noDrops, slog.New(slog.NewTextHandler(&c.logs, nil)))
	c.t.Cleanup(l.Close)
	return l
}

func (c *cluster) replica() *Ledger {
	c.t.Helper()
	l := c.start()
	must(c.t, l.Ready(c.t.Context()))
	return l
}

// appendRaw writes to the ledger's topic without a replica.
func (c *cluster) appendRaw(values ...[]byte) {
	c.t.Helper()
	_, err := (&topic{cluster: On(c.client)}).append(c.t.Context(), values)
	must(c.t, err)
}

// produce sends one record for each letter to the leader, which checks the sequence.
func (c *cluster) produce(stream Stream, sequence int32, letters string) error {
	var header kmsg.RecordBatch
	must(c.t, header.ReadFrom(batch.New(bytes.Split([]byte(letters), nil), time.Now())))
	header.ProducerID, header.ProducerEpoch, header.FirstSequence = stream.Producer, stream.Epoch, sequence
	data := header.AppendTo(nil)
	binary.BigEndian.PutUint32(data[17:], crc32.Checksum(data[21:], crc32.MakeTable(crc32.Castagnoli)))

	req := kmsg.NewPtrProduceRequest()
	req.Topics = []kmsg.ProduceRequestTopic{{
		Topic: stream.Topic, TopicID: c.TopicInfo(stream.Topic).TopicID, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: data}},
	}}
	before := c.PartitionInfo(stream.Topic, 0).HighWatermark
	resp, err := req.RequestWith(c.t.Context(), c.client.Broker(leader))
	must(c.t, err)
	if c.PartitionInfo(stream.Topic, 0).HighWatermark > before {
		c.hold(leader, stream, advance(sequence, int32(len(letters))))
	}
	return kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode)
}

// wantTopic checks the letters that a consumer reads.
func (c *cluster) wantTopic(want string) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	defer cancel()
	consumer, got := c.connect(kgo.ConsumeTopics(orders.Topic)), ""
	for int64(len(got)) < c.PartitionInfo(orders.Topic, 0).HighWatermark {
		fetches := consumer.PollFetches(ctx)
		must(c.t, fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) { got += string(r.Value) })
	}
	if got != want {
		c.t.Errorf("the topic holds %q, want %q", got, want)
	}
}

// stage is a point at which a gateway may die.
type stage int

const (
	never stage = iota
	beforeLogging
	beforeForwarding
	beforeResponding
)

var errCrashed = errors.New("the gateway died")

// attempt is one try at a batch, with a record for each letter.
type attempt struct {
	sequence int32
	letters  string
	// bad lists the letters that the replica's rules refuse, besides x.
	bad      string
	logClean bool
	crash    stage
}

func (a attempt) span() Span { return Span{a.sequence, int32(len(a.letters))} }

func (a attempt) hash() (uint64, error) { return xxhash.Sum64String(a.letters), nil }

func (a attempt) verdict() *Entry {
	entry := &Entry{Span: a.span(), Hash: xxhash.Sum64String(a.letters)}
	for i, letter := range a.letters {
		if strings.ContainsRune(a.bad+"x", letter) {
			entry.Dropped.Add(int32(i))
		}
	}
	return entry
}

// admit is the first stage of a batch. It returns the entry that decides it, and whether that is yet to be logged.
func admit(ctx context.Context, cursor *Cursor, a attempt) (entry *Entry, unlogged bool, err error) {
	if !cursor.Claimed(0, a.span(), time.Now()) {
		if err := cursor.Claim(ctx, Rules{}, a.span(), time.Now()); err != nil {
			return nil, false, err
		}
	}
	if _, reconciled := cursor.Follows(a.span(), time.Now()); !reconciled {
		if err := cursor.Reconcile(ctx, a.span()); err != nil {
			return nil, false, err
		}
	}
	admission, err := cursor.Admit(ctx, a.span(), a.hash)
	if err != nil {
		cursor.Skip(false)
		return nil, false, err
	}
	cursor.Begin(a.span(), time.Now())
	entry = a.verdict()
	if admission.Entry != nil || admission.Written || entry.Dropped == nil && !a.logClean && !admission.MustLog {
		return admission.Entry, false, nil
	}
	return entry, true, nil
}

// send takes a batch through every stage, as the proxy does.
func (c *cluster) send(cursor *Cursor, a attempt) (err error) {
	entry, unlogged, err := admit(c.t.Context(), cursor, a)
	if err != nil {
		return err
	}
	defer func() { cursor.Finish(err == nil) }()
	if a.crash == beforeLogging {
		return errCrashed
	}
	if unlogged {
		if err := cursor.Log(c.t.Context(), *entry); err != nil {
			return err
		}
	}
	if a.crash == beforeForwarding {
		return errCrashed
	}
	if err := c.forward(cursor, a, entry); err != nil || a.crash != beforeResponding {
		return err
	}
	return errCrashed
}

func (c *cluster) forward(cursor *Cursor, a attempt, entry *Entry) error {
	mapped, err := cursor.Map(a.span(), entry)
	if err != nil {
		return err
	}
	kept := survivors(a.letters, entry)
	if kept == "" {
		return cursor.EarlierFailure()
	}
	err = c.produce(cursor.Stream(), mapped, kept)
	if errors.Is(err, kerr.OutOfOrderSequenceNumber) {
		cursor.NoteOutOfOrder(a.span())
	}
	return err
}

func survivors(letters string, entry *Entry) (kept string) {
	for i, letter := range letters {
		if entry == nil || !entry.Dropped.Has(int32(i)) {
			kept += string(letter)
		}
	}
	return kept
}

// deliver sends consecutive batches, each of which must succeed.
func (c *cluster) deliver(cursor *Cursor, sequence int32, batches ...string) {
	c.t.Helper()
	for _, letters := range batches {
		must(c.t, c.send(cursor, attempt{sequence: sequence, letters: letters}))
		sequence = advance(sequence, int32(len(letters)))
	}
}

// crash sends a batch through a connection that does not outlive it.
func (c *cluster) crash(l *Ledger, a attempt) {
	c.t.Helper()
	if err := c.send(l.Cursor(orders, leader), a); !errors.Is(err, errCrashed) {
		c.t.Fatalf("the batch did not reach the crash: %v", err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantRefusal(t *testing.T, err error, code *kerr.Error) {
	t.Helper()
	if refusal, ok := errors.AsType[*Refusal](err); !ok || refusal.Code != code {
		t.Fatalf("got %v, want a refusal with %s", err, code.Message)
	}
}

func wantRetry(t *testing.T, err error) {
	t.Helper()
	wantRefusal(t, err, kerr.NotLeaderForPartition)
}

// until waits for the replica's state to meet a condition.
func until(t *testing.T, l *Ledger, condition func() bool) {
	t.Helper()
	for timeout := time.After(time.Minute); ; {
		l.mu.RLock()
		met, changed := condition(), l.changed
		l.mu.RUnlock()
		if met {
			return
		}
		select {
		case <-changed:
		case <-timeout:
			t.Fatal("the replica never reached the state")
		}
	}
}

package deadletter

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"log/slog"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/contract"
	"contractgateway/internal/config"
	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport/kafka/batch"
	"contractgateway/validate"
)

const letters = "dead-letter.orders"

var verdict = gate.Verdict{Owner: "payments", Version: "1.2", Producer: "checkout", Violations: []validate.Violation{
	{Code: validate.CodeWrongType, Field: `["a\"b"]`, Expected: "number", Found: "string", Message: "it must be a number"},
	{Code: validate.CodeRequired, Field: "id"},
}}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func rulesFor(topic string, policy contract.Policy) *gate.Rules {
	return &gate.Rules{Topic: topic, Policy: config.Rules{Defaults: policy}.Resolve(topic, nil, time.Now())}
}

// batchOf encodes records as a client would. Producer -1 is not idempotent.
func batchOf(producer int64, epoch int16, sequence int32, records ...kmsg.Record) batch.Batch {
	header := kmsg.RecordBatch{
		Magic: 2, FirstTimestamp: 1_700_000_000_123, ProducerID: producer, ProducerEpoch: epoch, FirstSequence: sequence,
		NumRecords: int32(len(records)), LastOffsetDelta: int32(len(records) - 1),
	}
	for _, r := range records {
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		header.Records = r.AppendTo(header.Records)
	}
	header.Length = int32(49 + len(header.Records))
	data := header.AppendTo(nil)
	binary.BigEndian.PutUint32(data[17:], crc32.Checksum(data[21:], crc32.MakeTable(crc32.Castagnoli)))
	return data
}

// originOf is a batch of values for orders.
func originOf(values ...string) Origin {
	var records []kmsg.Record
	for _, value := range values {
		records = append(records, kmsg.Record{Value: []byte(value)})
	}
	return Origin{Rules: rulesFor("orders", contract.Policy{}), Batch: batchOf(-1, -1, -1, records...), Outcome: dlq.Diverted}
}

func eachRecord(b batch.Batch, visit func(*batch.Record)) {
	var r batch.Reader
	plain, _ := b.Plain(nil)
	for r.Reset(b, plain); r.Next(); {
		visit(&r.Record)
	}
}

// noise does not compress.
func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

type cluster struct {
	*kfake.Cluster
	t      *testing.T
	writer *Writer
}

// newCluster has the topic orders, with five partitions.
func newCluster(t *testing.T, sourceConfigs map[string]string) *cluster {
	t.Parallel()
	fake, err := kfake.NewCluster(kfake.NumBrokers(3))
	must(t, err)
	t.Cleanup(fake.Close)
	must(t, fake.CreateTopic("orders", 5, sourceConfigs))
	return (&cluster{Cluster: fake, t: t}).replica()
}

// replica is the same cluster with a writer of its own.
func (c cluster) replica() *cluster {
	var err error
	c.writer, err = NewWriter([]kgo.Opt{kgo.SeedBrokers(c.ListenAddrs()...)}, slog.New(slog.DiscardHandler))
	must(c.t, err)
	c.t.Cleanup(c.writer.Close)
	return &c
}

func (c *cluster) start(ctx context.Context, origin Origin) *Delivery {
	d := c.writer.Begin(ctx, origin)
	eachRecord(origin.Batch, func(r *batch.Record) { d.Add(r, &verdict) })
	return d
}

func (c *cluster) deliver(origin Origin) error { return c.start(c.t.Context(), origin).Wait() }

// read returns all that the dead-letter topic holds now.
func (c *cluster) read() (records []*kgo.Record) {
	c.t.Helper()
	var count int64
	for _, p := range c.PartitionInfos(letters) {
		count += p.HighWatermark
	}
	consumer, err := kgo.NewClient(kgo.SeedBrokers(c.ListenAddrs()...), kgo.ConsumeTopics(letters))
	must(c.t, err)
	defer consumer.Close()
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	defer cancel()
	for int64(len(records)) < count {
		fetches := consumer.PollFetches(ctx)
		must(c.t, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return records
}

func (c *cluster) values() (values []string) {
	c.t.Helper()
	for _, r := range c.read() {
		values = append(values, string(r.Value))
	}
	return values
}

func (c *cluster) setting(key string) string {
	if value := c.TopicInfo(letters).Configs[key]; value != nil {
		return *value
	}
	return ""
}

func TestALetterKeepsItsRecordWhole(t *testing.T) {
	c := newCluster(t, nil)
	sent := []kmsg.Record{
		{Key: []byte("\x00\xff"), Value: []byte("{\xff"), Headers: []kmsg.Header{{Key: "null"}, {Key: "\xfe", Value: []byte{}}, {Key: dlq.HeaderOwner, Value: []byte("forged")}}},
		{Key: []byte{}},
		{Value: []byte{}},
	}
	origin := Origin{Rules: rulesFor("orders", contract.Policy{}), Partition: 4, Batch: batchOf(7, 0, 0, sent...), Outcome: dlq.Rejected}
	began := time.Now().Truncate(time.Millisecond)
	d := c.start(t.Context(), origin)
	clear(origin.Batch) // The request's memory may be reused before Wait.
	must(t, d.Wait())

	got := c.read()
	if len(got) != len(sent) {
		t.Fatalf("got %d letters", len(got))
	}
	violations, err := json.Marshal(verdict.Violations)
	must(t, err)
	for i, letter := range got {
		var want []kgo.RecordHeader
		for _, h := range sent[i].Headers {
			want = append(want, kgo.RecordHeader{Key: h.Key, Value: h.Value})
		}
		id := string(letter.Headers[len(letter.Headers)-1].Value)
		for _, h := range [][2]string{
			{"gateway.owner", "payments"}, {"gateway.topic", "orders"}, {"gateway.partition", "4"},
			{"gateway.timestamp", "2023-11-14T22:13:20.123Z"}, {"gateway.version", "1.2"}, {"gateway.producer", "checkout"},
			{"gateway.code", "wrong_type"}, {"gateway.violations", string(violations)}, {"gateway.outcome", "rejected"}, {"gateway.id", id},
		} {
			want = append(want, kgo.RecordHeader{Key: h[0], Value: []byte(h[1])})
		}
		// DeepEqual tells null from empty.
		if !reflect.DeepEqual(letter.Key, sent[i].Key) || !reflect.DeepEqual(letter.Value, sent[i].Value) || !reflect.DeepEqual(letter.Headers, want) {
			t.Errorf("letter %d: got %q %q %q", i, letter.Key, letter.Value, letter.Headers)
		}
		if len(id) != 32 || letter.Timestamp.Before(began) {
			t.Errorf("letter %d has id %q, and retention counts from %s", i, id, letter.Timestamp)
		}
	}
}

func TestIDsRepeatOnlyForARetry(t *testing.T) {
	rec, other := kmsg.Record{Value: []byte("bad")}, kmsg.Record{Value: []byte("worse")}
	lastID := func(topic string, partition int32, b batch.Batch) (id string) {
		origin := Origin{Rules: rulesFor(topic, contract.Policy{}), Partition: partition, Batch: b}
		eachRecord(b, func(r *batch.Record) { id = origin.id(r).String() })
		return id
	}
	original := lastID("orders", 1, batchOf(7, 2, 0, rec))
	for name, retry := range map[string]batch.Batch{
		"restamped":                  batchOf(7, 2, 0, kmsg.Record{Value: rec.Value, TimestampDelta64: 99}),
		"in a batch across the wrap": batchOf(7, 2, math.MaxInt32, other, rec),
		"unchanged":                  batchOf(7, 2, 0, rec),
	} {
		if id := lastID("orders", 1, retry); id != original {
			t.Errorf("%s: got %s, want %s", name, id, original)
		}
	}
	ids := []string{
		original, lastID("refunds", 1, batchOf(7, 2, 0, rec)), lastID("orders", 0, batchOf(7, 2, 0, rec)),
		lastID("orders", 1, batchOf(8, 2, 0, rec)), lastID("orders", 1, batchOf(7, 3, 0, rec)),
		lastID("orders", 1, batchOf(7, 2, 0, rec, rec)), lastID("orders", 1, batchOf(7, 2, 0, other)),
		lastID("orders", 1, batchOf(-1, -1, -1, rec)), lastID("orders", 1, batchOf(-1, -1, -1, rec)),
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(ids))); len(distinct) != len(ids) {
		t.Errorf("different records share an id: %v", ids)
	}
}

func TestTheTopicIsModelledOnItsSource(t *testing.T) {
	c := newCluster(t, map[string]string{"cleanup.policy": "compact", "retention.bytes": "1000", "min.insync.replicas": "2", "max.message.bytes": "3000000"})
	var (
		replicas  = []*cluster{c, c.replica()}
		producers sync.WaitGroup
	)
	for i := range 10 {
		producers.Go(func() {
			origin := originOf(strconv.Itoa(i))
			origin.Partition = int32(i % 5)
			if err := replicas[i%2].deliver(origin); err != nil {
				t.Error(err)
			}
		})
	}
	producers.Wait()
	for key, want := range map[string]string{
		"cleanup.policy": "delete", "retention.ms": "2592000000", "retention.bytes": "-1", "min.insync.replicas": "2", "max.message.bytes": "3262144",
	} {
		if got := c.setting(key); got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
	if replicas, partitions := c.TopicInfo(letters).NumReplicas, len(c.PartitionInfos(letters)); replicas != 3 || partitions != maxPartitions || len(c.read()) != 10 {
		t.Errorf("got %d replicas, %d partitions and %d letters", replicas, partitions, len(c.read()))
	}
}

func TestAnExistingTopicKeepsItsRetentionUnlessOneIsChosen(t *testing.T) {
	c := newCluster(t, nil)
	must(t, c.CreateTopic(letters, 1, map[string]string{"retention.ms": "99999999"}))
	origin := originOf("bad")
	origin.Partition = 4
	for _, step := range []struct {
		chosen time.Duration
		want   string
	}{{0, "99999999"}, {30 * 24 * time.Hour, "2592000000"}, {time.Hour, "3600000"}, {30 * 24 * time.Hour, "2592000000"}} {
		origin.Rules = rulesFor("orders", contract.Policy{DeadLetterRetention: step.chosen})
		if err := c.deliver(origin); err != nil || c.setting("retention.ms") != step.want {
			t.Errorf("with %s chosen: retention.ms is %s (%v)", step.chosen, c.setting("retention.ms"), err)
		}
	}
}

func TestLettersKeepTheirOrder(t *testing.T) {
	c := newCluster(t, nil)
	var want []string
	for i := range 15_000 { // More than the client buffers.
		want = append(want, strconv.Itoa(i))
	}
	c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotEnoughReplicasAfterAppend, When: func(r kmsg.Request) bool {
		return r.(*kmsg.ProduceRequest).Acks == -1
	}})
	must(t, c.deliver(originOf(want...)))
	if got := c.values(); !slices.Equal(got, want) {
		t.Errorf("got %d letters, or another order", len(got))
	}
}

func TestLargeLettersArriveWhole(t *testing.T) {
	for name, tc := range map[string]struct {
		sourceLimit string
		value       func() string
	}{
		"as large as the source allows": {"3000000", func() string { return noise(2_999_900) }},
		"that only fit compressed":      {"1000000", func() string { return strings.Repeat("compressible ", 1_500_000) }},
	} {
		t.Run(name, func(t *testing.T) {
			c, large := newCluster(t, map[string]string{"max.message.bytes": tc.sourceLimit}), tc.value()
			must(t, c.deliver(originOf("before", large, "after")))
			if got := c.values(); len(got) != 3 || !slices.Contains(got, large) {
				t.Errorf("got %d letters, or not the large one", len(got))
			}
		})
	}
}

func TestALetterThatCannotFitFailsOnlyItsBatch(t *testing.T) {
	c := newCluster(t, nil)
	must(t, c.CreateTopic(letters, 1, map[string]string{"max.message.bytes": "5000"}))
	fitting := noise(9000)
	unfit, neighbour := c.start(t.Context(), originOf(noise(6000))), c.start(t.Context(), originOf(fitting[:3000], fitting[3000:6000], fitting[6000:]))
	if err := unfit.Wait(); !errors.Is(err, ErrUnfit) || !strings.Contains(err.Error(), "max.message.bytes") {
		t.Errorf("got %v", err)
	}
	must(t, neighbour.Wait())
	must(t, c.deliver(originOf("later")))
	if got := c.values(); len(got) != 4 || !strings.Contains(strings.Join(got, ""), "later") {
		t.Errorf("got %d letters", len(got))
	}
}

func TestACompactedTopicIsUnfit(t *testing.T) {
	c := newCluster(t, nil)
	must(t, c.CreateTopic(letters, 1, map[string]string{"cleanup.policy": "compact,delete"}))
	if err := c.deliver(originOf("bad")); !errors.Is(err, ErrUnfit) || !strings.Contains(err.Error(), "cleanup.policy") {
		t.Errorf("got %v", err)
	}
	if len(c.read()) != 0 {
		t.Error("a letter went to a compacted topic")
	}
}

func TestAFailureIsReportedAndPasses(t *testing.T) {
	for _, key := range []kmsg.Key{kmsg.DescribeConfigs, kmsg.CreateTopics, kmsg.Produce} {
		t.Run(key.Name(), func(t *testing.T) {
			c := newCluster(t, nil)
			fault := c.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: kerr.TopicAuthorizationFailed, Count: -1})
			if err := c.deliver(originOf("lost")); !errors.Is(err, kerr.TopicAuthorizationFailed) || errors.Is(err, ErrUnfit) || !strings.Contains(err.Error(), letters) {
				t.Errorf("got %v", err)
			}
			fault.Remove()
			must(t, c.deliver(originOf("retried")))
			if got := c.values(); !slices.Equal(got, []string{"retried"}) {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestADeletedTopicIsMadeAgain(t *testing.T) {
	for name, elsewhere := range map[string]bool{"by this replica": false, "by another": true} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, nil)
			must(t, c.deliver(originOf("old")))
			must(t, c.DeleteTopic(letters))
			if elsewhere {
				must(t, c.replica().deliver(originOf("new")))
			}
			if err := c.deliver(originOf("new")); err != nil {
				must(t, c.deliver(originOf("new")))
			}
			if got := c.values(); len(got) == 0 || elsewhere && len(got) < 2 || slices.Contains(got, "old") {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestAClosedConnectionFailsNobodyElsesLetters(t *testing.T) {
	c := newCluster(t, nil)
	must(t, c.deliver(originOf("first")))
	fault := c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotEnoughReplicas, Count: -1})
	ctx, hangUp := context.WithCancel(t.Context())
	gone, staying := c.start(ctx, originOf("gone")), c.start(t.Context(), originOf("staying"))
	hangUp()
	if err := gone.Wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	fault.Remove()
	must(t, staying.Wait())
	if !slices.ContainsFunc(c.read(), func(r *kgo.Record) bool { return bytes.Equal(r.Value, []byte("staying")) }) {
		t.Error("the letter is missing")
	}
}

// If a producer restarted its sequence numbers, Kafka would acknowledge its batches as duplicates and drop them.
func TestNoLetterIsLostAfterALateFailure(t *testing.T) {
	c := newCluster(t, nil)
	must(t, c.deliver(originOf("old")))
	must(t, c.DeleteTopic(letters))
	must(t, c.replica().deliver(originOf("elsewhere")))
	late := c.start(t.Context(), originOf("late"))
	late.pending.Wait()
	if c.deliver(originOf("first")) != nil {
		must(t, c.deliver(originOf("first")))
	}
	if late.Wait() == nil {
		t.Fatal("a letter to the deleted topic did not fail")
	}
	must(t, c.deliver(originOf("second")))
	if got, want := c.values(), []string{"elsewhere", "first", "second"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

//go:build e2e

package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/testing/e2e/audit"
	"contractgateway/internal/testing/e2e/clients"
	"contractgateway/internal/testing/e2e/rig"
)

const (
	badShare = 0.05
	// stallTimeout is how long a producer may make no progress. It includes time for a JVM to start on an
	// overloaded machine.
	stallTimeout = 2 * rig.Timeout
)

var versionOne = []kgo.RecordHeader{{Key: "contract-version", Value: []byte("1")}}

// reading returns a producer's next record. The record is bad with probability badShare, and has an unknown field
// with probability unknownShare.
func reading(random *rand.Rand, producer, number int, unknownShare float64) audit.Record {
	watts, extra, want := random.IntN(5000), "", audit.InTopic
	switch draw := random.Float64(); {
	case draw < badShare:
		watts, want = -1-watts, audit.DeadLettered
	case draw < badShare+unknownShare:
		extra, want = `,"phase":2`, audit.Either
	}
	return audit.Record{
		Key:      fmt.Appendf(nil, "%d-%d", producer, number),
		Value:    fmt.Appendf(nil, `{"number":%d,"watts":%d%s}`, number, watts, extra),
		Want:     want,
		Producer: producer,
	}
}

// A load describes the records that each of the three producers sends.
type load struct {
	// burst is the maximum number of records between two pauses, and atLeast is the minimum number of records in
	// total.
	burst, atLeast int
	unknownShare   float64
	// stopOnGap makes franz-go report a sequence error instead of recovering with a new producer epoch.
	stopOnGap bool
}

// traffic runs one idempotent producer for each of Java, kcat and franz-go, until finish is called.
type traffic struct {
	deployment *deployment
	producers  []*producer
	ending     atomic.Bool
}

type producer struct {
	name  string
	count atomic.Int64
	done  chan struct{}
	// The fields below are safe to read only after done is closed.
	sent    []audit.Record
	outcome clients.Outcome
	err     error
}

func (s *deployment) startTraffic(t *testing.T, l load) *traffic {
	tr := &traffic{deployment: s}
	// These settings give the clients short backoffs, small buffers, and timeouts that are longer than any fault.
	for i, c := range []struct {
		clients.Client
		codec      string
		properties map[string]string
	}{
		{clients.Java, "none", map[string]string{
			"delivery.timeout.ms": "900000", "max.block.ms": "900000", "buffer.memory": "524288",
			"reconnect.backoff.max.ms": "200", "retry.backoff.max.ms": "200",
		}},
		{clients.Kcat, "lz4", map[string]string{
			"message.timeout.ms": "900000", "queue.buffering.max.messages": "10000", "reconnect.backoff.max.ms": "200",
		}},
		{franzGo(l.stopOnGap), "", nil},
	} {
		p := &producer{name: c.Name, done: make(chan struct{})}
		tr.producers = append(tr.producers, p)
		go func() {
			defer close(p.done)
			p.outcome, p.err = c.Produce(t.Context(), clients.ProduceJob{
				Connection: clients.Connection{Bootstrap: s.bootstrap()},
				Topic:      s.topic, Headers: versionOne, Idempotent: true, Codec: c.codec, Properties: c.properties,
				Records: func(yield func(audit.Record) bool) { tr.feed(t.Context(), i, p, l, yield) },
			})
		}()
	}
	return tr
}

// feed sends bursts of very different sizes, so that some batches have only good records, some are mixed, and some
// have only bad records.
func (tr *traffic) feed(ctx context.Context, id int, p *producer, l load, yield func(audit.Record) bool) {
	random := rand.New(rand.NewPCG(*seed, uint64(100+id)))
	ticker := time.NewTicker(20 * time.Millisecond)
	defer ticker.Stop()
	for ctx.Err() == nil && (!tr.ending.Load() || len(p.sent) < l.atLeast) {
		size := 1 + random.IntN(4)
		if random.IntN(4) == 0 || tr.ending.Load() {
			size = 1 + random.IntN(l.burst)
		}
		for range size {
			record := reading(random, id, len(p.sent), l.unknownShare)
			p.sent = append(p.sent, record)
			p.count.Add(1)
			if !yield(record) {
				return
			}
		}
		<-ticker.C
	}
}

func franzOptions(topic string) []kgo.Opt {
	return []kgo.Opt{
		kgo.DefaultProduceTopic(topic),
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 100 * time.Millisecond }),
	}
}

// franzGo is like clients.FranzGo, with extra options that a ProduceJob cannot express.
func franzGo(stopOnGap bool) clients.Client {
	return clients.Client{Name: "franz-go", Produce: func(ctx context.Context, job clients.ProduceJob) (clients.Outcome, error) {
		options := append(franzOptions(job.Topic), kgo.ProducerBatchMaxBytes(32<<10), kgo.UnknownTopicRetries(-1))
		if stopOnGap {
			options = append(options, kgo.StopProducerOnDataLossDetected())
		}
		client, err := clients.NewFranz(job.Connection, options...)
		if err != nil {
			return clients.Outcome{}, err
		}
		defer client.Close()
		var mu sync.Mutex
		var failures []clients.Failure
		for record := range job.Records {
			client.Produce(ctx, &kgo.Record{Key: record.Key, Value: record.Value, Headers: job.Headers}, func(r *kgo.Record, err error) {
				if err != nil {
					mu.Lock()
					defer mu.Unlock()
					failures = append(failures, clients.Failure{Key: string(r.Key), Message: err.Error()})
				}
			})
		}
		err = client.Flush(ctx)
		mu.Lock()
		defer mu.Unlock()
		return clients.Outcome{Failures: slices.Clone(failures), Dialled: client.Dialled()}, err
	}}
}

// awaitEach waits until every producer has written a new record to the topic. Records that were sent before the
// call do not count.
func (tr *traffic) awaitEach(t *testing.T) {
	t.Helper()
	waiting := map[int]int64{}
	for i, p := range tr.producers {
		waiting[i] = p.count.Load()
	}
	direct := clients.Connection{Bootstrap: tr.deployment.kafka.Bootstrap(rig.Plaintext)}
	reader, err := clients.NewFranz(direct, append(franzOptions(""),
		kgo.ConsumeTopics(tr.deployment.topic), kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd().Relative(-1000)))...)
	rig.Must(t, err)
	defer reader.Close()
	ctx, cancel := context.WithTimeout(t.Context(), stallTimeout)
	defer cancel()
	for len(waiting) > 0 && ctx.Err() == nil {
		for _, record := range reader.PollFetches(ctx).Records() {
			var id int
			var number int64
			_, err := fmt.Sscanf(string(record.Key), "%d-%d", &id, &number)
			rig.Must(t, err)
			if number >= waiting[id] {
				delete(waiting, id)
			}
		}
	}
	for id := range waiting {
		select {
		case <-tr.producers[id].done:
			t.Fatalf("%s has died: %v", tr.producers[id].name, tr.producers[id].err)
		default:
			t.Fatalf("%s has stalled: none of its records was written for %s", tr.producers[id].name, stallTimeout)
		}
	}
}

// A result holds the records that the producers sent, the failures that they reported, and the records that Kafka
// stored.
type result struct {
	audit.Report
	sent           []audit.Record
	topic, letters []*kgo.Record
	failures       []clients.Failure
}

// finish stops the producers and audits their records. It fails the test if a producer died, stalled, or connected
// to any address other than the balancer's.
func (tr *traffic) finish(t *testing.T) result {
	t.Helper()
	tr.ending.Store(true)
	var sent []audit.Record
	var failures []clients.Failure
	for _, p := range tr.producers {
		p.await(t)
		if p.err != nil {
			t.Errorf("%s has died: %v", p.name, p.err)
		}
		slices.Sort(p.outcome.Dialled)
		for _, addr := range p.outcome.Dialled {
			if !slices.Contains(tr.deployment.balancer.addrs, addr) {
				t.Errorf("%s dialled %s, which is not the balancer", p.name, addr)
			}
		}
		if len(p.outcome.Dialled) < 2 {
			t.Errorf("%s reports dialling only %v, so a bypass would go unseen", p.name, p.outcome.Dialled)
		}
		if n := len(p.outcome.Failures); n > 0 {
			t.Logf("%s reports %d failures, first %+v", p.name, n, p.outcome.Failures[0])
		}
		sent, failures = append(sent, p.sent...), append(failures, p.outcome.Failures...)
	}
	r := tr.deployment.audit(t, sent)
	r.failures = failures
	return r
}

func (p *producer) await(t *testing.T) {
	t.Helper()
	for before := int64(-1); before != p.count.Load(); {
		before = p.count.Load()
		select {
		case <-p.done:
			return
		case <-time.After(stallTimeout):
		}
	}
	t.Fatalf("%s has stalled after %d records", p.name, p.count.Load())
}

// audit compares the sent records with the topic and its dead letters, which it reads directly from the brokers.
func (s *deployment) audit(t *testing.T, sent []audit.Record) result {
	t.Helper()
	r := result{sent: sent, topic: s.kafka.Read(t, s.topic), letters: s.kafka.Read(t, s.deadLetterTopic())}
	r.Report = audit.Compare(sent, r.topic, r.letters)
	t.Logf("%d records sent, %d in the topic, %d dead-lettered, %d repeated dead letters",
		len(sent), len(r.topic), len(r.letters)-r.Repeats, r.Repeats)
	return r
}

// check returns an error if the audit found a problem or a producer reported a failure.
func (r result) check() error {
	if len(r.failures) > 0 {
		return errors.Join(fmt.Errorf("the producers report %d failures", len(r.failures)), r.Err())
	}
	return r.Err()
}

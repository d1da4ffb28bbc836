package client

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// newCluster has the topic orders, and returns a way to make clients.
func newCluster(t *testing.T) func(...kgo.Opt) *kgo.Client {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"))
	must(t, err)
	t.Cleanup(cluster.Close)
	return func(options ...kgo.Opt) *kgo.Client {
		kafka, err := kgo.NewClient(append(options, kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("orders"), kgo.ProducerLinger(0))...)
		must(t, err)
		t.Cleanup(kafka.Close)
		return kafka
	}
}

func wantValues(t *testing.T, topic TopicReader, want ...string) {
	t.Helper()
	var got []string
	must(t, topic.Read(t.Context(), func(r *kgo.Record) error {
		got = append(got, strings.TrimSpace(string(r.Value)))
		return nil
	}))
	if !slices.Equal(got, want) {
		t.Errorf("read %q, want %q", got, want)
	}
}

func TestReadEndsOnAnAbortedRecordBeforeAnOpenTransaction(t *testing.T) {
	connect := newCluster(t)
	plain, aborted, open := connect(), connect(kgo.TransactionalID("a")), connect(kgo.TransactionalID("b"))
	must(t, errors.Join(aborted.BeginTransaction(), open.BeginTransaction()))
	for i, kafka := range []*kgo.Client{plain, aborted, open} {
		must(t, kafka.ProduceSync(t.Context(), kgo.StringRecord([]string{"plain", "aborted", "open"}[i])).FirstErr())
	}
	must(t, aborted.EndTransaction(t.Context(), kgo.TryAbort))
	topic, err := Reader{plain}.Open(t.Context(), "orders", time.Time{})
	must(t, err)
	wantValues(t, topic, "plain")

	committing := time.AfterFunc(50*time.Millisecond, func() { _ = open.EndTransaction(t.Context(), kgo.TryCommit) })
	defer committing.Stop()
	next, err := topic.Next(t.Context())
	must(t, err)
	wantValues(t, next, "open")
}

func TestCodecsTimesAndExpiry(t *testing.T) {
	connect := newCluster(t)
	began := time.Now().Add(-time.Hour)
	for i, codec := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		record := kgo.StringRecord("abcd"[i:i+1] + strings.Repeat(" ", 100_000))
		record.Timestamp = began.Add(time.Duration(i) * time.Minute)
		must(t, connect(kgo.ProducerBatchCompression(codec)).ProduceSync(t.Context(), record).FirstErr())
	}
	reader := Reader{connect()}
	open := func(since time.Time) TopicReader {
		topic, err := reader.Open(t.Context(), "orders", since)
		must(t, err)
		return topic
	}
	all := open(time.Time{})
	wantValues(t, all, "a", "b", "c", "d")
	wantValues(t, open(began.Add(90*time.Second)), "c", "d")
	wantValues(t, open(time.Now()))

	var before kadm.Offsets
	before.AddOffset("orders", 0, 3, -1)
	_, err := kadm.NewClient(reader.Client).DeleteRecords(t.Context(), before)
	must(t, err)
	wantValues(t, all, "d")
	if _, err := reader.Open(t.Context(), "order", time.Time{}); !errors.Is(err, kerr.UnknownTopicOrPartition) {
		t.Errorf("a missing topic gives %v", err)
	}
}

func TestNewestGivesWhatSmallPartitionsLeaveToTheOthers(t *testing.T) {
	topic := TopicReader{Spans: []Span{{0, 0, 1000}, {1, 5, 15}, {2, 7, 7}, {3, 100, 600}}}
	if got, want := topic.Newest(110).Spans, []Span{{0, 950, 1000}, {1, 5, 15}, {2, 7, 7}, {3, 550, 600}}; !slices.Equal(got, want) {
		t.Errorf("the spans are %v, want %v", got, want)
	}
}

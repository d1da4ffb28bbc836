package replay

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/contract"
	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/transport/kafka/batch"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/deadletter"
	"contractgateway/validate"
)

const (
	lettersTopic = "dead-letter.orders"
	head         = "topic: orders\nowner: payments\n"
	numbered     = head + "version: 1\nfields: {n: integer}\nfreshness: {max_age: 1m}\npolicy: {on_stale: enforce}\n"
)

var (
	orders = dlq.Selection{From: lettersTopic, Filter: dlq.Filter{Topic: "orders"}}
	sentAt = time.Now().Add(-time.Hour).Truncate(time.Millisecond)
)

// site is a broker with the topic orders, of two partitions.
type site struct {
	*testing.T
	Service
	cluster *kfake.Cluster
	client  *kgo.Client
	rules   *gate.Rules
}

func newSite(t *testing.T, settings map[string]string) *site {
	t.Parallel()
	s := &site{T: t}
	var err error
	s.cluster, err = kfake.NewCluster(kfake.NumBrokers(1))
	s.must(err)
	t.Cleanup(s.cluster.Close)
	s.must(s.cluster.CreateTopic("orders", 2, settings))
	s.must(s.cluster.CreateTopic(lettersTopic, 2, map[string]string{"retention.ms": "3456000000"}))
	options := []kgo.Opt{kgo.SeedBrokers(s.cluster.ListenAddrs()...)}
	s.client, err = kgo.NewClient(append(options, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))...)
	s.must(err)
	t.Cleanup(s.client.Close)
	s.Service = Service{Reader: client.Reader{Client: s.client}, Options: options, Book: new(tally.Aggregator), quiet: time.Millisecond}
	s.govern(numbered)
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) govern(texts ...string) {
	var source catalog.Source
	for _, text := range texts {
		c, _, err := contract.Parse("orders.yaml", []byte(text))
		s.must(err)
		source.Contracts = append(source.Contracts, c)
	}
	rules, err := catalog.New(source, catalog.DefaultTiming, time.Now())
	s.must(err)
	s.rules = rules.Snapshot().Topic("orders")
}

// bad is a record that the gateway blocked. A field that is left zero gets the usual value.
type bad struct {
	key, value, producer string
	partition            int32
	after                time.Duration
	outcome              dlq.Outcome
	code                 validate.Code
	position             *dlq.Position
}

// divert writes the dead letters with the gateway's own writer.
func (s *site) divert(records ...bad) {
	writer, err := deadletter.NewWriter(s.Options, slog.New(slog.DiscardHandler))
	s.must(err)
	defer writer.Close()
	for _, r := range records {
		delivery := writer.Begin(s.Context(), deadletter.Origin{
			Rules: s.rules, Partition: r.partition, Outcome: cmp.Or(r.outcome, dlq.Diverted),
			Position: func(*batch.Record) *dlq.Position { return r.position },
		})
		record := &batch.Record{
			Value: []byte(r.value), Timestamp: sentAt.Add(r.after).UnixMilli(),
			Headers: []batch.Header{{Key: []byte("Contract-Version"), Value: []byte("1")}},
		}
		if r.key != "" {
			record.Key = []byte(r.key)
		}
		delivery.Add(record, &gate.Verdict{
			Owner: "payments", Version: "1", Producer: cmp.Or(r.producer, "checkout"),
			Violations: []validate.Violation{{Code: validate.CodeRequired, Field: "m"}, {Code: cmp.Or(r.code, validate.CodeRequired)}},
		})
		s.must(delivery.Wait())
	}
}

func value(n int) string { return fmt.Sprintf(`{"n":%d}`, n) }

// divertSome spreads the values 0 to count-1 over the partitions.
func (s *site) divertSome(count int) {
	var records []bad
	for n := range count {
		records = append(records, bad{value: value(n), partition: int32(n % 2)})
	}
	s.divert(records...)
}

func (s *site) read(topic string) (all []*kgo.Record) {
	t, err := s.Reader.Open(s.Context(), topic, time.Time{})
	s.must(err)
	s.must(t.Read(s.Context(), func(r *kgo.Record) error {
		all = append(all, r)
		return nil
	}))
	return all
}

// repeat writes a letter again, as a producer's retry does.
func (s *site) repeat(letter *kgo.Record, outcome dlq.Outcome) {
	headers := slices.Clone(letter.Headers)
	headers[len(headers)-2].Value = []byte(outcome)
	s.must(s.client.ProduceSync(s.Context(), &kgo.Record{Topic: lettersTopic, Partition: letter.Partition, Key: letter.Key, Value: letter.Value, Headers: headers}).FirstErr())
}

func (s *site) request() dlq.Request {
	return dlq.Request{Selection: orders, Rules: func(context.Context) (*gate.Rules, bool, error) { return s.rules, true, nil }}
}

// wantRun compares the counts of letters.
func (s *site) wantRun(request dlq.Request, want dlq.Report) dlq.Report {
	s.Helper()
	got, err := s.Replay(s.Context(), request)
	s.must(err)
	want.Read, want.Total, want.Obstacles = got.Total, got.Total, got.Obstacles
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.Errorf("the report is\n%+v, want\n%+v", got, want)
	}
	return got
}

func (s *site) wantValues(want ...string) {
	s.Helper()
	var got []string
	for _, r := range s.read("orders") {
		got = append(got, string(r.Value))
	}
	if !slices.Equal(got, want) {
		s.Errorf("the topic holds %s, want %s", strings.Join(got, " "), strings.Join(want, " "))
	}
}

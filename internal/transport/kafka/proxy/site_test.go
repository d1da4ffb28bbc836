package proxy

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/contract"
	"contractgateway/internal/base/telemetry"
	"contractgateway/internal/config"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/testing/logtest"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/deadletter"
	"contractgateway/internal/transport/kafka/embedded"
	"contractgateway/internal/transport/kafka/ledger"
)

const testTimeout = 30 * time.Second

// site is an embedded cluster with two topics of two partitions, and a proxy
// before it. Only "orders" has a contract.
type site struct {
	*testing.T
	settings *config.Config
	broker   *embedded.Broker
	cluster  *kfake.Cluster
	proxy    *Proxy
	// telemetry is nil unless a test reads metrics.
	telemetry *telemetry.Telemetry

	log logtest.Buffer
}

func newSite(t *testing.T, options ...kfake.Opt) *site {
	t.Parallel()
	s := &site{T: t, settings: config.Default()}
	var err error
	s.broker, err = embedded.Start(append([]kfake.Opt{kfake.NumBrokers(1), kfake.SeedTopics(2, "orders", "clicks")}, options...)...)
	s.must(err)
	t.Cleanup(s.broker.Close)
	s.cluster = s.broker.Cluster()
	s.settings.Kafka.Brokers, s.settings.Proxy.Listen = s.broker.Addrs(), "127.0.0.1:0"
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(s.logged())
		}
	})
	return s
}

func (s *site) source(policy string) catalog.Source {
	c, _, err := contract.Parse("orders.yaml", []byte(
		"topic: orders\nversion: 1\nowner: payments\nfields: {total: number}\npolicy: {default_version: 1, "+policy+"}\n"))
	s.must(err)
	return catalog.Source{Contracts: []*contract.Contract{c}, Rules: s.settings.Rules}
}

// start runs a proxy, with these keys in the contract's policy. Each call is another replica.
func (s *site) start(policy string) *site {
	s.Helper()
	s.must(s.tryStart(policy))
	return s
}

func (s *site) tryStart(policy string) error { return s.startWith(policy, s.openLedger) }

func (s *site) openLedger(client *kgo.Client, log *slog.Logger) *ledger.Ledger {
	book := ledger.Open(ledger.On(client), noDrops, log)
	s.must(book.Ready(s.Context()))
	return book
}

func (s *site) startWith(policy string, openLedger func(*kgo.Client, *slog.Logger) *ledger.Ledger) error {
	log := slog.New(slog.NewTextHandler(&s.log, nil))
	brokers, err := client.NewBrokers(s.settings.Kafka, log)
	s.must(err)
	client, err := kgo.NewClient(brokers.ClientOptions()...)
	s.must(err)
	s.Cleanup(client.Close)
	rules, err := catalog.New(s.source(policy), catalog.Timing{}, time.Now())
	s.must(err)
	book := openLedger(client, log)
	s.Cleanup(book.Close)
	letters, err := deadletter.NewWriter(brokers.ClientOptions(), log)
	s.must(err)
	s.Cleanup(letters.Close)

	proxy, err := Start(s.Context(), Options{
		Settings: s.settings.Proxy, Limits: s.settings.Limits, Brokers: brokers, Client: client,
		Catalog: rules, Ledger: book, DeadLetters: letters, Book: new(tally.Aggregator), Log: log, Telemetry: s.telemetry,
	})
	if err != nil {
		return err
	}
	s.proxy = proxy
	s.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		proxy.Shutdown(ctx)
		if held, kept := proxy.budget.Held(), proxy.cached.Load(); held != 0 || kept != 0 {
			s.Errorf("after the last connection, %d bytes are on loan and %d topics and cursors remembered", held, kept)
		}
	})
	return nil
}

// change puts other rules in force on the latest replica.
func (s *site) change(source catalog.Source) {
	s.Helper()
	s.must(s.proxy.options.Catalog.Update(source, time.Now()))
	_, err := s.proxy.options.Catalog.Tick(time.Now())
	s.must(err)
}

func noDrops(context.Context) (map[string]bool, error) { return nil, nil }

func (s *site) logged() string { return s.log.String() }

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) await(what string, done func() bool) {
	s.Helper()
	poll := time.NewTicker(2 * time.Millisecond)
	defer poll.Stop()
	for deadline := time.Now().Add(testTimeout); !done(); <-poll.C {
		if time.Now().After(deadline) {
			s.Fatal("gave up waiting until " + what)
		}
	}
}

func (s *site) awaitLog(text string) {
	s.Helper()
	s.await("the log has "+text, func() bool { return strings.Contains(s.logged(), text) })
}

func (s *site) stored(topic string) (total int) {
	for _, partition := range s.cluster.PartitionInfos(topic) {
		total += int(partition.HighWatermark)
	}
	return total
}

// read returns a topic's records, straight from the broker.
func (s *site) read(topic string) (records []*kgo.Record) {
	s.Helper()
	brokers, err := client.NewBrokers(s.settings.Kafka, slog.New(slog.DiscardHandler))
	s.must(err)
	client, err := kgo.NewClient(append(brokers.ClientOptions(), kgo.ConsumeTopics(topic), kgo.FetchMaxWait(10*time.Millisecond))...)
	s.must(err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(s.Context(), testTimeout)
	defer cancel()
	for len(records) < s.stored(topic) {
		fetches := client.PollFetches(ctx)
		s.must(fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return records
}

// wantKeys checks a topic's records by their keys, joined with spaces.
func (s *site) wantKeys(topic, want string) {
	s.Helper()
	var keys []string
	for _, record := range s.read(topic) {
		keys = append(keys, string(record.Key))
	}
	if got := strings.Join(keys, " "); got != want {
		s.Errorf("topic %s holds %q, want %q", topic, got, want)
	}
}

// ledgerEntries counts the batches that are logged.
func (s *site) ledgerEntries() (entries int) {
	s.Helper()
	for _, record := range s.read(ledger.Topic) {
		entries += strings.Count(string(record.Value), `"batch":`)
	}
	return entries
}

// holdProduce keeps the broker from taking the next Produce to a topic, and
// returns a channel that says it has come and the function that lets it go on.
func (s *site) holdProduce(topic string) (came <-chan struct{}, release func()) {
	arrived, released := make(chan struct{}), make(chan struct{})
	var first sync.Once
	id := func() [16]byte {
		if info := s.cluster.TopicInfo(topic); info != nil {
			return info.TopicID
		}
		return [16]byte{1}
	}()
	s.cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if t := request.(*kmsg.ProduceRequest).Topics[0]; t.Topic == topic || t.TopicID == id {
			held := false
			first.Do(func() { held = true })
			if held {
				close(arrived)
				s.cluster.SleepControl(func() { <-released })
			}
		}
		return nil, nil, false
	})
	release = sync.OnceFunc(func() { close(released) })
	s.Cleanup(release)
	return arrived, release
}

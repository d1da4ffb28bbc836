package kafka

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/contract"
	"contractgateway/internal/config"
	"contractgateway/internal/gate"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/store"
	"contractgateway/internal/testing/logtest"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/embedded"
	"contractgateway/internal/transport/transporttest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, brokers []string, rules *catalog.Catalog, book *tally.Aggregator, log *slog.Logger) *Transport {
	db, err := store.Open("sqlite:" + filepath.Join(t.TempDir(), "gateway.db"))
	must(t, err)
	t.Cleanup(func() { db.Close() })
	kafka, err := Connect(t.Context(), Options{
		Settings: config.Kafka{Brokers: brokers}, Catalog: rules, Store: db, Book: book, Log: log,
		ConnectTimeout: time.Minute, LedgerTimeout: time.Minute,
	})
	must(t, err)
	t.Cleanup(kafka.Close)
	return kafka
}

// deploy puts the transport and its proxy in front of brokers, for the conformance suite.
func deploy(brokers []string, stop func()) transporttest.Start {
	return func(t *testing.T, rules *catalog.Catalog, book *tally.Aggregator) transporttest.Deployment {
		kafka, settings := connect(t, brokers, rules, book, slog.New(slog.DiscardHandler)), config.Default()
		settings.Proxy.Listen = "127.0.0.1:0"
		proxy, err := kafka.StartProxy(t.Context(), settings.Proxy, settings.Limits)
		must(t, err)
		t.Cleanup(func() { proxy.Shutdown(t.Context()) })
		create := func(ctx context.Context, name string) error {
			if _, err := kadm.NewClient(kafka.client).CreateTopic(ctx, 1, -1, nil, name); err != nil {
				return err
			}
			// A broker learns of a new topic a moment after the controller has created it.
			return client.Retry(ctx, time.Minute, func(ctx context.Context) error {
				_, err := client.TopicMetadata(ctx, kafka.client, name)
				return err
			})
		}
		producer, err := kgo.NewClient(kgo.SeedBrokers(proxy.Addr()), kgo.AllowIdempotentProduceCancellation(), kgo.MetadataMinAge(100*time.Millisecond))
		must(t, err)
		t.Cleanup(producer.Close)
		// The gateway leaves a limit alone that is this far below Kafka's default.
		failWrites := func(ctx context.Context, topic string) error {
			if _, err := kadm.NewClient(kafka.client).AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("1")}}, topic); err != nil {
				return err
			}
			return client.Retry(ctx, time.Minute, func(ctx context.Context) error {
				if configs, err := client.TopicConfigs(ctx, kafka.client, topic); err != nil || configs["max.message.bytes"] != "1" {
					return cmp.Or(err, errors.New("the broker has not applied the limit yet"))
				}
				return nil
			})
		}
		send := func(ctx context.Context, topic string, messages ...*gate.Message) error {
			var records []*kgo.Record
			for _, m := range messages {
				m.Topic = topic
				records = append(records, client.Record(m))
			}
			return producer.ProduceSync(ctx, records...).FirstErr()
		}
		return transporttest.Deployment{Transport: kafka, CreateStream: create, Send: send, FailWrites: failWrites, StopBroker: stop}
	}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	broker, err := embedded.Start()
	must(t, err)
	t.Cleanup(broker.Close)
	transporttest.Run(t, deploy(broker.Addrs(), broker.Close))
}

func TestAProblemOfTheSetUpIsLoggedOnce(t *testing.T) {
	broker, err := embedded.Start()
	must(t, err)
	t.Cleanup(broker.Close)
	must(t, broker.Cluster().CreateTopic("dead-letter.orders", 1, map[string]string{"cleanup.policy": "compact"}))
	orders := &contract.Contract{Topic: "orders", Owner: "payments", Format: contract.FormatOpaque}
	rules, err := catalog.New(catalog.Source{Contracts: []*contract.Contract{orders}}, catalog.Timing{}, time.Now())
	must(t, err)
	var log logtest.Buffer
	kafka := connect(t, broker.Addrs(), rules, new(tally.Aggregator), slog.New(slog.NewTextHandler(&log, nil)))
	first := kafka.recheckSetup(t.Context(), setupCheck{})
	kafka.recheckSetup(t.Context(), first)
	if got := strings.Count(log.String(), "topic dead-letter.orders has cleanup.policy=compact"); got != 2 {
		t.Errorf("the problem was logged %d times, want once at the start and once by the check that knew nothing:\n%s", got, log.String())
	}
}

// Package kafka is the gateway's transport for Apache Kafka. It connects the proxy,
// the ledger, the dead-letter writer, the publisher and replay to one cluster, and
// offers them to the rest of the gateway as a [transport.Transport].
package kafka

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/base/telemetry"
	"contractgateway/internal/config"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/store"
	"contractgateway/internal/transport"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/deadletter"
	"contractgateway/internal/transport/kafka/ledger"
	"contractgateway/internal/transport/kafka/proxy"
	"contractgateway/internal/transport/kafka/publish"
	"contractgateway/internal/transport/kafka/replay"
)

// Options is what the transport needs from the rest of the gateway.
type Options struct {
	Settings  config.Kafka
	Catalog   *catalog.Catalog
	Store     *store.Store
	Book      *tally.Aggregator
	Log       *slog.Logger
	Telemetry *telemetry.Telemetry
	// Embedded says that the brokers run in this process, so their ACLs and settings need not be checked.
	Embedded bool
	// ConnectTimeout bounds the wait for the brokers at start-up. LedgerTimeout bounds
	// the wait for the ledger, and each check of the cluster's set-up.
	ConnectTimeout, LedgerTimeout time.Duration
}

// Transport is one Kafka cluster.
type Transport struct {
	*publish.Publisher
	*deadletter.Topics
	replay.Service

	options Options
	brokers *client.Brokers
	// client is for the ledger and for short requests. Topics are read with the replay service's
	// client, so that the ledger's long polls do not delay those reads.
	client      *kgo.Client
	ledger      *ledger.Ledger
	deadLetters *deadletter.Writer
	setup       setupCheck
	// closers holds the Close functions of everything that Connect opened, in the order of opening.
	closers []func()
}

var _ transport.Transport = (*Transport)(nil)

// Connect returns once the brokers respond. ctx bounds only the start-up. The caller must call Close.
func Connect(ctx context.Context, options Options) (*Transport, error) {
	t := &Transport{options: options}
	for _, step := range []func(context.Context) error{t.connect, t.openWriters, t.CheckSetup, t.openLedger} {
		if err := step(ctx); err != nil {
			t.Close()
			return nil, err
		}
	}
	return t, nil
}

// Close fails the records that are still in flight. Shut the proxy down first.
func (t *Transport) Close() {
	for _, closeOne := range slices.Backward(t.closers) {
		closeOne()
	}
}

// StartProxy opens the port for clients. The caller must shut the proxy down.
func (t *Transport) StartProxy(ctx context.Context, settings config.Proxy, limits config.Limits) (*proxy.Proxy, error) {
	ctx, cancel := context.WithTimeout(ctx, t.options.ConnectTimeout)
	defer cancel()
	return proxy.Start(ctx, proxy.Options{
		Settings: settings, Limits: limits, Brokers: t.brokers, Client: t.client, Ledger: t.ledger, DeadLetters: t.deadLetters,
		Catalog: t.options.Catalog, Book: t.options.Book, Log: t.options.Log, Telemetry: t.options.Telemetry,
	})
}

// LedgerHealthy reports whether the ledger has been read, and no request to it has failed lately.
func (t *Transport) LedgerHealthy() bool { return t.ledger.Healthy(time.Now()) }

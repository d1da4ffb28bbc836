// Package kafka is the gateway's transport for Apache Kafka. It connects the proxy,
// the ledger, the dead-letter writer, the publisher and replay to one cluster, and
// offers them to the rest of the gateway as a [transport.Transport].
package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/telemetry"
	"contractgateway/internal/base/wait"
	"contractgateway/internal/config"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/revisions"
	"contractgateway/internal/state/store"
	"contractgateway/internal/transport"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/deadletter"
	"contractgateway/internal/transport/kafka/ledger"
	"contractgateway/internal/transport/kafka/proxy"
	"contractgateway/internal/transport/kafka/publish"
	"contractgateway/internal/transport/kafka/replay"
	"contractgateway/internal/transport/kafka/tools"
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

func (t *Transport) connect(ctx context.Context) (err error) {
	if t.brokers, err = client.NewBrokers(t.options.Settings, t.options.Log); err != nil {
		return err
	}
	if t.client, err = kgo.NewClient(t.brokers.ClientOptions()...); err != nil {
		return fmt.Errorf("set up the Kafka client: %w", err)
	}
	t.closers = append(t.closers, t.client.Close)
	return t.awaitKafka(ctx)
}

// awaitKafka gives brokers that start together with the gateway time to come up.
func (t *Transport) awaitKafka(parent context.Context) error {
	timeout, brokers := t.options.ConnectTimeout, strings.Join(t.options.Settings.Brokers, ",")
	ctx, cancel := context.WithTimeout(parent, timeout)
	defer cancel()
	var cause error
	attempt := func() error {
		err := t.client.Ping(ctx)
		if next := refusalHint(err); next != "" {
			return backoff.Permanent(hint.With(fmt.Errorf("cannot connect to Kafka at %s: %w", brokers, err), next))
		}
		if err != nil && cause == nil && ctx.Err() == nil {
			t.options.Log.Warn("waiting for Kafka", "brokers", brokers, "for", timeout.String(), "cause", err)
		}
		if cause == nil || ctx.Err() == nil {
			cause = err
		}
		return err
	}
	intervals := backoff.NewExponentialBackOff(backoff.WithInitialInterval(100*time.Millisecond), backoff.WithMaxInterval(time.Second))
	err := backoff.Retry(attempt, backoff.WithContext(intervals, ctx))
	switch {
	case parent.Err() != nil:
		return parent.Err()
	case err == nil || ctx.Err() == nil:
		return err
	}
	return hint.With(
		fmt.Errorf("no response from Kafka at %s in %s: %w", brokers, timeout, cause),
		"check the addresses, and that kafka.tls and kafka.sasl in gateway.yaml match the brokers' listener",
	)
}

// refusalHint returns the remedy for a connection error that a retry cannot fix. It returns "" for any other error.
func refusalHint(err error) string {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return "set kafka.tls.ca_file to the brokers' authority, and server_name to a name in their certificate"
	}
	switch {
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return "check kafka.sasl.username and kafka.sasl.password"
	case errors.Is(err, kerr.UnsupportedSaslMechanism), errors.Is(err, kerr.IllegalSaslState):
		return "set kafka.sasl.mechanism to one that the brokers' listener offers, or remove kafka.sasl if it has none"
	}
	return ""
}

// openLedger lets the gateway start even if the ledger is not ready in time, because most traffic does not need it.
func (t *Transport) openLedger(parent context.Context) error {
	t.ledger = ledger.Open(ledger.On(t.client), t.pastDrops, t.options.Log)
	t.closers = append(t.closers, t.ledger.Close)
	ctx, cancel := context.WithTimeout(parent, t.options.LedgerTimeout)
	defer cancel()
	for {
		err := t.ledger.Ready(ctx)
		if err == nil || parent.Err() != nil {
			return parent.Err()
		}
		if errors.Is(err, kerr.TopicAuthorizationFailed) || !wait.For(ctx, time.Second) {
			t.options.Log.Warn("starting without the ledger; idempotent producers to enforced topics wait for it", "cause", err,
				"remedy", "let the gateway's user create, read and write the topic "+ledger.Topic)
			return parent.Err()
		}
	}
}

// pastDrops finds the topics from which the gateway may ever have dropped records. A dead
// letter is written before its record is dropped, so these are the topics that have an
// existing dead-letter topic under any current or retired contract.
func (t *Transport) pastDrops(ctx context.Context) (map[string]bool, error) {
	existing, err := t.Streams(ctx)
	if err != nil {
		return nil, err
	}
	snapshot, policy := t.options.Catalog.Snapshot(), t.options.Catalog.Source().Policy()
	exists, drops := map[string]bool{}, map[string]bool{}
	for _, topic := range existing {
		exists[topic] = true
	}
	for _, topic := range existing {
		if slices.ContainsFunc(snapshot.Topic(topic).Policies(), func(p *config.Effective) bool { return exists[p.DeadLetterTopic] }) {
			drops[topic] = true
		}
	}
	versions, err := revisions.New(t.options.Store).Versions(ctx)
	for _, v := range versions {
		topics := []string{v.Topic}
		if v.Contract.IsFamily() {
			topics = slices.DeleteFunc(slices.Clone(existing), func(topic string) bool { return !config.Selects(v.Topic, topic) })
		}
		for _, topic := range topics {
			if exists[policy.Resolve(topic, v.Contract, time.Now()).DeadLetterTopic] {
				drops[topic] = true
			}
		}
	}
	return drops, err
}

func (t *Transport) openWriters(context.Context) (err error) {
	settings, clientOptions := t.options.Settings, t.brokers.ClientOptions()
	if t.deadLetters, err = deadletter.NewWriter(clientOptions, t.options.Log); err != nil {
		return fmt.Errorf("set up the dead-letter client: %w", err)
	}
	t.closers = append(t.closers, t.deadLetters.Close)
	t.Topics = t.deadLetters.Topics
	t.Shell = tools.Shell{Brokers: settings.Brokers, Secured: settings.TLS != nil || settings.SASL != nil}
	t.Principal = t.brokers.Principal()

	if t.Publisher, err = publish.NewPublisher(clientOptions, t.deadLetters, t.options.Book, t.options.Log); err != nil {
		return fmt.Errorf("set up the client that publishes: %w", err)
	}
	t.closers = append(t.closers, t.Publisher.Close)

	reader, err := t.brokers.NewReader()
	if err != nil {
		return fmt.Errorf("set up the client that reads topics: %w", err)
	}
	t.closers = append(t.closers, reader.Client.Close)
	t.Service = replay.Service{Reader: reader, Options: clientOptions, Book: t.options.Book}
	return nil
}

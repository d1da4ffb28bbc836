package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/wait"
	"contractgateway/internal/state/revisions"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/deadletter"
	"contractgateway/internal/transport/kafka/embedded"
	"contractgateway/internal/transport/kafka/ledger"
)

const embeddedPartitions = 3

func (s *Server) startEmbedded(context.Context) (err error) {
	if !s.options.Embedded {
		return nil
	}
	s.embedded, err = embedded.Start(kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(embeddedPartitions))
	if err != nil {
		return err
	}
	s.onClose(s.embedded.Close)
	s.createEmbeddedTopics()
	return nil
}

// createEmbeddedTopics gives each contract its topic, since not every client asks for one.
func (s *Server) createEmbeddedTopics() {
	if s.embedded == nil {
		return
	}
	cluster := s.embedded.Cluster()
	for _, c := range s.Contracts() {
		if err := cluster.CreateTopic(c.Topic, embeddedPartitions, nil); err != nil && cluster.TopicInfo(c.Topic) == nil {
			s.log.Warn("cannot create a topic on the embedded broker", "topic", c.Topic, "cause", err)
		}
	}
}

func (s *Server) connect(ctx context.Context) (err error) {
	settings := s.settings.Kafka
	settings.Brokers = s.Brokers()
	if s.brokers, err = client.NewBrokers(settings, s.log); err != nil {
		return err
	}
	if s.client, err = kgo.NewClient(s.brokers.ClientOptions()...); err != nil {
		return fmt.Errorf("set up the Kafka client: %w", err)
	}
	s.onClose(s.client.Close)
	return s.awaitKafka(ctx)
}

// awaitKafka gives brokers that start together with the gateway time to come up.
func (s *Server) awaitKafka(parent context.Context) error {
	patience, brokers := s.options.pace.kafka, strings.Join(s.Brokers(), ",")
	ctx, cancel := context.WithTimeout(parent, patience)
	defer cancel()
	var cause error
	attempt := func() error {
		err := s.client.Ping(ctx)
		if next := refusalHint(err); next != "" {
			return backoff.Permanent(hint.With(fmt.Errorf("cannot connect to Kafka at %s: %w", brokers, err), next))
		}
		if err != nil && cause == nil && ctx.Err() == nil {
			s.log.Warn("waiting for Kafka", "brokers", brokers, "for", patience.String(), "cause", err)
		}
		if cause == nil || ctx.Err() == nil {
			cause = err
		}
		return err
	}
	pace := backoff.NewExponentialBackOff(backoff.WithInitialInterval(100*time.Millisecond), backoff.WithMaxInterval(time.Second))
	switch err := backoff.Retry(attempt, backoff.WithContext(pace, ctx)); {
	case parent.Err() != nil:
		return parent.Err()
	case err == nil || ctx.Err() == nil:
		return err
	}
	return hint.With(
		fmt.Errorf("no answer from Kafka at %s in %s: %w", brokers, patience, cause),
		"check the addresses, and that kafka.tls and kafka.sasl in gateway.yaml match the brokers' listener",
	)
}

// refusalHint is the remedy for a failure that waiting cannot cure, or else empty.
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

// openLedger does not insist, because most traffic needs no ledger.
func (s *Server) openLedger(parent context.Context) error {
	s.ledger = ledger.Open(ledger.On(s.client), s.pastDrops, s.log)
	s.onClose(s.ledger.Close)
	ctx, cancel := context.WithTimeout(parent, s.options.pace.ledger)
	defer cancel()
	for {
		err := s.ledger.Ready(ctx)
		if err == nil || parent.Err() != nil {
			return parent.Err()
		}
		if errors.Is(err, kerr.TopicAuthorizationFailed) || !wait.For(ctx, time.Second) {
			s.log.Warn("starting without the ledger; idempotent producers to enforced topics wait for it", "cause", err,
				"remedy", "let the gateway's user create, read and write the topic "+ledger.Topic)
			return parent.Err()
		}
	}
}

// pastDrops finds the topics whose dead-letter topic exists, under any of their
// contracts, retired ones too. A record's letter is written before it is dropped.
func (s *Server) pastDrops(ctx context.Context) (map[string]bool, error) {
	existing, err := kadm.NewClient(s.client).ListTopics(ctx)
	if err != nil {
		return nil, err
	}
	drops, snapshot, policy := map[string]bool{}, s.rules.catalog.Snapshot(), s.rules.catalog.Source().Policy()
	for topic := range existing {
		for _, p := range snapshot.Topic(topic).Policies() {
			if existing.Has(p.DeadLetterTopic) {
				drops[topic] = true
			}
		}
	}
	versions, err := revisions.New(s.store).Versions(ctx)
	for _, v := range versions {
		if topic := v.Contract.Topic; existing.Has(policy.Resolve(topic, v.Contract, time.Now()).DeadLetterTopic) {
			drops[topic] = true
		}
	}
	return drops, err
}

func (s *Server) openDeadLetters(context.Context) (err error) {
	if s.deadLetters, err = deadletter.NewWriter(s.brokers.ClientOptions(), s.log); err != nil {
		return fmt.Errorf("set up the dead-letter client: %w", err)
	}
	s.onClose(s.deadLetters.Close)
	return nil
}

package server

import (
	"context"

	"contractgateway/internal/transport/kafka"
	"contractgateway/internal/transport/kafka/embedded"
)

const embeddedPartitions = 3

func (s *Server) startEmbedded(context.Context) (err error) {
	if !s.options.Embedded {
		return nil
	}
	s.embedded, err = embedded.StartWithAutoCreation(embeddedPartitions)
	if err != nil {
		return err
	}
	s.onClose(s.embedded.Close)
	s.createEmbeddedTopics()
	return nil
}

// createEmbeddedTopics creates each contract's topic, because some clients do not request auto-creation.
func (s *Server) createEmbeddedTopics() {
	if s.embedded == nil {
		return
	}
	cluster := s.embedded.Cluster()
	for _, c := range s.Contracts() {
		if c.IsFamily() {
			continue
		}
		if err := cluster.CreateTopic(c.Topic, embeddedPartitions, nil); err != nil && cluster.TopicInfo(c.Topic) == nil {
			s.log.Warn("cannot create a topic on the embedded broker", "topic", c.Topic, "cause", err)
		}
	}
}

func (s *Server) connectKafka(ctx context.Context) (err error) {
	settings := s.settings.Kafka
	settings.Brokers = s.Brokers()
	s.kafka, err = kafka.Connect(ctx, kafka.Options{
		Settings: settings, Catalog: s.rules.catalog, Store: s.store, Book: &s.book, Log: s.log, Telemetry: s.telemetry,
		Embedded: s.embedded != nil, ConnectTimeout: s.options.pace.kafka, LedgerTimeout: s.options.pace.ledger,
	})
	if err != nil {
		return err
	}
	s.onClose(s.kafka.Close)
	s.every(s.options.pace.poll, func(ctx context.Context) { _ = s.kafka.CheckSetup(ctx) }) // It fails only when ctx ends.
	return nil
}

func (s *Server) startProxy(ctx context.Context) (err error) {
	s.proxy, err = s.kafka.StartProxy(ctx, s.settings.Proxy, s.settings.Limits)
	if err == nil {
		s.stops = append(s.stops, s.proxy.Shutdown)
	}
	return err
}

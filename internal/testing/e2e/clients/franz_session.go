//go:build e2e

package clients

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

type franzSession struct {
	ctx        context.Context
	connection Connection
	producer   *Franz
	dialled    []string
}

func startFranz(ctx context.Context, bootstrap string) (Session, error) {
	return &franzSession{ctx: ctx, connection: Connection{Bootstrap: bootstrap}}, nil
}

func (s *franzSession) Open(p Producer) (err error) {
	s.closeProducer()
	options := []kgo.Opt{
		kgo.DefaultProduceTopic(p.Topic), kgo.ManualFlushing(), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(franzCodecs[slices.Index(Codecs, p.Codec)]),
	}
	if !p.Idempotent {
		options = append(options, kgo.DisableIdempotentWrite())
	}
	if p.TransactionalID != "" {
		options = append(options, kgo.TransactionalID(p.TransactionalID))
	}
	s.producer, err = NewFranz(s.connection, options...)
	return err
}

func (s *franzSession) Send(messages []Message) ([]Ack, error) {
	acks := make([]Ack, len(messages))
	for i, m := range messages {
		s.producer.Produce(s.ctx, &kgo.Record{
			Partition: m.Partition, Key: []byte(m.Key), Value: []byte(m.Value),
			Headers: []kgo.RecordHeader{{Key: versionHeader, Value: []byte(version)}},
		}, func(record *kgo.Record, err error) {
			acks[i].Offset = record.Offset
			if err != nil {
				acks[i].Error = err.Error()
			}
		})
	}
	if err := s.producer.Flush(s.ctx); err != nil {
		return nil, err
	}
	return acks, nil
}

func (s *franzSession) Begin() error  { return s.producer.BeginTransaction() }
func (s *franzSession) Commit() error { return s.producer.EndTransaction(s.ctx, kgo.TryCommit) }
func (s *franzSession) Abort() error  { return s.producer.EndTransaction(s.ctx, kgo.TryAbort) }

func (s *franzSession) Consume(topic, group string, count int) ([]Message, error) {
	job := ConsumeJob{Connection: s.connection, Topic: topic, Group: group, Count: count}
	outcome, err := franzConsumeWith(s.ctx, job, kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	s.dialled = append(s.dialled, outcome.Dialled...)
	return Messages(outcome.Consumed), err
}

func (s *franzSession) Close() ([]string, error) {
	s.closeProducer()
	return s.dialled, nil
}

func (s *franzSession) closeProducer() {
	if s.producer != nil {
		s.producer.Close()
		s.producer, s.dialled = nil, append(s.dialled, s.producer.Dialled()...)
	}
}

// Messages converts consumed franz-go records to messages.
func Messages(records []*kgo.Record) []Message {
	messages := make([]Message, len(records))
	for i, r := range records {
		messages[i] = Message{Partition: r.Partition, Offset: r.Offset, Key: string(r.Key), Value: string(r.Value)}
	}
	return messages
}

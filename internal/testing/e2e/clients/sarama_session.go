//go:build e2e

package clients

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"
)

type saramaSession struct {
	ctx       context.Context
	bootstrap []string
	topic     string
	producer  sarama.AsyncProducer

	mu      sync.Mutex
	dialled []string
}

func startSarama(ctx context.Context, bootstrap string) (Session, error) {
	return &saramaSession{ctx: ctx, bootstrap: []string{bootstrap}}, nil
}

func (s *saramaSession) config() *sarama.Config {
	config := sarama.NewConfig()
	config.Net.Proxy.Enable, config.Net.Proxy.Dialer = true, s
	return config
}

// Dial opens a connection for sarama, and records the address.
func (s *saramaSession) Dial(network, addr string) (net.Conn, error) {
	s.mu.Lock()
	s.dialled = append(s.dialled, addr)
	s.mu.Unlock()
	return new(net.Dialer).DialContext(s.ctx, network, addr)
}

func (s *saramaSession) Open(p Producer) (err error) {
	s.closeProducer()
	config := s.config()
	config.Producer.Compression = sarama.CompressionCodec(slices.Index(Codecs, p.Codec))
	config.Producer.Partitioner = sarama.NewManualPartitioner
	config.Producer.RequiredAcks = sarama.WaitForAll
	config.Producer.Return.Successes = true
	config.Producer.Flush.Messages, config.Producer.Flush.Frequency = p.SendSize, 2*time.Second
	config.Producer.Transaction.ID = p.TransactionalID
	if p.Idempotent {
		config.Producer.Idempotent, config.Net.MaxOpenRequests = true, 1
	}
	s.topic = p.Topic
	s.producer, err = sarama.NewAsyncProducer(s.bootstrap, config)
	return err
}

func (s *saramaSession) Send(messages []Message) ([]Ack, error) {
	for i, m := range messages {
		s.producer.Input() <- &sarama.ProducerMessage{
			Topic: s.topic, Partition: m.Partition, Key: sarama.StringEncoder(m.Key), Value: sarama.StringEncoder(m.Value),
			Headers: []sarama.RecordHeader{{Key: []byte(versionHeader), Value: []byte(version)}}, Metadata: i,
		}
	}
	acks := make([]Ack, len(messages))
	for range messages {
		select {
		case m := <-s.producer.Successes():
			acks[m.Metadata.(int)].Offset = m.Offset
		case failure := <-s.producer.Errors():
			acks[failure.Msg.Metadata.(int)].Error = failure.Err.Error()
		case <-s.ctx.Done():
			return nil, s.ctx.Err()
		}
	}
	return acks, nil
}

func (s *saramaSession) Begin() error  { return s.producer.BeginTxn() }
func (s *saramaSession) Commit() error { return s.producer.CommitTxn() }
func (s *saramaSession) Abort() error  { return s.producer.AbortTxn() }

func (s *saramaSession) Consume(topic, group string, count int) ([]Message, error) {
	config := s.config()
	config.Consumer.Offsets.Initial, config.Consumer.IsolationLevel = sarama.OffsetOldest, sarama.ReadCommitted
	consumer, err := sarama.NewConsumerGroup(s.bootstrap, group, config)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(s.ctx)
	defer stop()
	reader := &saramaReader{count: count, stop: stop}
	err = errors.Join(consumer.Consume(ctx, []string{topic}, reader), consumer.Close())
	return reader.messages, err
}

func (s *saramaSession) Close() ([]string, error) {
	s.closeProducer()
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.dialled), nil
}

func (s *saramaSession) closeProducer() {
	if s.producer != nil {
		s.producer.AsyncClose()
		s.producer = nil
	}
}

// A saramaReader collects consumed messages, and stops the consumer group after count messages.
type saramaReader struct {
	count int
	stop  func()

	mu       sync.Mutex
	messages []Message
}

func (*saramaReader) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (*saramaReader) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (r *saramaReader) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for m := range claim.Messages() {
		session.MarkMessage(m, "")
		r.mu.Lock()
		r.messages = append(r.messages, Message{Partition: m.Partition, Offset: m.Offset, Key: string(m.Key), Value: string(m.Value)})
		if len(r.messages) == r.count {
			r.stop()
		}
		r.mu.Unlock()
	}
	return nil
}

package client

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/gate"
)

// Message converts a record that was read from Kafka. It shares the record's memory.
func Message(r *kgo.Record) *gate.Message {
	m := &gate.Message{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Key: r.Key, Value: r.Value, Timestamp: r.Timestamp}
	if arrived, known := Arrival(r); known {
		m.Arrived = arrived
	}
	m.Headers = make([]gate.Header, len(r.Headers))
	for i, h := range r.Headers {
		m.Headers[i] = gate.Header(h)
	}
	return m
}

// Record converts a message for writing to Kafka. It shares the message's memory.
func Record(m *gate.Message) *kgo.Record {
	r := &kgo.Record{Topic: m.Topic, Partition: m.Partition, Key: m.Key, Value: m.Value, Timestamp: m.Timestamp}
	r.Headers = make([]kgo.RecordHeader, len(m.Headers))
	for i, h := range m.Headers {
		r.Headers[i] = kgo.RecordHeader(h)
	}
	return r
}

// ReadMessages is like Read, but converts each record to a transport-independent message.
func (t TopicReader) ReadMessages(ctx context.Context, each func(*gate.Message) error) error {
	return t.Read(ctx, func(r *kgo.Record) error { return each(Message(r)) })
}

//go:build e2e

// Package clients drives real Kafka clients through one interface, so that a
// test written once runs with each of them. Whatever a job leaves at its zero
// value stays at the client's own default.
package clients

import (
	"context"
	"iter"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/testing/e2e/audit"
)

// A Client is one Kafka client library. Its functions return an error only if
// the client could not run or died; a refused record is a [Failure].
type Client struct {
	Name    string
	Produce func(context.Context, ProduceJob) (Outcome, error)
	Consume func(context.Context, ConsumeJob) (Outcome, error)
}

// All lists every client.
var All = []Client{Java, FranzGo, Kcat}

// A Connection says where a client connects, and as whom.
type Connection struct {
	Bootstrap string
	// CAFile turns on TLS.
	CAFile string
	// Mechanism, PLAIN or SCRAM-SHA-512, turns on SASL.
	Mechanism, User, Password string
}

// A ProduceJob sends records to one topic, and waits for every answer.
type ProduceJob struct {
	Connection
	Topic string
	// Records is read on the caller's goroutine as the client takes them, so it
	// may pause or cause faults. Clients in other processes get a record as a
	// line, so for them a key holds no tab, and nothing holds a line break.
	Records iter.Seq[audit.Record]
	// Headers go on every record.
	Headers []kgo.RecordHeader

	// Codec is none, gzip, snappy, lz4 or zstd.
	Codec string
	// Acks is 0, 1 or all. The first two turn idempotence off.
	Acks string
	// Idempotent turns idempotence on where that is not the default.
	Idempotent bool
	// BatchBytes limits the size of a batch.
	BatchBytes int
	// Properties are further settings by the client's own names. franz-go has none.
	Properties map[string]string
}

// A ConsumeJob joins a group, reads Count records from the group's offsets or
// else the topic's start, commits, and leaves.
type ConsumeJob struct {
	Connection
	Topic, Group string
	Count        int
}

// An Outcome is what a client reported.
type Outcome struct {
	// Failures holds the records whose produce failed.
	Failures []Failure
	// Consumed holds the partition, offset, key and value of each record read.
	Consumed []*kgo.Record
	// Dialled holds each address to which the client tried to connect, once.
	Dialled []string
}

// A Failure is a record that was not acknowledged, as the application sees it.
type Failure struct {
	Key     string // empty if the client does not say
	Message string
}

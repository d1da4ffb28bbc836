//go:build e2e

// Package clients drives real Kafka clients through one interface, so that the same test can run with each client.
// A job field that is left at its zero value keeps the client's default setting.
package clients

import (
	"context"
	"iter"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/testing/e2e/audit"
)

// A Client is one Kafka client library. Its functions return an error only if the client could not run or crashed.
// A record that was not acknowledged is reported as a [Failure].
type Client struct {
	Name    string
	Produce func(context.Context, ProduceJob) (Outcome, error)
	Consume func(context.Context, ConsumeJob) (Outcome, error)
}

// All lists every client.
var All = []Client{Java, FranzGo, Kcat}

// A Connection says where a client connects and how it authenticates.
type Connection struct {
	Bootstrap string
	// CAFile is the certificate authority to trust. Setting it turns on TLS.
	CAFile string
	// Mechanism is PLAIN or SCRAM-SHA-512. Setting it turns on SASL.
	Mechanism, User, Password string
}

// A ProduceJob sends records to one topic, and waits until each record is acknowledged or has failed.
type ProduceJob struct {
	Connection
	Topic string
	// Records is iterated on the caller's goroutine as the client takes each record, so the iterator can pause or
	// inject faults. Java and kcat receive each record as a line of text, so for those clients a key must not
	// contain a tab, and neither a key nor a value may contain a line break.
	Records iter.Seq[audit.Record]
	// Headers are added to every record.
	Headers []kgo.RecordHeader

	// Codec is none, gzip, snappy, lz4 or zstd.
	Codec string
	// Acks is 0, 1 or all. The values 0 and 1 turn idempotence off.
	Acks string
	// Idempotent turns idempotence on for a client that has it off by default.
	Idempotent bool
	// BatchBytes limits the size of a batch.
	BatchBytes int
	// Properties are extra settings under the client's own property names. franz-go accepts none.
	Properties map[string]string
}

// A ConsumeJob joins a consumer group, reads Count records, commits its offsets and leaves the group. It starts at
// the group's committed offsets, or at the start of the topic if there are none.
type ConsumeJob struct {
	Connection
	Topic, Group string
	Count        int
}

// An Outcome is what a client reported after a job.
type Outcome struct {
	// Failures holds the records that the client failed to produce.
	Failures []Failure
	// Consumed holds the partition, offset, key and value of each record read.
	Consumed []*kgo.Record
	// Dialled holds each distinct address that the client tried to connect to.
	Dialled []string
}

// A Failure is the error that the application got for a record that was not acknowledged.
type Failure struct {
	Key     string // empty if the client does not report the key
	Message string
}

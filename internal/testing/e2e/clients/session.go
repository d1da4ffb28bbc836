//go:build e2e

package clients

import "context"

// A Library is a Kafka client that a test steers call by call, for what a job
// cannot say: the bounds of batches and transactions, and what follows a failure.
type Library struct {
	Name   string
	Codecs []string
	// OneShot marks a program that ends after its input. Each batch then has a
	// producer of its own, and is a whole transaction.
	OneShot bool
	// Start returns a session that ends with the context, at the latest.
	Start func(ctx context.Context, bootstrap string) (Session, error)
}

// Libraries lists every library.
var Libraries = []Library{
	{Name: "Java", Codecs: Codecs, Start: startJava},
	{Name: "confluent-kafka", Codecs: Codecs, Start: startPython("confluent")},
	{Name: "kcat", Codecs: Codecs, OneShot: true, Start: startKcat},
	{Name: "franz-go", Codecs: Codecs, Start: startFranz},
	{Name: "sarama", Codecs: Codecs, Start: startSarama},
	{Name: "kafka-python", Codecs: Codecs, Start: startPython("pure")},
	{Name: "KafkaJS", Codecs: []string{"none", "gzip"}, Start: startKafkaJS},
}

// A Session holds one producer at a time. Its methods are for one goroutine.
type Session interface {
	// Open replaces the producer.
	Open(Producer) error
	// Send sends the messages together, one batch to a partition, under contract
	// version 1. It returns what the application is told of each, in order.
	Send([]Message) ([]Ack, error)
	Begin() error
	Commit() error
	Abort() error
	// Consume joins a group, reads count committed records from the start of
	// the topic, commits its offsets, and leaves.
	Consume(topic, group string, count int) ([]Message, error)
	// Close returns the addresses to which the session tried to connect.
	Close() (dialled []string, err error)
}

// A Producer holds the settings that all libraries have in common.
type Producer struct {
	Topic           string `json:"topic"`
	Codec           string `json:"codec"`
	Idempotent      bool   `json:"idempotent"`
	TransactionalID string `json:"transactionalId"`
	// SendSize is the length of every Send, for sarama, which has no flush.
	SendSize int `json:"-"`
	// Gapless sets librdkafka's enable.gapless.guarantee, in confluent-kafka.
	Gapless bool `json:"gapless"`
}

// A Message is a record whose key and value are text.
type Message struct {
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"` // only once consumed
	Key       string `json:"key"`
	Value     string `json:"value"`
}

// An Ack is a client's report on one message.
type Ack struct {
	Offset int64  `json:"offset"`
	Error  string `json:"error"` // empty for success
}

const versionHeader, version = "contract-version", "1"

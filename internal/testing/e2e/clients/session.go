//go:build e2e

package clients

import "context"

// A Library is a Kafka client that a test controls one call at a time. Unlike a [Client], it lets the test choose
// where batches and transactions end, and what to do after a failure.
type Library struct {
	Name   string
	Codecs []string
	// OneShot is true for a program that exits at the end of its input. Each batch is then sent by a new producer,
	// and is a whole transaction.
	OneShot bool
	// Start returns a session, which ends when it is closed or the context is cancelled.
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

// A Session holds one producer at a time. Its methods are not safe for concurrent use.
type Session interface {
	// Open replaces the session's producer with a new producer.
	Open(Producer) error
	// Send sends the messages under contract version 1, as one batch for each partition. It returns the result
	// that the application gets for each message, in order.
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
	// SendSize is the number of messages in every call of Send. sarama needs the number in advance, because it has
	// no flush method.
	SendSize int `json:"-"`
	// Gapless sets librdkafka's enable.gapless.guarantee, in confluent-kafka.
	Gapless bool `json:"gapless"`
}

// A Message is a record whose key and value are text.
type Message struct {
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"` // set only on consumed messages
	Key       string `json:"key"`
	Value     string `json:"value"`
}

// An Ack is the result that a client reports for one message.
type Ack struct {
	Offset int64  `json:"offset"`
	Error  string `json:"error"` // empty for success
}

const versionHeader, version = "contract-version", "1"

//go:build e2e

package clients

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// FranzGo is the Go client, run in the test's own process.
var FranzGo = Client{Name: "franz-go", Produce: franzProduce, Consume: franzConsume}

// Codecs lists the compression codecs. A codec's index is its number in the Kafka protocol.
var Codecs = []string{"none", "gzip", "snappy", "lz4", "zstd"}

var franzCodecs = []kgo.CompressionCodec{
	kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression(),
}

// A Franz is a franz-go client that records the addresses that it connects to. Tests use it when a ProduceJob or
// ConsumeJob is not flexible enough.
type Franz struct {
	*kgo.Client

	mu      sync.Mutex
	dialled []string
}

// NewFranz returns a client that the caller must close.
func NewFranz(c Connection, options ...kgo.Opt) (*Franz, error) {
	f := &Franz{}
	options = append(options, kgo.SeedBrokers(strings.Split(c.Bootstrap, ",")...), kgo.WithHooks(f))
	if c.CAFile != "" {
		authority, err := os.ReadFile(c.CAFile)
		if err != nil {
			return nil, err
		}
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(authority)
		options = append(options, kgo.DialTLSConfig(&tls.Config{RootCAs: roots}))
	}
	switch c.Mechanism {
	case "":
	case "PLAIN":
		options = append(options, kgo.SASL(plain.Auth{User: c.User, Pass: c.Password}.AsMechanism()))
	case "SCRAM-SHA-512":
		options = append(options, kgo.SASL(scram.Auth{User: c.User, Pass: c.Password}.AsSha512Mechanism()))
	default:
		return nil, fmt.Errorf("unknown SASL mechanism %q", c.Mechanism)
	}
	var err error
	f.Client, err = kgo.NewClient(options...)
	return f, err
}

// OnBrokerConnect implements [kgo.HookBrokerConnect].
func (f *Franz) OnBrokerConnect(broker kgo.BrokerMetadata, _ time.Duration, _ net.Conn, _ error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	addr := net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port)))
	if !slices.Contains(f.dialled, addr) {
		f.dialled = append(f.dialled, addr)
	}
}

// Dialled returns each distinct address that the client has tried to connect to.
func (f *Franz) Dialled() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.dialled)
}

func franzProduce(ctx context.Context, job ProduceJob) (Outcome, error) {
	options, err := franzOptions(job)
	if err != nil {
		return Outcome{}, err
	}
	client, err := NewFranz(job.Connection, options...)
	if err != nil {
		return Outcome{}, err
	}
	defer client.Close()

	var mu sync.Mutex
	var failures []Failure
	for record := range job.Records {
		client.Produce(ctx, &kgo.Record{Topic: job.Topic, Key: record.Key, Value: record.Value, Headers: job.Headers},
			func(record *kgo.Record, err error) {
				if err != nil {
					mu.Lock()
					defer mu.Unlock()
					failures = append(failures, Failure{Key: string(record.Key), Message: err.Error()})
				}
			})
	}
	err = client.Flush(ctx)
	mu.Lock()
	defer mu.Unlock()
	return Outcome{Failures: slices.Clone(failures), Dialled: client.Dialled()}, err
}

func franzOptions(job ProduceJob) (options []kgo.Opt, err error) {
	if len(job.Properties) > 0 {
		return nil, errors.New("franz-go takes no properties; use NewFranz")
	}
	i := slices.Index(Codecs, job.Codec)
	if i >= 0 {
		options = append(options, kgo.ProducerBatchCompression(franzCodecs[i]))
	} else if job.Codec != "" {
		return nil, fmt.Errorf("unknown codec %q", job.Codec)
	}
	if job.BatchBytes > 0 {
		options = append(options, kgo.ProducerBatchMaxBytes(int32(job.BatchBytes)))
	}
	switch job.Acks {
	case "", "all":
		return options, nil
	case "0":
		return append(options, kgo.RequiredAcks(kgo.NoAck()), kgo.DisableIdempotentWrite()), nil
	case "1":
		return append(options, kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite()), nil
	}
	return nil, fmt.Errorf("unknown acks %q", job.Acks)
}

func franzConsume(ctx context.Context, job ConsumeJob) (Outcome, error) {
	return franzConsumeWith(ctx, job)
}

func franzConsumeWith(ctx context.Context, job ConsumeJob, options ...kgo.Opt) (Outcome, error) {
	client, err := NewFranz(job.Connection, append(options, kgo.ConsumerGroup(job.Group), kgo.ConsumeTopics(job.Topic))...)
	if err != nil {
		return Outcome{}, err
	}
	defer client.Close()
	var records []*kgo.Record
	for len(records) < job.Count {
		fetches := client.PollRecords(ctx, job.Count-len(records))
		if err := fetches.Err(); err != nil {
			return Outcome{}, fmt.Errorf("after %d records: %w", len(records), err)
		}
		records = append(records, fetches.Records()...)
	}
	err = client.CommitUncommittedOffsets(ctx)
	return Outcome{Consumed: records, Dialled: client.Dialled()}, err
}

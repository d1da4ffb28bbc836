package deadletter

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/semaphore"

	"contractgateway/internal/transport/kafka/client"
)

const (
	// writeTimeout is below the default request.timeout.ms of Kafka clients, which is 30 seconds.
	writeTimeout = 15 * time.Second
	// bufferSize bounds the memory of the dead letters in flight. When the buffer is full, Add waits.
	bufferSize = 16 << 20
	// letterCost and headerCost estimate the memory overhead of one dead letter and of one header.
	letterCost = 1 << 10
	headerCost = 40
	// sharedBatchSize is below the brokers' default message.max.bytes.
	sharedBatchSize = 900 << 10
	// soloBatchSize is the brokers' default socket.request.max.bytes.
	soloBatchSize = 100 << 20
)

// ErrUnfit means that a retry cannot write the dead letter either, so the record's batch must be rejected.
var ErrUnfit = errors.New("the record cannot be dead-lettered")

// Writer writes dead letters with the gateway's own identity.
type Writer struct {
	*Topics
	// shared batches the dead letters of all connections together.
	shared *client.SharedProducer
	// buffer bounds the memory of shared's records. franz-go's own limit ignores the overhead of headers.
	buffer *semaphore.Weighted
	// solo sends dead letters that are too large for a shared batch, one at a time, so that the
	// broker's size limit applies to each compressed dead letter separately.
	solo     *client.SharedProducer
	soloLock chan struct{}
	stalls   stalls
}

// NewWriter connects with options, which name the brokers and credentials.
func NewWriter(options []kgo.Opt, log *slog.Logger) (*Writer, error) {
	options = append(slices.Clip(options),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0),
		kgo.ProducerBatchCompression(kgo.SnappyCompression()),
		kgo.AllowIdempotentProduceCancellation(),
		kgo.RecordDeliveryTimeout(writeTimeout),
		kgo.MetadataMinAge(100*time.Millisecond),
		kgo.UnknownTopicRetries(20),
	)
	shared, err := client.NewSharedProducer(append(slices.Clip(options), kgo.ProducerBatchMaxBytes(sharedBatchSize))...)
	if err != nil {
		return nil, err
	}
	solo, err := client.NewSharedProducer(append(slices.Clip(options), kgo.ProducerBatchMaxBytes(soloBatchSize-1<<10),
		kgo.ProducerBatchCompression(kgo.ZstdCompression(), kgo.GzipCompression()))...)
	if err != nil {
		shared.Close()
		return nil, err
	}
	admin, err := kgo.NewClient(options...)
	if err != nil {
		shared.Close()
		solo.Close()
		return nil, err
	}
	return &Writer{
		shared: shared, buffer: semaphore.NewWeighted(bufferSize),
		solo: solo, soloLock: make(chan struct{}, 1), Topics: &Topics{client: admin, log: log},
	}, nil
}

// Close fails the dead letters that are still in flight.
func (w *Writer) Close() {
	w.shared.Close()
	w.solo.Close()
	w.client.Close()
}

// stallPause is how long deliveries to a dead-letter topic fail at once, after a write to that topic has timed out.
const stallPause = 3 * time.Second

var errStalled = errors.New("its last letters timed out")

// stalls is a circuit breaker for each dead-letter topic. It keeps an unresponsive topic from filling the
// buffer that all topics share. After the pause, one delivery at a time tests whether the topic has recovered.
type stalls struct {
	// until is when each stalled topic may be tried again.
	until client.Cache[string, time.Time]
}

func (s *stalls) admits(topic string, now time.Time) bool {
	admitted := true
	s.until.Update(topic, func(until *client.Cached[time.Time]) {
		admitted = !now.Before(until.Value)
		if admitted {
			until.Value = now.Add(writeTimeout)
		}
	})
	return admitted
}

// note starts a stall if a delivery timed out, and ends the stall if the delivery had any other result.
func (s *stalls) note(topic string, err error, now time.Time) {
	switch {
	case errors.Is(err, errStalled):
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, kgo.ErrRecordTimeout):
		s.until.Put(topic, now.Add(stallPause))
	default:
		s.until.DeleteFunc(func(name string) bool { return name == topic })
	}
}

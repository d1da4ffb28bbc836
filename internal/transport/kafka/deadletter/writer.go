package deadletter

import (
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/semaphore"

	"contractgateway/internal/transport/kafka/client"
)

const (
	// writeTimeout is under the 30 seconds that clients wait for an answer by default.
	writeTimeout = 15 * time.Second
	// bufferSize bounds the letters on their way. When it is full, Add waits.
	bufferSize = 16 << 20
	// letterCost and headerCost are about what each takes in memory besides its bytes.
	letterCost = 1 << 10
	headerCost = 40
	// sharedBatchSize is under the size that brokers accept by default.
	sharedBatchSize = 900 << 10
	// soloBatchSize is the most that a broker reads in one request by default.
	soloBatchSize = 100 << 20
)

// ErrUnfit marks a letter that can never be written, so that its batch must be rejected.
var ErrUnfit = errors.New("the record cannot be dead-lettered")

// Writer writes dead letters with the gateway's own identity.
type Writer struct {
	*Topics
	// shared batches the letters of all connections.
	shared *client.SharedProducer
	// room is what its letters may take. The client's own limit leaves out the cost of headers.
	room *semaphore.Weighted
	// solo takes the letters that did not fit a shared batch, one at a time, so
	// that the broker judges each by its own compressed size.
	solo     *client.SharedProducer
	soloTurn chan struct{}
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
		shared: shared, room: semaphore.NewWeighted(bufferSize),
		solo: solo, soloTurn: make(chan struct{}, 1), Topics: newTopics(admin, log),
	}, nil
}

// Close fails the letters that are still on their way.
func (w *Writer) Close() {
	w.shared.Close()
	w.solo.Close()
	w.client.Close()
}

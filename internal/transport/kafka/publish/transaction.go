package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/base/wait"
)

// transactionTimeout bounds how long a gateway that dies in a transaction holds
// up the topic's read_committed consumers.
const transactionTimeout = 20 * time.Second

// ErrFenced means that a later Transactor has taken the transactional id.
var ErrFenced = errors.New("a later producer has taken over")

// Transactor is the only writer under its transactional id, until a later one
// starts. After any error it must be closed, since another may have written meanwhile.
type Transactor struct{ client *kgo.Client }

// NewTransactor returns once every earlier transaction under the id has been
// committed or aborted, and its producer can start no other. batchSize gives
// the largest batch that a topic takes.
func NewTransactor(ctx context.Context, options []kgo.Opt, id string, batchSize func(topic string) int32) (*Transactor, error) {
	kafka, err := kgo.NewClient(append(slices.Clip(options),
		kgo.TransactionalID(id),
		kgo.TransactionTimeout(transactionTimeout),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchMaxBytesFn(batchSize),
		kgo.ProducerBatchCompression(kgo.Lz4Compression()),
		kgo.MetadataMinAge(100*time.Millisecond),
		kgo.UnknownTopicRetries(20),
	)...)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, transactionTimeout)
	defer cancel()
	for {
		if _, _, err = kafka.ProducerID(ctx); err == nil {
			return &Transactor{kafka}, nil
		}
		// A cluster's first transaction waits for its coordinator to be made.
		if code, ok := errors.AsType[*kerr.Error](err); ok && !code.Retriable && code != kerr.ConcurrentTransactions || ctx.Err() != nil {
			kafka.Close()
			return nil, fmt.Errorf("take the transactional id %s: %w", id, err)
		}
		wait.For(ctx, 200*time.Millisecond)
	}
}

// Close does not wait for anything.
func (t *Transactor) Close() { t.client.Close() }

// RecordError is a failure of one record of a transaction.
type RecordError struct {
	Record *kgo.Record
	Err    error
}

func (e *RecordError) Error() string {
	return "write to topic " + e.Record.Topic + ": " + e.Err.Error()
}
func (e *RecordError) Unwrap() error { return e.Err }

// Commit writes all of the records or none. It takes no context, because a
// transaction that is dropped would hold up consumers until it timed out.
// confirm is called once the records have their offsets, and its error aborts
// the transaction. That error alone leaves the Transactor usable.
func (t *Transactor) Commit(records []*kgo.Record, confirm func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), transactionTimeout)
	defer cancel()
	// A record that may have been written cannot be cancelled but by closing its client.
	defer context.AfterFunc(ctx, t.Close)()
	err := t.commit(ctx, records, confirm)
	if errors.Is(err, kerr.ProducerFenced) || errors.Is(err, kerr.InvalidProducerEpoch) {
		return fmt.Errorf("%w, or the transaction timed out: %w", ErrFenced, err)
	}
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("a transaction did not end within %s: %w", transactionTimeout, err)
	}
	return err
}

func (t *Transactor) commit(ctx context.Context, records []*kgo.Record, confirm func(context.Context) error) error {
	if err := t.client.BeginTransaction(); err != nil {
		return err
	}
	for _, result := range t.client.ProduceSync(ctx, records...) {
		if result.Err != nil {
			_ = t.client.EndTransaction(ctx, kgo.TryAbort) // Else the next Transactor, or the timeout, aborts it.
			return &RecordError{result.Record, result.Err}
		}
	}
	if err := confirm(ctx); err != nil {
		return cmp.Or(t.client.EndTransaction(ctx, kgo.TryAbort), err)
	}
	return t.client.EndTransaction(ctx, kgo.TryCommit)
}

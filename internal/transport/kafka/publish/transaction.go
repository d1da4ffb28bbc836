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

// transactionTimeout bounds how long read_committed consumers are held up if a gateway dies during a transaction.
const transactionTimeout = 20 * time.Second

// ErrFenced means that a later Transactor has started with the same transactional ID.
var ErrFenced = errors.New("a later producer has taken over")

// Transactor writes records in Kafka transactions (KIP-98). Starting a Transactor fences every earlier producer
// with the same transactional ID. Close it after an error, because a later Transactor may have written since.
type Transactor struct{ client *kgo.Client }

// NewTransactor returns once every earlier transaction under the ID has been committed or aborted, and
// the earlier producers have been fenced. batchSize returns the largest batch that a topic accepts.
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
		// Retry, because a cluster's first transaction must wait until the transaction state topic has been created.
		if code, ok := errors.AsType[*kerr.Error](err); ok && !code.Retriable && code != kerr.ConcurrentTransactions || ctx.Err() != nil {
			kafka.Close()
			return nil, fmt.Errorf("take the transactional id %s: %w", id, err)
		}
		wait.For(ctx, 200*time.Millisecond)
	}
}

// Close closes the client without ending an open transaction.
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

// Commit writes all of the records or none. It takes no context, because an abandoned transaction would hold up
// consumers until it timed out. It calls confirm once the records have their offsets, and aborts the transaction
// if confirm fails. The Transactor stays usable after an error from confirm, but not after any other error.
func (t *Transactor) Commit(records []*kgo.Record, confirm func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), transactionTimeout)
	defer cancel()
	// Once a record may have been written, only closing the client can cancel it.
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
			_ = t.client.EndTransaction(ctx, kgo.TryAbort) // If this fails, the next Transactor or the timeout aborts it.
			return &RecordError{result.Record, result.Err}
		}
	}
	if err := confirm(ctx); err != nil {
		return cmp.Or(t.client.EndTransaction(ctx, kgo.TryAbort), err)
	}
	return t.client.EndTransaction(ctx, kgo.TryCommit)
}

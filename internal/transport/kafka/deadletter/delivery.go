package deadletter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/base/panics"
	"contractgateway/internal/base/wait"
	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport/kafka/batch"
	"contractgateway/internal/transport/kafka/client"
)

// Delivery writes the dead letters of one batch.
type Delivery struct {
	writer *Writer
	origin Origin
	// shared is borrowed from the Writer at the first dead letter, and returned when the delivery finishes.
	shared *kgo.Client
	// Cancelling caller stops the waiting, but only the timeout of ctx stops the writing. If one record
	// is cancelled, franz-go fails all records for that partition, including those of other deliveries.
	caller, ctx context.Context
	cancel      context.CancelFunc
	// destinations has an entry for each route that this delivery has used.
	destinations []*destination
	pending      sync.WaitGroup
}

// destination tracks the dead letters that one delivery sends along one route.
type destination struct {
	route dlq.Route
	// All the dead letters go to this one partition, so that they keep their order.
	partition int32
	// soloErr is the first error from sending a large dead letter. It does not stop the small dead letters.
	soloErr error

	mu  sync.Mutex
	err error
	// oversized holds the dead letters whose shared batch was too large for the broker. Each is sent again alone.
	oversized []*kgo.Record
}

// Begin starts a delivery. The caller must call Wait, which reports every failure.
func (w *Writer) Begin(ctx context.Context, origin Origin) *Delivery {
	d := &Delivery{writer: w, origin: origin, caller: ctx}
	d.ctx, d.cancel = context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	return d
}

// Add sends a copy of a bad record to the dead-letter topic that the verdict's policy names, and creates that topic
// if necessary. For a large record it waits for the acknowledgement, so that copies cannot pile up in memory.
func (d *Delivery) Add(rec *batch.Record, verdict *gate.Verdict) {
	if slices.ContainsFunc(d.destinations, func(to *destination) bool { return to.failure() != nil }) {
		return
	}
	to := d.destination(dlq.RouteOf(d.origin.Rules.Topic, cmp.Or(verdict.Policy, &d.origin.Rules.Policy)))
	to.fail(d.caller.Err())
	if to.failure() != nil {
		return
	}
	letter := d.origin.letter(rec, verdict)
	letter.Topic, letter.Partition = to.route.Topic, to.partition
	cost := costOf(letter)
	if cost > sharedBatchSize {
		if to.soloErr == nil {
			to.soloErr = d.sendLarge(to.route, letter)
		}
		return
	}
	if err := d.writer.buffer.Acquire(d.ctx, cost); err != nil {
		to.fail(err)
		return
	}
	d.pending.Add(1)
	d.shared.Produce(d.ctx, letter, func(letter *kgo.Record, err error) {
		defer d.pending.Done()
		d.writer.buffer.Release(cost)
		to.handleResult(letter, err)
	})
}

// destination returns the destination for a route. On first use, it checks or creates the dead-letter topic.
func (d *Delivery) destination(route dlq.Route) *destination {
	for _, to := range d.destinations {
		if to.route == route {
			return to
		}
	}
	to := &destination{route: route}
	d.destinations = append(d.destinations, to)
	if !d.writer.stalls.admits(route.Topic, time.Now()) {
		to.err = errStalled
		return to
	}
	partitions, err := d.writer.ensure(d.caller, route)
	if err == nil {
		to.partition = d.origin.Partition % partitions
	}
	if err == nil && d.shared == nil {
		d.shared, err = d.writer.shared.Borrow()
	}
	to.err = err
	return to
}

func costOf(letter *kgo.Record) int64 {
	cost := letterCost + len(letter.Key) + len(letter.Value)
	for _, h := range letter.Headers {
		cost += headerCost + len(h.Key) + len(h.Value)
	}
	return int64(cost)
}

func (to *destination) handleResult(letter *kgo.Record, err error) {
	if !errors.Is(err, kerr.MessageTooLarge) {
		to.fail(err)
		return
	}
	to.mu.Lock()
	defer to.mu.Unlock()
	to.oversized = append(to.oversized, unsent(letter))
}

// unsent copies a record without the state that franz-go added when it was produced, so that it can be sent again.
func unsent(letter *kgo.Record) *kgo.Record {
	return &kgo.Record{Topic: letter.Topic, Partition: letter.Partition, Key: letter.Key, Value: letter.Value, Headers: letter.Headers}
}

func (to *destination) fail(err error) {
	to.mu.Lock()
	defer to.mu.Unlock()
	to.err = cmp.Or(to.err, err)
}

func (to *destination) failure() error {
	to.mu.Lock()
	defer to.mu.Unlock()
	return to.err
}

// Wait returns once every dead letter has been written or has failed. It returns early if
// the context that was given to Begin ends, and the dead letters may then still be written.
func (d *Delivery) Wait() error {
	done := make(chan error, 1)
	go func() { done <- panics.Catch(d.finish) }()
	select {
	case err := <-done:
		return err
	case <-d.caller.Done():
		return d.caller.Err()
	}
}

func (d *Delivery) finish() error {
	defer d.cancel()
	d.pending.Wait()
	var first error
	deleted := false
	defer func() {
		if d.shared != nil {
			d.writer.shared.Return(d.shared, deleted)
			if deleted {
				d.writer.solo.Replace()
			}
		}
	}()
	for _, to := range d.destinations {
		first = cmp.Or(first, d.finishAt(to))
		deleted = deleted || client.IsDeleted(to.err)
	}
	return first
}

func (d *Delivery) finishAt(to *destination) error {
	to.fail(to.soloErr)
	for _, letter := range to.oversized {
		if to.err == nil {
			to.err = d.sendLarge(to.route, letter)
		}
	}
	name := to.route.Topic
	d.writer.stalls.note(name, to.err, time.Now())
	err := to.err
	switch {
	case err == nil, errors.Is(err, ErrUnfit):
		return err
	case isTooLarge(err):
		return fmt.Errorf("%w: it is too large for topic %s; raise that topic's max.message.bytes", ErrUnfit, name)
	case client.IsDeleted(err):
		// Discard the cached check, so that the producer's retry creates the topic again.
		d.writer.checks.Put(to.route, routeCheck{})
	}
	return fmt.Errorf("write to topic %s: %w", name, err)
}

func isTooLarge(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
}

// sendLarge sends a dead letter in a batch of its own. If the broker finds it too large, the source topic's
// max.message.bytes may have been raised, so sendLarge raises the dead-letter topic's limit to match and retries.
func (d *Delivery) sendLarge(route dlq.Route, letter *kgo.Record) error {
	err := d.sendAlone(letter)
	if !isTooLarge(err) {
		return err
	}
	d.writer.check(d.ctx, []dlq.Route{route})
	for isTooLarge(err) && d.writer.justResized(route.Topic) {
		if !wait.For(d.ctx, resizeDelay/20) {
			return d.ctx.Err()
		}
		err = d.sendAlone(unsent(letter))
	}
	return err
}

func (d *Delivery) sendAlone(letter *kgo.Record) error {
	select {
	case d.writer.soloLock <- struct{}{}:
		defer func() { <-d.writer.soloLock }()
		solo, err := d.writer.solo.Borrow()
		if err != nil {
			return err
		}
		defer d.writer.solo.Return(solo, false)
		return solo.ProduceSync(d.ctx, letter).FirstErr()
	case <-d.ctx.Done():
		return d.ctx.Err()
	case <-d.caller.Done():
		return d.caller.Err()
	}
}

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
)

// Delivery is the letters of one batch.
type Delivery struct {
	writer *Writer
	origin Origin
	// shared is on loan from the first letter until the end.
	shared *kgo.Client
	// caller ends the waiting, but only the timeout of ctx ends the writing: the
	// client fails every delivery's letters for a partition with one that is cancelled.
	caller, ctx context.Context
	cancel      context.CancelFunc
	// destinations has an entry for each route that a letter has taken.
	destinations []*destination
	pending      sync.WaitGroup
}

// destination is where the letters of one route go, and what became of them.
type destination struct {
	route dlq.Route
	// partition takes all the letters, so that they keep their order.
	partition int32
	// aloneErr is why a letter could not be sent alone. The small ones still go.
	aloneErr error

	mu  sync.Mutex
	err error
	// oversized holds the letters whose shared batch the broker found too large.
	oversized []*kgo.Record
}

// Begin starts a delivery. The caller must call Wait, which reports every failure.
func (w *Writer) Begin(ctx context.Context, origin Origin) *Delivery {
	d := &Delivery{writer: w, origin: origin, caller: ctx}
	d.ctx, d.cancel = context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	return d
}

// Add sends a copy of a bad record to the dead-letter topic of its verdict's
// policy, which it creates if need be. It waits for a large record to arrive,
// so that copies cannot pile up outside the memory budget.
func (d *Delivery) Add(rec *batch.Record, verdict *gate.Verdict) {
	if d.failed() {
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
		if to.aloneErr == nil {
			to.aloneErr = d.sendLarge(to.route, letter)
		}
		return
	}
	if err := d.writer.room.Acquire(d.ctx, cost); err != nil {
		to.fail(err)
		return
	}
	d.pending.Add(1)
	d.shared.Produce(d.ctx, letter, func(letter *kgo.Record, err error) {
		defer d.pending.Done()
		d.writer.room.Release(cost)
		to.settle(letter, err)
	})
}

func (d *Delivery) failed() bool {
	return slices.ContainsFunc(d.destinations, func(to *destination) bool { return to.failure() != nil })
}

// destination makes a route's topic ready when its first letter comes.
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

func (to *destination) settle(letter *kgo.Record, err error) {
	if !errors.Is(err, kerr.MessageTooLarge) {
		to.fail(err)
		return
	}
	to.mu.Lock()
	defer to.mu.Unlock()
	to.oversized = append(to.oversized, unsent(letter))
}

// unsent copies a letter without what the client has noted in it.
func unsent(letter *kgo.Record) *kgo.Record {
	return &kgo.Record{Topic: letter.Topic, Partition: letter.Partition, Key: letter.Key, Value: letter.Value, Headers: letter.Headers}
}

func (to *destination) fail(err error) {
	to.mu.Lock()
	defer to.mu.Unlock()
	if to.err == nil {
		to.err = err
	}
}

func (to *destination) failure() error {
	to.mu.Lock()
	defer to.mu.Unlock()
	return to.err
}

// Wait returns once every letter is written or has failed. If Begin's context
// ends first, so does the wait, and the letters may still arrive.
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
		deleted = deleted || isDeleted(to.err)
	}
	return first
}

func (d *Delivery) finishAt(to *destination) error {
	to.fail(to.aloneErr)
	for _, letter := range to.oversized {
		if to.err == nil {
			to.err = d.sendLarge(to.route, letter)
		}
	}
	name := to.route.Topic
	d.writer.stalls.note(name, to.err, time.Now())
	switch err := to.err; {
	case err == nil, errors.Is(err, ErrUnfit):
		return err
	case isTooLarge(err):
		return fmt.Errorf("%w: it is too large for topic %s; raise that topic's max.message.bytes", ErrUnfit, name)
	case isDeleted(err):
		// The producer's retry will create the topic again.
		d.writer.forget(to.route)
	}
	return fmt.Errorf("write to topic %s: %w", name, to.err)
}

func isDeleted(err error) bool {
	return errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.UnknownTopicID)
}

func isTooLarge(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
}

// sendLarge sends a letter alone. If it does not fit, the topic's limit may lag
// behind its source's, so that is raised and the letter is sent again.
func (d *Delivery) sendLarge(route dlq.Route, letter *kgo.Record) error {
	err := d.sendAlone(letter)
	if !isTooLarge(err) {
		return err
	}
	d.writer.Check(d.ctx, []dlq.Route{route})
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
	case d.writer.soloTurn <- struct{}{}:
		defer func() { <-d.writer.soloTurn }()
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

package ledger

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

func TestReconcileComparesABatchWithTheBroker(t *testing.T) {
	c := newCluster(t)
	l := c.replica()
	for name, tc := range map[string]struct {
		// The stream is in epoch 1, and a nil broker does not know its producer.
		broker   *producer
		sequence int32
		refusal  *kerr.Error
		// written and pipelined describe a batch that is let through.
		written, pipelined bool
	}{
		"next in line":                 {broker: &producer{1, 10}, sequence: 10, pipelined: true},
		"already written":              {broker: &producer{1, 10}, sequence: 8, written: true},
		"written before the wrap":      {broker: &producer{1, 1}, sequence: 1<<31 - 1, written: true},
		"ahead":                        {broker: &producer{1, 10}, sequence: 11, refusal: kerr.NotLeaderForPartition},
		"ahead across the wrap":        {broker: &producer{1, 1<<31 - 1}, sequence: 1, refusal: kerr.NotLeaderForPartition},
		"start of a new epoch":         {broker: &producer{0, 10}, pipelined: true},
		"middle of a new epoch":        {broker: &producer{0, 10}, sequence: 10, refusal: kerr.NotLeaderForPartition},
		"older epoch":                  {broker: &producer{2, 10}, sequence: 10, refusal: kerr.InvalidProducerEpoch},
		"start of an unknown producer": {},
		"middle of an unknown one":     {sequence: 10, refusal: kerr.NotLeaderForPartition},
	} {
		t.Run(name, func(t *testing.T) {
			stream := Stream{Topic: "orders", Producer: 7, Epoch: 1}
			c.set(func() {
				clear(c.held[leader])
				if tc.broker != nil {
					c.held[leader][7] = *tc.broker
				}
			})
			cursor, a := l.Cursor(stream, leader), attempt{sequence: tc.sequence, letters: "ab"}
			err := cursor.Reconcile(t.Context(), a.span())
			if tc.refusal != nil {
				wantRefusal(t, err, tc.refusal)
				return
			}
			must(t, err)
			admission, err := cursor.Admit(t.Context(), a.span(), a.hash)
			must(t, err)
			cursor.Begin(a.span(), time.Now())
			_, pipelined := cursor.Follows(Span{a.span().end(), 1}, time.Now())
			if admission != (Admission{Written: tc.written}) || pipelined != tc.pipelined {
				t.Errorf("got %+v, pipelined %t", admission, pipelined)
			}
		})
	}
}

func TestAStreamIsReconciledOnlyWhenNecessary(t *testing.T) {
	c := newCluster(t)
	cursor := c.replica().Cursor(orders, leader)
	c.deliver(cursor, 0, "ab", "cd", "ex", "fg", "hi")
	// The first batch found the producer unknown, and the second found it known.
	c.set(func() {
		if c.describes != 2 {
			t.Errorf("five batches took %d DescribeProducers requests, want 2", c.describes)
		}
	})
	if entries := c.PartitionInfo(Topic, 0).HighWatermark; entries != 2 {
		t.Errorf("a claim and one dirty batch wrote %d records", entries)
	}
	reconciled := func(sequence int32, idle time.Duration) bool {
		_, reconciled := cursor.Follows(Span{sequence, 1}, time.Now().Add(idle))
		return reconciled
	}
	if !reconciled(10, 0) || reconciled(11, 0) || reconciled(8, 0) || reconciled(10, idleLimit) {
		t.Error("only the very next batch, sent soon, may skip Reconcile")
	}
	cursor.Begin(Span{10, 1}, time.Now())
	cursor.Finish(false)
	if reconciled(11, 0) || cursor.Outstanding() != 0 {
		t.Error("the batch after an error skips Reconcile")
	}
}

// If the ledger were read before the broker, the batch would seem to be written without drops, and pass unfiltered.
func TestReconcileReadsTheBrokerBeforeTheLedger(t *testing.T) {
	c := newCluster(t)
	l, other := c.replica(), c.replica()
	must(t, c.MoveTopicPartition(Topic, 0, follower)) // The leader of orders is busy with the hook.
	a := attempt{letters: "axb"}
	c.set(func() {
		c.onDescribe = func() {
			if _, err := other.write(t.Context(), &record{Stream: orders, Batch: &batchRecord{Entry: *a.verdict()}}); err != nil {
				t.Error(err)
			}
			c.hold(leader, orders, 2)
		}
	})
	entry, unlogged, err := admit(t.Context(), l.Cursor(orders, leader), a)
	if err != nil || unlogged || entry == nil || !entry.equal(*a.verdict()) {
		t.Errorf("got entry %v (new: %t) and %v, want the other replica's", entry, unlogged, err)
	}
}

func TestReconcileTellsARefusalFromAFailure(t *testing.T) {
	c := newCluster(t)
	cursor := c.replica().Cursor(orders, leader)
	c.set(func() { c.describeError = kerr.NotLeaderForPartition })
	wantRetry(t, cursor.Reconcile(t.Context(), Span{0, 1}))

	c.set(func() { c.describeError = kerr.TopicAuthorizationFailed })
	err := cursor.Reconcile(t.Context(), Span{0, 1})
	if errors.As(err, new(*Refusal)) || !errors.Is(err, kerr.TopicAuthorizationFailed) || !strings.Contains(err.Error(), "orders/0") {
		t.Errorf("got %v", err)
	}
}

// outwait makes it seem that the cursor's batches have been retried for a long time.
func outwait(cursor *Cursor) {
	for i := range cursor.retried {
		cursor.retried[i].since, cursor.retried[i].tries = time.Now().Add(-time.Hour), minTries
	}
}

func TestAnExpiredProducerIsTrustedAfterAWait(t *testing.T) {
	c := newCluster(t)
	l := c.replica()
	c.deliver(l.Cursor(orders, leader), 0, "axb")
	c.set(func() { clear(c.held[leader]) })

	cursor, a := l.Cursor(orders, leader), attempt{sequence: 3, letters: "cd"}
	began, tries := time.Now(), 1
	for err := c.send(cursor, a); err != nil; err = c.send(cursor, a) {
		wantRetry(t, err)
		tries++
		if tries > 4 {
			t.Fatal("sarama would have run out of retries")
		}
	}
	if waited := time.Since(began); waited < trustAfter || tries < minTries {
		t.Errorf("trusted after %d tries in %s", tries, waited)
	}
	c.wantTopic("abcd")
}

func TestALeaderThatStaysBehindFailsTheBatch(t *testing.T) {
	c := newCluster(t)
	c.hold(leader, orders, 5)
	cursor := c.replica().Cursor(orders, leader)
	wantRetry(t, cursor.Reconcile(t.Context(), Span{10, 1}))
	outwait(cursor)
	wantRefusal(t, cursor.Reconcile(t.Context(), Span{10, 1}), kerr.InvalidRecord)
	if !c.logged("truncated") {
		t.Error("the operator was not told")
	}
}

func TestTheWaitNeverEndsOnAFollower(t *testing.T) {
	c := newCluster(t)
	cursor := c.replica().Cursor(orders, follower)
	for _, known := range []bool{false, true} {
		if known {
			c.hold(follower, orders, 5)
		}
		wantRetry(t, cursor.Reconcile(t.Context(), Span{10, 1}))
		outwait(cursor)
		wantRetry(t, cursor.Reconcile(t.Context(), Span{10, 1}))
	}
}

func TestAnEarlierBatchRestartsTheWait(t *testing.T) {
	c := newCluster(t)
	l := c.replica()
	for name, tc := range map[string]struct {
		sequence      int32
		describeError *kerr.Error
	}{
		"that waits too":           {sequence: 5},
		"that is let through":      {sequence: 0},
		"that could not be placed": {sequence: 0, describeError: kerr.NotLeaderForPartition},
	} {
		t.Run(name, func(t *testing.T) {
			cursor := l.Cursor(orders, leader)
			wantRetry(t, cursor.Reconcile(t.Context(), Span{10, 1}))
			outwait(cursor)
			c.set(func() { c.describeError = tc.describeError })
			_ = cursor.Reconcile(t.Context(), Span{tc.sequence, 5})
			c.set(func() { c.describeError = nil })
			wantRetry(t, cursor.Reconcile(t.Context(), Span{10, 1}))
		})
	}
}

func TestABatchThatTheLedgerHasForgottenIsAcknowledgedOnceItsClientInsists(t *testing.T) {
	for name, tc := range map[string]struct{ first, later string }{
		"clean":                 {"ab", "cx"},
		"filtered":              {"ax", "cx"},
		"all bad":               {"xx", "cx"},
		"among nothing but bad": {"xx", "xx"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			l, first := c.replica(), attempt{letters: tc.first}
			c.deliver(l.Cursor(orders, leader), 0, tc.first)
			c.deliver(l.Cursor(orders, leader), 2, slices.Repeat([]string{tc.later}, keptEntries+1)...)

			wantRetry(t, c.send(l.Cursor(orders, follower), first))
			cursor := l.Cursor(orders, leader)
			// A client that has restarted its numbers must not hear of success.
			wantRefusal(t, c.send(cursor, first), kerr.OutOfOrderSequenceNumber)
			wantRefusal(t, c.send(cursor, first), kerr.DuplicateSequenceNumber)
			c.wantTopic(strings.ReplaceAll(tc.first+strings.Repeat(tc.later, keptEntries+1), "x", ""))
		})
	}
}

func TestAForgottenBatchIsNotAcknowledgedWithoutProof(t *testing.T) {
	c := newCluster(t)
	l, first := c.replica(), attempt{letters: "ax"}
	c.deliver(l.Cursor(orders, leader), 0, slices.Repeat([]string{"ax"}, keptEntries+2)...)

	c.hold(follower, orders, keptEntries+2)
	wantRetry(t, c.send(l.Cursor(orders, follower), first))
	c.hold(leader, orders, 1) // The partition was truncated, perhaps in the middle of this batch.
	wantRetry(t, c.send(l.Cursor(orders, leader), first))
}

func TestABatchThatTheBrokerHasForgottenIsAcknowledgedOnceItsClientInsists(t *testing.T) {
	c := newCluster(t)
	cursor := c.replica().Cursor(orders, leader)
	c.deliver(cursor, 0, "ab", "c", "d", "e", "f", "g", "h")
	for _, tc := range []struct {
		attempt
		want error
	}{
		{attempt{letters: "ab"}, kerr.OutOfOrderSequenceNumber},
		{attempt{letters: "ab"}, &Refusal{kerr.DuplicateSequenceNumber, "the batch was already written"}},
		// These batches extend past what the broker holds.
		{attempt{sequence: 7, letters: "hi"}, kerr.OutOfOrderSequenceNumber},
		{attempt{sequence: 7, letters: "hi"}, kerr.OutOfOrderSequenceNumber},
	} {
		if err := c.send(cursor, tc.attempt); !reflect.DeepEqual(err, tc.want) {
			t.Errorf("%+v: got %v, want %v", tc.attempt, err, tc.want)
		}
	}
	c.wantTopic("abcdefgh")
}

func TestAMissedBatchHoldsBackLaterOnesOnlyWhileTheyCanBeRefused(t *testing.T) {
	c := newCluster(t)
	c.hold(leader, orders, 5)
	cursor := c.replica().Cursor(orders, leader)
	cursor.NoteUnacknowledged(Span{0, 5})
	wantRetry(t, cursor.Reconcile(t.Context(), Span{5, 1}))
	cursor.Bypass()
	c.hold(leader, orders, 6)
	must(t, cursor.Reconcile(t.Context(), Span{6, 1}))
}

func TestReconcileEndsWithItsContext(t *testing.T) {
	c := newCluster(t)
	l := c.replica()
	ctx, cancel := context.WithCancel(t.Context())
	c.set(func() { c.onDescribe = func() { cancel(); <-t.Context().Done() } })
	if err := l.Cursor(orders, leader).Reconcile(ctx, Span{0, 1}); !errors.Is(err, context.Canceled) || !l.Healthy(time.Now()) {
		t.Errorf("got %v, healthy %t", err, l.Healthy(time.Now()))
	}
}

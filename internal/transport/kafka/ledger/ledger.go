package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"contractgateway/internal/transport/kafka/client"
)

const (
	// unhealthyFor is how long the ledger counts as unhealthy after a failure.
	unhealthyFor = 30 * time.Second
	// closeTimeout bounds the wait to release this replica's claims when the gateway stops.
	closeTimeout = 2 * time.Second
)

var errFull = errors.New("the ledger is full")

// Ledger is one replica's view of the ledger, kept current in the background.
type Ledger struct {
	log        *slog.Logger
	topic      *topic
	producers  *producers
	appends    coalescer[pendingValue, position]
	ends       coalescer[struct{}, position]
	failedAt   atomic.Int64
	findDrops  PastDrops
	own        ownClaims
	textWrites singleflight.Group

	// open is cancelled by stop. Work that several callers share runs under it.
	open    context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu sync.RWMutex
	// state is nil until the log has been read, and while it is read again.
	state *state
	// id is the id of the topic that state was read from. generation counts how often the state was loaded.
	id         [16]byte
	generation int
	outage
	// changed is closed and replaced whenever a field that mu guards changes.
	changed chan struct{}
}

// Open starts following the ledger, and creates its topic if need be.
func Open(cluster Cluster, pastDrops PastDrops, log *slog.Logger) *Ledger {
	ctx, stop := context.WithCancel(context.Background())
	l := &Ledger{
		log:       log,
		topic:     &topic{cluster: cluster},
		producers: &producers{ctx: ctx, cluster: cluster, byNode: map[int32]*describeCalls{}},
		findDrops: func(ctx context.Context) (map[string]bool, error) {
			ctx, cancel := context.WithTimeout(ctx, callTimeout)
			defer cancel()
			return pastDrops(ctx)
		},
		open:    ctx,
		stop:    stop,
		outage:  outage{unreadSince: time.Now()},
		changed: make(chan struct{}),
	}
	l.own.init()
	l.appends.call = func(pending []pendingValue) (position, error) { return l.appendPending(ctx, pending) }
	l.ends.call = func([]struct{}) (position, error) { return l.topic.offset(ctx, client.LogEnd) }
	l.running.Go(func() { l.follow(ctx) })
	l.running.Go(func() { l.maintain(ctx) })
	l.running.Go(func() { l.keepReleasing(ctx) })
	return l
}

// Close releases the claims of the cursors that were closed, and stops the background work.
func (l *Ledger) Close() {
	if !l.Down() {
		ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
		defer cancel()
		_ = l.releaseAbandoned(ctx) // Claims that are not released expire by themselves.
	}
	l.stop()
	l.running.Wait()
}

// Ready waits until the ledger has been read to its end.
func (l *Ledger) Ready(ctx context.Context) error {
	_, err := l.readToEnd(ctx, Stream{})
	return err
}

// Healthy reports whether the ledger has been read, and no call to it has failed lately.
func (l *Ledger) Healthy(now time.Time) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.state != nil && now.Sub(time.UnixMilli(l.failedAt.Load())) > unhealthyFor
}

// read calls look with the state under the read lock. It does nothing while the state is being loaded.
func (l *Ledger) read(look func(*state)) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.state != nil {
		look(l.state)
	}
}

// view is a stream's history, with the generation of the state that it was taken from.
type view struct {
	history
	generation int
	// lostAt is when the ledger lost entries for the stream's topic, or zero if that has not happened lately.
	lostAt time.Time
}

// needsEntry extends history.needsEntry: after the ledger was lost, each stream's first batch is logged too.
func (v view) needsEntry(sequence int32) bool {
	return v.history.needsEntry(sequence) || !v.lostAt.IsZero() && v.Revision == 0
}

// peek returns a stream's history as far as the ledger has been read, without a request to Kafka.
func (l *Ledger) peek(stream Stream) (h history) {
	l.read(func(s *state) { h = s.streams[stream] })
	return h
}

// readToEnd returns a stream's history, including every ledger record that was written before the call.
func (l *Ledger) readToEnd(ctx context.Context, stream Stream) (view, error) {
	end, err := l.ends.do(ctx)
	if err != nil {
		return view{}, l.failure("find the end of", err)
	}
	return l.await(ctx, end, stream)
}

// readable returns an error while the ledger cannot be read. A batch should then fail at once, because its
// connection's batches for other topics wait behind it.
func (l *Ledger) readable() error {
	l.mu.RLock()
	readErr := l.readErr
	l.mu.RUnlock()
	if readErr != nil {
		return l.failure("read", readErr)
	}
	return nil
}

// write appends records and waits until they are read back. It returns the history of the first record's stream.
func (l *Ledger) write(ctx context.Context, records ...*record) (view, error) {
	return l.writeBy(ctx, time.Now().Add(leaseLength), records...)
}

// writeAll is write for a list that may be empty.
func (l *Ledger) writeAll(ctx context.Context, records []*record) (err error) {
	if len(records) > 0 {
		_, err = l.write(ctx, records...)
	}
	return err
}

// writeBy is write for records that must not be sent after a deadline.
func (l *Ledger) writeBy(ctx context.Context, deadline time.Time, records ...*record) (view, error) {
	if err := l.checkRoom(records[0]); err != nil {
		return view{}, err
	}
	end, err := l.append(ctx, deadline, records...)
	if err != nil {
		return view{}, err
	}
	v, err := l.await(ctx, end, records[0].Stream)
	if err == nil && l.stalled() {
		l.update(func() { l.stalledSince = time.Time{} })
	}
	return v, err
}

// pendingValue is an encoded record that waits for the next append.
type pendingValue struct {
	value    []byte
	deadline time.Time
}

func (l *Ledger) append(ctx context.Context, deadline time.Time, records ...*record) (position, error) {
	pending := make([]pendingValue, len(records))
	for i, r := range records {
		r.Version, r.At = formatVersion, time.Now().UnixMilli()
		value, err := json.Marshal(r)
		if err != nil {
			return position{}, l.failure("encode a record of", err)
		}
		pending[i] = pendingValue{value, deadline}
	}
	end, err := l.appends.do(ctx, pending...)
	if err != nil {
		return position{}, l.failure("write to", err)
	}
	return end, nil
}

func (l *Ledger) appendPending(ctx context.Context, pending []pendingValue) (position, error) {
	values, deadline := make([][]byte, len(pending)), pending[0].deadline
	for i, p := range pending {
		values[i] = p.value
		if p.deadline.Before(deadline) {
			deadline = p.deadline
		}
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	return l.topic.append(ctx, values)
}

func (l *Ledger) checkRoom(r *record) (err error) {
	l.read(func(s *state) {
		_, known := s.streams[r.Stream]
		switch {
		case r.Batch != nil && !known && len(s.streams) >= maxStreams:
			err = fmt.Errorf("%w: it holds %d streams until old ones expire; keep producers alive, or use on_violation: reject", errFull, maxStreams)
		case r.Claim != nil && (s.claims.count >= maxClaims || r.Claim.Rules == 0 && s.claims.count >= maxClaims/2):
			err = fmt.Errorf("%w: it holds %d claims, one for each idempotent producer and partition; close idle producers", errFull, s.claims.count)
		}
	})
	return err
}

// await waits until the ledger has been read up to a position, and returns the stream's history.
func (l *Ledger) await(ctx context.Context, at position, stream Stream) (view, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for {
		l.mu.RLock()
		if l.state != nil && l.id == at.id && l.state.next >= at.offset {
			defer l.mu.RUnlock()
			v := view{history: l.state.streams[stream], generation: l.generation}
			if l.state.loss.affects(stream.Topic, time.Now()) {
				v.lostAt = time.UnixMilli(l.state.loss.At)
			}
			return v, nil
		}
		changed, readErr := l.changed, l.readErr
		l.mu.RUnlock()
		if errors.Is(readErr, errNewerFormat) {
			return view{}, l.failure("read", readErr)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return view{}, l.failure("read", cmp.Or(readErr, ctx.Err()))
		}
	}
}

func (l *Ledger) failure(action string, err error) error {
	if !errors.Is(err, context.Canceled) {
		l.failedAt.Store(time.Now().UnixMilli())
	}
	return fmt.Errorf("%s %s: %w", action, Topic, err)
}

// update runs change under the write lock, and wakes the callers of await.
func (l *Ledger) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	close(l.changed)
	l.changed = make(chan struct{})
}

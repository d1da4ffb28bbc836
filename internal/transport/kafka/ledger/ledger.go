package ledger

import (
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
	// troubleMemory is how long after a failure the ledger counts as unhealthy.
	troubleMemory = 30 * time.Second
	// closeTimeout bounds the wait for the last releases when the gateway stops.
	closeTimeout = 2 * time.Second
)

var errFull = errors.New("the ledger is full")

// Ledger is one replica's view of the ledger, kept current in the background.
type Ledger struct {
	log        *slog.Logger
	topic      *topic
	producers  *producers
	appends    shared[pendingValue, position]
	ends       shared[struct{}, position]
	failedAt   atomic.Int64
	findDrops  PastDrops
	own        ownClaims
	publishing singleflight.Group

	// open ends with stop. It is for work that several callers share.
	open    context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu sync.RWMutex
	// state is nil until the log has been read, and while it is read again.
	state *state
	// id names the incarnation of the topic that state came from, and
	// generation counts how often a state was loaded.
	id         [16]byte
	generation int
	outage
	// changed is closed and replaced whenever any of the above changes.
	changed chan struct{}
}

// Open starts following the ledger, and creates its topic if need be.
func Open(cluster Cluster, pastDrops PastDrops, log *slog.Logger) *Ledger {
	ctx, stop := context.WithCancel(context.Background())
	l := &Ledger{
		log:       log,
		topic:     &topic{cluster: cluster},
		producers: newProducers(ctx, cluster),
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
	l.running.Go(func() { l.keepUp(ctx) })
	l.running.Go(func() { l.keepReleasing(ctx) })
	return l
}

// Close releases the claims of the cursors that were closed, and stops the background work.
func (l *Ledger) Close() {
	if !l.Down() {
		ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
		defer cancel()
		_ = l.releaseAbandoned(ctx) // Claims that are left expire.
	}
	l.stop()
	l.running.Wait()
}

// Ready waits until the ledger has been read to its end.
func (l *Ledger) Ready(ctx context.Context) error {
	_, err := l.sync(ctx, Stream{})
	return err
}

// Healthy reports whether the ledger has been read, and no call to it has failed lately.
func (l *Ledger) Healthy(now time.Time) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.state != nil && now.Sub(time.UnixMilli(l.failedAt.Load())) > troubleMemory
}

// read looks at the state, unless it is being loaded.
func (l *Ledger) read(look func(*state)) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.state != nil {
		look(l.state)
	}
}

// view is a stream's history, and the generation of the state that held it.
type view struct {
	history
	generation int
	// lostAt is zero unless entries for the stream's topic were lost lately.
	lostAt time.Time
}

// needsMilestone holds for a stream's first batch after a loss too.
func (v view) needsMilestone(sequence int32) bool {
	return v.history.needsMilestone(sequence) || !v.lostAt.IsZero() && v.Revision == 0
}

// peek returns what has been read so far, without asking Kafka.
func (l *Ledger) peek(stream Stream) history {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.state == nil {
		return history{}
	}
	return l.state.streams[stream]
}

// sync returns a stream's history with every record written before the call.
func (l *Ledger) sync(ctx context.Context, stream Stream) (view, error) {
	end, err := l.ends.do(ctx)
	if err != nil {
		return view{}, l.failure("find the end of", err)
	}
	return l.await(ctx, end, stream)
}

// readable fails while the log cannot be followed. A batch then fails at once,
// because the other topics of its connection wait behind it.
func (l *Ledger) readable() error {
	l.mu.RLock()
	trouble := l.trouble
	l.mu.RUnlock()
	if trouble != nil {
		return l.failure("read", trouble)
	}
	return nil
}

// current is sync for a batch.
func (l *Ledger) current(ctx context.Context, stream Stream) (view, error) {
	if err := l.readable(); err != nil {
		return view{}, err
	}
	return l.sync(ctx, stream)
}

// write appends records and returns the first one's stream once they are read back.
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

// await waits until the state has reached a position.
func (l *Ledger) await(ctx context.Context, at position, stream Stream) (view, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for {
		l.mu.RLock()
		if l.state != nil && l.id == at.id && l.state.next >= at.offset {
			defer l.mu.RUnlock()
			v := view{history: l.state.streams[stream], generation: l.generation}
			if loss := l.state.loss; loss.affects(stream.Topic, time.Now()) {
				v.lostAt = time.UnixMilli(loss.At)
			}
			return v, nil
		}
		changed, trouble := l.changed, l.trouble
		l.mu.RUnlock()
		if errors.Is(trouble, errNewerFormat) {
			return view{}, l.failure("read", trouble)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			if trouble == nil {
				trouble = ctx.Err()
			}
			return view{}, l.failure("read", trouble)
		}
	}
}

func (l *Ledger) failure(action string, err error) error {
	if !errors.Is(err, context.Canceled) {
		l.failedAt.Store(time.Now().UnixMilli())
	}
	return fmt.Errorf("%s %s: %w", action, Topic, err)
}

// update changes what mu guards, and wakes those who wait for it.
func (l *Ledger) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	close(l.changed)
	l.changed = make(chan struct{})
}

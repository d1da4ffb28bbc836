// Package monitor turns the replicas' record counts and profiles into incidents and drift events.
//
// Every replica runs a [Flusher] and a [ProfileFlusher], which write its counts and profiles to
// the store. Every replica also runs a [Monitor], but only the lease holder's does any work. It
// works in passes. A pass is one transaction that renews the lease, takes the flushed counts,
// evaluates them, and stores the results: time series, null breaches, incidents and notices. So
// each count is evaluated once and each notice is queued once, even if the holder dies or stalls.
//
// A holder whose passes fail takes the lease with an expiry in the past. It keeps trying,
// because it may be the only replica, but another replica can take over at once.
//
// A pass evaluates topics as of the time up to which all replicas have flushed, not as of
// the clock. So counts that arrive late are never mistaken for a silent topic.
package monitor

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"contractgateway/internal/base/logonce"
	"contractgateway/internal/base/panics"
	"contractgateway/internal/base/wait"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/store"
)

const (
	lease       = "watch"
	passTimeout = 30 * time.Second
	pruneEvery  = 10 * time.Minute
	// maxTimeWithoutKafka is how long a holder that cannot reach Kafka keeps the lease from other
	// replicas. It is longer than replicaTimeout, because each new holder starts that timeout from zero.
	maxTimeWithoutKafka = time.Minute
)

// Options configures a replica's flushers and its Monitor.
type Options struct {
	Store   *store.Store
	Catalog *catalog.Catalog
	// Replica is an ID that is unique to this run of the process, and safe to use in a file name.
	Replica string
	// Data is the replica's data folder.
	Data string
	// Drain returns the replica's counts since its last call.
	Drain func() []tally.Counts
	// EndOffsets reads the end offsets of as many of the topics as it can. An error
	// means that Kafka cannot be reached at all. It must return within five seconds.
	EndOffsets func(ctx context.Context, topics []string) (map[string]incident.EndOffsets, error)
	// Sources supply findings in addition to those that come from the counts.
	Sources []Source
	// Interval, if it is not zero, sets the interval between flushes.
	Interval time.Duration
	Log      *slog.Logger
}

// Source returns all of its current findings, by topic. It runs in each pass's transaction,
// so it must use only q and must not wait on anything else. It reports a failure that
// affects one topic by calling fail. An error that it returns ends the pass.
type Source func(ctx context.Context, q store.Queries, now time.Time, fail func(topic string, cause error)) (map[string][]incident.Finding, error)

// Monitor competes for the lease on behalf of one replica, and runs passes while it holds the lease.
type Monitor struct {
	options Options
	log     logonce.Log
	// state is nil without the lease, and after a failed pass.
	state *leaseState
	// lastPassFailed makes this replica offer the lease to others. Only a successful pass clears it.
	lastPassFailed bool
	// lastFailure is when a round last failed, which approximates when the store became available again.
	lastFailure time.Time
	pruned      time.Time
	open        atomic.Pointer[map[incident.Severity]int64]
}

// Failure returns the error of this replica's last attempt to take the lease and run a pass, or nil.
func (m *Monitor) Failure() error { return m.log.Err() }

// New returns a Monitor that is ready to run.
func New(options Options) *Monitor {
	return &Monitor{options: options, log: logonce.Log{Logger: options.Log, Recovered: "watching topics again"}}
}

// Open counts the open incidents by severity, as of the last pass. It is nil unless this replica holds the lease.
func (m *Monitor) Open() map[incident.Severity]int64 {
	if open := m.open.Load(); open != nil {
		return *open
	}
	return nil
}

// Run competes for the lease and runs passes until the context ends. Then it releases the lease.
func (m *Monitor) Run(ctx context.Context) {
	// Run halfway between flushes, when the flushes of all replicas have arrived.
	for m.options.await(ctx, 0.5) {
		err := m.round(ctx)
		if err != nil {
			m.state, m.lastFailure = nil, time.Now()
		}
		if m.state == nil {
			m.open.Store(nil)
		}
		if ctx.Err() == nil {
			m.log.Result("cannot watch topics", err)
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = m.options.Store.ReleaseLease(ctx, lease, m.options.Replica) // If this fails, the lease expires by itself.
}

var errLeaseLost = errors.New("another replica has taken the lease")

// renew takes or renews the lease, and returns its term, or 0 if another replica holds it. If yield
// is set, or Kafka has been unreachable for too long, it stores the lease as already expired.
func (m *Monitor) renew(ctx context.Context, q store.Queries, interval time.Duration, yield bool) (int64, error) {
	now := time.Now()
	until := now.Add(5*time.Second + 2*interval)
	if yield || m.state != nil && m.state.cutOffFromKafka(now) {
		until = time.Time{} // The zero time is in the past on every replica's clock.
	}
	return q.Lease(ctx, lease, m.options.Replica, now, until)
}

func (m *Monitor) round(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	rules := m.options.Catalog.Snapshot()
	interval := m.options.interval()
	term, err := m.renew(ctx, m.options.Store.Queries, interval, m.lastPassFailed)
	if err != nil || term == 0 {
		m.state = nil
		return err
	}
	if m.state == nil || m.state.term != term {
		m.state = &leaseState{term: term, topicFailures: logonce.Log{Logger: m.options.Log}}
	}
	m.state.readEnds(ctx, m.options, rules)

	p := &pass{leaseState: m.state, sources: m.options.Sources, rules: rules, interval: interval, lastFailure: m.lastFailure}
	err = m.options.Store.Tx(ctx, store.LockIncidents, func(q store.Queries) error {
		// This renewal takes effect only if the pass commits.
		current, err := m.renew(ctx, q, interval, false)
		if err != nil || current != term {
			return cmp.Or(err, errLeaseLost)
		}
		p.q, p.now = q, time.Now().UTC().Truncate(time.Millisecond)
		return panics.Catch(func() error { return p.run(ctx) })
	})
	if errors.Is(err, errLeaseLost) {
		m.state = nil
		return nil
	}
	m.lastPassFailed = err != nil
	if m.lastPassFailed {
		return err
	}
	p.report(m.options.Log)
	if m.open.Swap(&p.open) == nil {
		m.options.Log.Info("this replica now watches the topics", "replica", m.options.Replica)
	}

	if time.Since(m.pruned) < pruneEvery {
		return nil
	}
	m.pruned = time.Now()
	return m.options.Store.Prune(ctx, m.pruned)
}

// The interval is baseInterval plus perTopic for each topic that has a contract, up to maxInterval.
const (
	baseInterval = 2 * time.Second
	perTopic     = 10 * time.Millisecond
	maxInterval  = 15 * time.Second
)

// interval is the time between flushes, and between passes. It depends only on the number of topics with
// a contract. So all replicas flush at the same moments, and no contract's settings affect another topic.
func (o Options) interval() time.Duration {
	if o.Interval > 0 {
		return o.Interval
	}
	return min(baseInterval+time.Duration(len(o.Catalog.Snapshot().WithContracts()))*perTopic, maxInterval).Truncate(time.Second)
}

// await waits until the clock next reaches a multiple of the interval plus the given
// fraction of an interval. It returns false if the context ends first.
func (o Options) await(ctx context.Context, fraction float64) bool {
	for {
		interval := o.interval()
		offset := time.Duration(fraction * float64(interval))
		now := time.Now()
		remaining := now.Add(-offset).Truncate(interval).Add(interval + offset).Sub(now)
		// Wake up at least once in each baseInterval, because the interval shrinks when contracts are retired.
		if !wait.For(ctx, min(remaining, baseInterval)) {
			return false
		}
		if remaining <= baseInterval {
			return true
		}
	}
}

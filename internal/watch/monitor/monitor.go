// Package monitor turns the replicas' counts into incidents.
//
// Every replica runs a [Flusher] and a [ProfileFlusher], which hand its counts
// and profiles to the store, and a [Monitor], which does nothing unless it holds
// the lease. The holder works in passes. A pass is one transaction that renews
// the lease, takes the flushes, judges them, and stores what follows: series,
// watches, breaches, incidents and notices. So each count is judged once and each
// notice queued once, whenever the holder dies, and however long it stalls.
//
// A holder that cannot do the work takes the lease for no time at all. It keeps
// trying, since it may be the only replica, but any other can take over at once.
//
// The holder judges as of the horizon, not the clock: the time up to which all
// replicas have flushed. Counts that are late hold the horizon back, and are
// never mistaken for silence.
package monitor

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"contractgateway/internal/base/panics"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/store"
)

const (
	lease       = "watch"
	passTimeout = 30 * time.Second
	pruneEvery  = 10 * time.Minute
	// blindFor is how long a holder that cannot reach Kafka keeps the lease to
	// itself. It outlasts the patience with a replica, which each holder starts afresh.
	blindFor = time.Minute
)

// Options is what a replica's flushers and Monitor work with.
type Options struct {
	Store   *store.Store
	Catalog *catalog.Catalog
	// Replica is unique to this run of the process, and fit for a file name.
	Replica string
	// Data is the replica's own folder.
	Data string
	// Drain returns the replica's counts since its last call.
	Drain func() []tally.Counts
	// Ends reads the end offsets of as many of the topics as it can. An error
	// means that Kafka cannot be reached at all. It must return within five seconds.
	Ends func(ctx context.Context, topics []string) (map[string]incident.End, error)
	// Sources add findings to those that follow from counts.
	Sources []Source
	// Pace replaces the usual time between flushes, unless it is zero.
	Pace time.Duration
	Log  *slog.Logger
}

// Source returns, by topic, all of its findings that hold now. It runs in each
// pass's transaction, so it must use only q and wait on nothing else. It gives the
// failure of one topic's work to fail, and returns only an error that ends the pass.
type Source func(ctx context.Context, q store.Queries, now time.Time, fail func(topic string, cause error)) (map[string][]incident.Finding, error)

// Monitor is one replica's candidate for the lease.
type Monitor struct {
	options Options
	trouble trouble
	// holding is nil without the lease, and after a pass that failed.
	holding *holding
	// failing is set from a pass of this replica's that fails until one succeeds.
	failing bool
	// recovered is when the store last came back.
	recovered time.Time
	pruned    time.Time
	open      atomic.Pointer[map[incident.Severity]int64]
}

// Failure says why this replica's last turn at the watch failed, or is nil.
func (m *Monitor) Failure() error { return m.trouble.failure() }

// New returns a Monitor that is ready to run.
func New(options Options) *Monitor {
	return &Monitor{options: options, trouble: trouble{log: options.Log, broken: "cannot watch topics", mended: "watching topics again"}}
}

// Open counts the open incidents as of the last pass. It is nil unless this replica is the one that watches.
func (m *Monitor) Open() map[incident.Severity]int64 {
	if open := m.open.Load(); open != nil {
		return *open
	}
	return nil
}

// Run competes for the lease and makes passes until the context ends. Then it gives the lease up.
func (m *Monitor) Run(ctx context.Context) {
	// Half way between flushes, those of all replicas have arrived.
	for m.options.await(ctx, 0.5) {
		err := m.turn(ctx)
		if err != nil {
			m.holding, m.recovered = nil, time.Now()
		}
		if m.holding == nil {
			m.open.Store(nil)
		}
		if ctx.Err() == nil {
			m.trouble.note(err)
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = m.options.Store.ReleaseLease(ctx, lease, m.options.Replica) // Else it expires.
}

var errLeaseLost = errors.New("another replica has taken the lease")

// renew takes or keeps the lease, and returns its term, or 0 if another has it.
// With yield, or without Kafka for too long, it leaves the lease expired.
func (m *Monitor) renew(ctx context.Context, q store.Queries, pace time.Duration, yield bool) (int64, error) {
	now := time.Now()
	until := now.Add(5*time.Second + 2*pace)
	if yield || m.holding != nil && m.holding.blind(now) {
		until = time.Time{} // That has passed on every replica's clock.
	}
	return q.Lease(ctx, lease, m.options.Replica, now, until)
}

func (m *Monitor) turn(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	rules := m.options.Catalog.Snapshot()
	pace := m.options.pace()
	term, err := m.renew(ctx, m.options.Store.Queries, pace, m.failing)
	if err != nil || term == 0 {
		m.holding = nil
		return err
	}
	if m.holding == nil || m.holding.term != term {
		m.holding = &holding{term: term}
	}
	m.holding.readEnds(ctx, m.options, rules)

	p := &pass{holding: m.holding, sources: m.options.Sources, rules: rules, pace: pace, recovered: m.recovered}
	err = m.options.Store.Tx(ctx, store.LockIncidents, func(q store.Queries) error {
		// This counts only if the pass is committed.
		if current, err := m.renew(ctx, q, pace, false); err != nil {
			return err
		} else if current != term {
			return errLeaseLost
		}
		p.q, p.now = q, time.Now().UTC().Truncate(time.Millisecond)
		return panics.Catch(func() error { return p.run(ctx) })
	})
	if errors.Is(err, errLeaseLost) {
		m.holding = nil
		return nil
	}
	m.failing = err != nil
	if m.failing {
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

// Package pager turns the notices about incidents into pages, and sends them to PagerDuty, Slack and other services.
//
// Every replica runs a Pager. A notice becomes one delivery for each route (paging destination) that
// should get it. A replica reserves the route in the store while it sends. So each route has one request
// in flight across all replicas, stays within its service's rate limit, and never waits for another
// route. A delivery is recorded after it succeeds, so a crash can repeat a page but cannot lose one.
//
// The URLs and keys of routes stay in the settings. The store identifies a route by a
// digest, and no error or log line from this package contains a URL or key.
package pager

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"contractgateway/internal/base/logonce"
	"contractgateway/internal/base/panics"
	"contractgateway/internal/base/telemetry"
	"contractgateway/internal/base/wait"
	"contractgateway/internal/config"
	"contractgateway/internal/state/store"
)

const (
	// pollInterval is the time between checks of the outbox.
	pollInterval = 500 * time.Millisecond
	// storeTimeout limits each operation on the store.
	storeTimeout = 10 * time.Second
	// stopGrace lets a page that is in flight at shutdown be recorded, so that a restart does not repeat it.
	stopGrace = 3 * time.Second
	// panicPause keeps a page that causes a panic from filling the log.
	panicPause = 5 * time.Second

	retention  = 90 * 24 * time.Hour
	pruneEvery = time.Hour
)

// Pager sends the pages in one store's outbox.
type Pager struct {
	store    *store.Store
	settings func() *config.Config
	log      *slog.Logger
	client   *http.Client
	now      func() time.Time
	metrics  *metrics

	// Only round uses the next three fields, and its calls do not overlap.
	routes *routeTable
	// caughtUp is the last route table whose routes were paged about every open incident.
	caughtUp *routeTable
	pruned   time.Time

	// busy has the key of each route for which sendDue is running.
	busy    sync.Map
	senders sync.WaitGroup
}

// New returns a Pager. It calls settings in every round, so routes follow a reload of gateway.yaml. t may be nil.
func New(s *store.Store, settings func() *config.Config, log *slog.Logger, t *telemetry.Telemetry) *Pager {
	return &Pager{store: s, settings: settings, log: log, client: newClient(), now: time.Now, metrics: newMetrics(t)}
}

// Run delivers pages until the context ends, and returns within seconds of that.
func (p *Pager) Run(ctx context.Context) {
	defer p.client.CloseIdleConnections()
	defer p.senders.Wait()
	rounds := logonce.Log{Logger: p.log}
	for ticks := time.Tick(pollInterval); ; {
		err := p.round(ctx)
		if ctx.Err() == nil {
			rounds.Result("pages wait until the registry answers", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

// round turns new notices into deliveries, and starts a goroutine for each route that has a delivery due.
func (p *Pager) round(running context.Context) error {
	ctx, cancel := context.WithTimeout(running, storeTimeout)
	defer cancel()
	routes := p.routes.follow(p.settings())
	p.routes = routes
	if err := p.routeNotices(ctx, routes); err != nil {
		return err
	}
	if p.caughtUp != routes {
		if err := p.catchUp(running, routes); err != nil {
			return err
		}
		p.caughtUp = routes
	}
	backlog, err := p.store.Backlog(ctx)
	if err != nil {
		return err
	}
	p.metrics.backlog.Store(&backlog)
	keys, err := p.store.DueRoutes(ctx, p.now())
	if err != nil {
		return err
	}
	for _, key := range keys {
		if _, busy := p.busy.LoadOrStore(key, true); !busy {
			p.senders.Go(func() {
				defer p.busy.Delete(key)
				if err := panics.Run(func() { p.sendDue(running, routes, key) }); err != nil {
					p.log.Error("cannot send a page, and will try again", "cause", err)
					wait.For(running, panicPause)
				}
			})
		}
	}
	now := p.now()
	if now.Sub(p.pruned) >= pruneEvery {
		p.pruned = now
		return p.tx(ctx, func(ctx context.Context, q store.Queries) error { return q.PruneOutbox(ctx, now.Add(-retention)) })
	}
	return nil
}

func (p *Pager) tx(ctx context.Context, work func(context.Context, store.Queries) error) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	return p.store.Tx(ctx, store.LockPages, func(q store.Queries) error { return work(ctx, q) })
}

// Package proxy speaks the Kafka protocol to clients, and applies each topic's rules to their Produce requests.
//
// Each client connection has its own broker connection, so the broker sees the client's identity. Requests reach
// the broker in the order sent. Responses return in that order too, whether the broker or the gateway makes
// them. The proxy decodes Produce requests and the responses that name brokers, and streams everything else
// through. A request that it must decode, but cannot, is never forwarded.
package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/base/telemetry"
	"contractgateway/internal/base/wait"
	"contractgateway/internal/config"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/transport/budget"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/deadletter"
	"contractgateway/internal/transport/kafka/ledger"
	"contractgateway/internal/transport/kafka/socket"
)

// acceptPause keeps a listener from spinning while the process is out of file descriptors.
const acceptPause = 100 * time.Millisecond

// newConnectionGrace bounds how long a shutdown waits for connections that the broker has not served yet.
const newConnectionGrace = 2 * time.Second

// Options holds a Proxy's settings and dependencies. Every field but Telemetry is required.
type Options struct {
	Settings config.Proxy
	Limits   config.Limits
	Brokers  *client.Brokers
	// Client lists brokers and reads partitions' end offsets, under the gateway's own identity.
	Client      kmsg.Requestor
	Catalog     *catalog.Catalog
	Ledger      *ledger.Ledger
	DeadLetters *deadletter.Writer
	Book        *tally.Aggregator
	Log         *slog.Logger
	Telemetry   *telemetry.Telemetry
}

// Proxy serves one Kafka cluster.
type Proxy struct {
	options    Options
	tls        *tls.Config
	budget     *budget.Budget
	directory  *directory
	warnings   throttle
	meters     meters
	otherRules otherRules
	// beginLetters is Options.DeadLetters.Begin, except in the simulation.
	beginLetters func(context.Context, deadletter.Origin) letterWriter
	// cached counts the topics and cursors in the caches of all connections.
	cached atomic.Int64

	// ctx is cancelled when connections must stop without finishing their requests.
	ctx     context.Context
	abort   context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	conns    map[*conn]struct{}
	stopping bool
}

// Start finds the brokers and binds a port for each at once, because clients do not return to the bootstrap
// address after the gateway restarts. ctx bounds only the start. If the listen port is 0, the system picks every port.
func Start(ctx context.Context, options Options) (*Proxy, error) {
	p := &Proxy{
		options:  options,
		budget:   budget.New(options.Limits.Memory),
		warnings: throttle{log: options.Log},
		conns:    map[*conn]struct{}{},
	}
	p.meters = newMeters(p)
	p.beginLetters = func(ctx context.Context, origin deadletter.Origin) letterWriter {
		return options.DeadLetters.Begin(ctx, origin)
	}
	var err error
	if options.Settings.TLS != nil {
		if p.tls, err = client.ServerTLS(options.Settings.TLS, options.Log); err != nil {
			return nil, err
		}
	}
	p.ctx, p.abort = context.WithCancel(context.Background())
	p.directory = &directory{settings: options.Settings, client: options.Client, warnings: &p.warnings, accept: p.accept}
	if err := p.directory.open(ctx); err != nil {
		p.abort()
		p.Shutdown(p.ctx)
		return nil, err
	}
	go p.releaseOutdatedClaims()
	return p, nil
}

// Addr is the address that clients bootstrap from.
func (p *Proxy) Addr() string { return p.directory.bootstrap.Addr().String() }

// Shutdown stops accepting connections and requests, and lets the requests in flight finish until ctx ends.
func (p *Proxy) Shutdown(ctx context.Context) {
	defer p.abort()
	p.directory.close()
	p.awaitNewConnections(ctx)
	p.stopEach((*conn).stopReading)
	defer context.AfterFunc(ctx, func() {
		p.abort()
		p.stopEach(func(c *conn) { c.socket.Close() })
	})()
	p.running.Wait()
}

// awaitNewConnections gives each connection that has just opened time to get its first response. Resetting it is
// not enough: a load balancer may turn the reset into an orderly close, which franz-go takes for wrong TLS or
// SASL settings, and then it fails its records.
func (p *Proxy) awaitNewConnections(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, min(newConnectionGrace, p.options.Limits.DrainTimeout/4))
	defer cancel()
	for ctx.Err() == nil && p.hasNewConnection() {
		wait.For(ctx, 10*time.Millisecond)
	}
}

func (p *Proxy) hasNewConnection() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for c := range p.conns {
		if !c.authenticated.Load() {
			return true
		}
	}
	return false
}

func (p *Proxy) stopEach(stop func(*conn)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopping = true
	for c := range p.conns {
		stop(c)
	}
}

// accept serves a listener in the background, until it is closed.
func (p *Proxy) accept(listener net.Listener, at *port) {
	p.running.Go(func() {
		for {
			accepted, err := listener.Accept()
			switch {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil:
				p.warnings.warn("cannot accept a connection; raise the limit on open files", "error", err)
				time.Sleep(acceptPause)
			default:
				p.admit(socket.Wrap(accepted), at)
			}
		}
	})
}

func (p *Proxy) admit(socket net.Conn, at *port) {
	p.mu.Lock()
	defer p.mu.Unlock()
	limit := p.options.Limits.MaxConnections
	if p.stopping || len(p.conns) >= limit {
		resetOnClose(socket)
		socket.Close()
		if !p.stopping {
			p.meters.refusedConns.Add(p.ctx, 1)
			p.warnings.warn("refused a connection; add a replica, or raise limits.max_connections",
				"client", socket.RemoteAddr().String(), "max_connections", limit)
		}
		return
	}
	c := newConn(p, socket)
	p.conns[c] = struct{}{}
	p.running.Go(func() {
		c.serve(at)
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.conns, c)
	})
}

// Package proxy speaks the Kafka protocol to clients, and stands between each
// of them and one broker.
//
// A client connection has one broker connection of its own, so the broker sees
// the client's identity. Requests reach the broker in the order sent, and
// answers return in that order, whether the broker or the gateway gives them.
// Only Produce requests and the answers that name brokers are decoded;
// everything else streams through. What cannot be decoded is never forwarded.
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

// acceptPause keeps a listener from spinning while the process has no file descriptors.
const acceptPause = 100 * time.Millisecond

// newcomerGrace bounds how long a shutdown waits for connections that the broker has not served yet.
const newcomerGrace = 2 * time.Second

// Options is what a Proxy works with. Every field but Telemetry is needed.
type Options struct {
	Settings config.Proxy
	Limits   config.Limits
	Brokers  *client.Brokers
	// Client has the gateway's own identity, and asks for the list of brokers and for partitions' end offsets.
	Client      kmsg.Requestor
	Catalog     *catalog.Catalog
	Ledger      *ledger.Ledger
	DeadLetters *deadletter.Writer
	Book        *tally.Book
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
	// remembered counts the topics and partitions that all connections keep.
	remembered atomic.Int64

	// ctx ends once connections may no longer finish their work.
	ctx     context.Context
	abort   context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	conns    map[*conn]struct{}
	stopping bool
}

// Start finds the brokers and binds a port for each, because clients that
// outlive a restart do not return to the bootstrap address. ctx bounds only
// that. With port 0 to listen on, the system picks every port.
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

// Shutdown takes no new connection or request, and lets those under way finish until ctx ends.
func (p *Proxy) Shutdown(ctx context.Context) {
	defer p.abort()
	p.directory.close()
	p.awaitNewcomers(ctx)
	p.stopEach((*conn).stopReading)
	defer context.AfterFunc(ctx, func() {
		p.abort()
		p.stopEach(func(c *conn) { c.socket.Close() })
	})()
	p.running.Wait()
}

// awaitNewcomers gives connections that have just opened time to be served once.
// A balancer may turn a reset into an orderly close, which franz-go takes for
// wrong settings on such a connection, and fails its records.
func (p *Proxy) awaitNewcomers(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, min(newcomerGrace, p.options.Limits.DrainTimeout/4))
	defer cancel()
	for ctx.Err() == nil && p.hasNewcomer() {
		wait.For(ctx, 10*time.Millisecond)
	}
}

func (p *Proxy) hasNewcomer() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for c := range p.conns {
		if !c.proven.Load() {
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
	if limit := p.options.Limits.MaxConnections; p.stopping || len(p.conns) >= limit {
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

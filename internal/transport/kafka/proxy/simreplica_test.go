package proxy

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/base/wait"
	"contractgateway/internal/config"
	"contractgateway/internal/gate"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/transport/budget"
	"contractgateway/internal/transport/kafka/batch"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/deadletter"
	"contractgateway/internal/transport/kafka/ledger"
)

var errSimulated = errors.New("the simulation broke this call")

// simReplica is one life of a gateway process: the real proxy and ledger, on
// simulated connections. Each of its reads and writes is a step, at which it
// may freeze or crash.
type simReplica struct {
	sim   *simulation
	name  string
	proxy *Proxy
	// ctx ends when it crashes.
	ctx   context.Context
	crash context.CancelFunc
	// thaws is when its latest freeze ends, in Unix nanoseconds.
	thaws atomic.Int64
}

func (s *simulation) startReplica(name string) *simReplica {
	r := &simReplica{sim: s, name: name}
	r.ctx, r.crash = context.WithCancel(s.ctx)
	log := slog.New(slog.NewTextHandler(simLog{r}, nil))
	rules, err := catalog.New(s.currentRules().source(false), catalog.Timing{}, time.Now())
	if err != nil {
		panic(err)
	}
	book := ledger.Open(simCluster{r, 0}, noDrops, log)
	options := Options{Limits: config.Default().Limits, Catalog: rules, Ledger: book, Book: new(tally.Aggregator), Log: log, Client: simCluster{r, 0}, Brokers: new(client.Brokers)}
	r.proxy = &Proxy{options: options, budget: budget.New(options.Limits.Memory), warnings: throttle{log: log}, ctx: freezable{r.ctx, r}}
	r.proxy.directory = new(directory)
	r.proxy.meters = newMeters(r.proxy)
	r.proxy.beginLetters = func(context.Context, deadletter.Origin) letterWriter { return &simLetters{replica: r} }
	s.running.Go(r.proxy.releaseOutdatedClaims)
	s.running.Go(func() {
		<-r.ctx.Done()
		book.Close()
	})
	return r
}

// awake blocks while the replica is frozen, and reports whether it still lives.
func (r *simReplica) awake() bool {
	for r.ctx.Err() == nil && time.Now().UnixNano() < r.thaws.Load() {
		wait.For(r.ctx, time.Until(time.Unix(0, r.thaws.Load())))
	}
	return r.ctx.Err() == nil
}

// step is awake at a point where the schedule may first harm the replica.
func (r *simReplica) step() bool {
	if r.awake() {
		r.sim.maybeHarm(r)
	}
	return r.awake()
}

// freezable keeps a frozen replica from starting a timeout, as its real timers would not run.
type freezable struct {
	context.Context
	replica *simReplica
}

func (f freezable) Deadline() (time.Time, bool) {
	f.replica.awake()
	return f.Context.Deadline()
}

type simLog struct{ replica *simReplica }

func (l simLog) Write(line []byte) (int, error) {
	l.replica.sim.note("%s says %s", l.replica.name, bytes.TrimSpace(line))
	if bytes.Contains(line, []byte("internal error")) {
		l.replica.sim.fault("a panic")
	}
	return len(line), nil
}

// simCluster is the gateway's own client. A request that has left takes effect
// even if its sender gives up on it, or crashes.
type simCluster struct {
	replica *simReplica
	node    int32
}

func (c simCluster) Broker(node int32) kmsg.Requestor { return simCluster{c.replica, node} }

func (c simCluster) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	r, s := c.replica, c.replica.sim
	step := r.step
	if request.Key() == kmsg.Fetch.Int16() {
		step = r.awake // Otherwise most faults would hit a replica that has no work.
	}
	if !step() || ctx.Err() != nil {
		return nil, errSimulated
	}
	responded := make(chan kmsg.Response, 1)
	s.running.Go(func() {
		wait.For(s.ctx, s.ledgerDelay())
		response := s.cluster.serve(r.ctx, r, c.node, request)
		wait.For(s.ctx, s.delay(0))
		responded <- response
	})
	select {
	case response := <-responded:
		if step() && !s.losesLedgerResponse() {
			return response, nil
		}
	case <-ctx.Done():
		r.awake()
	}
	return nil, errSimulated
}

type simLetters struct {
	replica *simReplica
	keys    []string
}

func (l *simLetters) Add(rec *batch.Record, _ *gate.Verdict) {
	l.keys = append(l.keys, string(rec.Key))
}

func (l *simLetters) Wait() error {
	s := l.replica.sim
	if !l.replica.step() {
		return errSimulated
	}
	wait.For(s.ctx, s.delay(0))
	s.deadLetter(l.keys)
	if !l.replica.step() {
		return errSimulated
	}
	return nil
}

// wire carries frames one way, in order, each after a delay. A nil frame ends it.
type wire chan []byte

func (s *simulation) newWire(longest time.Duration, deliver func(frame []byte)) wire {
	w := make(wire, 1<<8)
	s.running.Go(func() {
		for {
			select {
			case frame := <-w:
				wait.For(s.ctx, s.delay(longest))
				deliver(frame)
				if frame == nil {
					return
				}
			case <-s.ctx.Done():
				deliver(nil)
				return
			}
		}
	})
	return w
}

// simSocket is a replica's end of a connection.
type simSocket struct {
	// Conn serves the reads.
	net.Conn
	replica *simReplica
	out     wire
	end     sync.Once
}

// newSocket returns a socket that writes to out, and the wire that it reads.
func (r *simReplica) newSocket(out wire, longest time.Duration) (*simSocket, wire) {
	near, far := net.Pipe()
	socket := &simSocket{Conn: near, replica: r, out: out}
	context.AfterFunc(r.ctx, func() { socket.Close() })
	return socket, r.sim.newWire(longest, func(frame []byte) {
		if frame == nil {
			far.Close()
		} else {
			_, _ = far.Write(frame) // It fails once the replica has closed its end.
		}
	})
}

func (s *simSocket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if !s.replica.step() {
		return 0, io.EOF
	}
	return n, err
}

// Write heeds no deadline, since a process can freeze just after checking one.
func (s *simSocket) Write(frame []byte) (int, error) {
	if !s.replica.step() {
		return 0, errSimulated
	}
	s.out <- bytes.Clone(frame)
	return len(frame), nil
}

func (s *simSocket) SetWriteDeadline(time.Time) error { return nil }

// SetReadDeadline works after the other end has closed, as on a TCP socket.
func (s *simSocket) SetReadDeadline(t time.Time) error {
	_ = s.Conn.SetReadDeadline(t)
	return nil
}

func (s *simSocket) Close() error {
	s.replica.awake()
	s.end.Do(func() { s.out <- nil })
	return s.Conn.Close()
}

// accept serves a client's connection to one broker, and returns the wire for its requests.
func (r *simReplica) accept(node int32, toClient wire) wire {
	s := r.sim
	var fromBroker wire
	lastRequest, closed := time.Now(), false
	toBroker := s.newWire(s.longestDelay, func(frame []byte) {
		if closed {
			return
		}
		closed = frame == nil || time.Since(lastRequest) > brokerIdleLimit
		if closed {
			fromBroker <- nil
			return
		}
		lastRequest = time.Now()
		fromBroker <- s.cluster.serveFrame(r, node, frame)
	})
	brokerSocket, fromBroker := r.newSocket(toBroker, s.longestDelay)
	clientSocket, fromClient := r.newSocket(toClient, s.longestDelay)
	s.running.Go(func() {
		r.awake()
		c := newConn(r.proxy, clientSocket)
		c.attach(brokerSocket, node)
		c.serve(nil)
	})
	return fromClient
}

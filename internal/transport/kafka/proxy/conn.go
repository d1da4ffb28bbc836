package proxy

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"contractgateway/internal/base/panics"
	"contractgateway/internal/transport/budget"
	"contractgateway/internal/transport/kafka/socket"
)

const (
	// readerSize holds most requests and answers that have no records in them.
	readerSize = 4 << 10
	// transferGrace and slowestRate bound the transfer of a message that holds memory.
	transferGrace = 30 * time.Second
	slowestRate   = 1 << 20 // bytes a second
	// handshakeTimeout bounds a TLS handshake.
	handshakeTimeout = 10 * time.Second
	// Closing a socket with unread input resets it, and the other end may lose
	// what it was sent last. So each side gets some time to close first.
	brokerLinger = 5 * time.Second
	clientLinger = time.Second
)

// conn is one client, and its own connection to a broker. One goroutine reads
// its requests and one its broker's answers. A third runs only while a request
// waits for its dead letters or ledger entry.
type conn struct {
	proxy *Proxy
	// ctx ends when the connection's work is abandoned.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// interrupted is closed once the end of ctx has stopped the reading.
	interrupted chan struct{}
	// socket is under client, which may add TLS.
	socket, client net.Conn
	// stopping says that no further request is read.
	stopping atomic.Bool
	// proven says that the broker has served this client, which is then authenticated.
	proven atomic.Bool
	// heard says that the broker has answered anything at all.
	heard atomic.Bool
	// knowsMinusOne says that the client takes a base offset of -1 for unknown.
	knowsMinusOne atomic.Bool
	pipeline
	workers sync.WaitGroup
	// share is the memory of its requests that wait for dead letters or the ledger.
	share budget.Share

	// The rest is written only by the goroutine that reads requests.
	requests *bufio.Reader
	route    int32
	// broker is nil until the first request needs it. node is its id.
	broker net.Conn
	node   int32
	// answered is closed when the broker's answers end.
	answered chan struct{}
	// unserved says that the client should just try again. It is told by a reset:
	// franz-go takes an orderly end before any answer for wrong TLS or SASL
	// settings, and fails its records.
	unserved bool
	identity identity
	topics   topics
	judge    judge
	keys     keyOrder
}

func newConn(p *Proxy, socket net.Conn) *conn {
	c := &conn{proxy: p, socket: socket, client: socket, answered: make(chan struct{})}
	c.ctx, c.cancel = context.WithCancelCause(p.ctx)
	c.progress, c.interrupted = make(chan struct{}, 1), make(chan struct{})
	context.AfterFunc(c.ctx, func() {
		c.stopReading()
		close(c.interrupted)
	})
	return c
}

func (c *conn) serve(at *port) {
	c.guard(func() { c.readRequests(at) })
	c.close()
}

func (c *conn) readRequests(at *port) {
	err := c.greet(at)
	for err == nil {
		err = c.nextRequest()
	}
	c.report(err)
	switch {
	case errors.Is(err, errTornRequest):
		c.unserved = !c.heard.Load()
	case hungUp(err):
		// Requests with acks=0 may still be on their way to the broker.
		_ = c.await(c.forwardedAll)
	default:
		limit := time.AfterFunc(c.proxy.options.Limits.DrainTimeout, func() { c.cancel(nil) })
		defer limit.Stop()
		_ = c.await(c.idle)
	}
}

// greet finishes TLS, and finds out which broker the client wants.
func (c *conn) greet(at *port) error {
	serverName := ""
	if c.proxy.tls != nil {
		secured := tls.Server(c.socket, c.proxy.tls)
		ctx, cancel := context.WithTimeout(c.ctx, handshakeTimeout)
		defer cancel()
		if err := secured.HandshakeContext(ctx); err != nil {
			return explainHandshake(err)
		}
		c.client, serverName = secured, secured.ConnectionState().ServerName
	}
	c.route = c.proxy.directory.route(at, serverName)
	c.requests = bufio.NewReaderSize(c.client, readerSize)
	if err := c.awaitRequest(); err != nil {
		return err
	}
	return c.refuseStranger()
}

// dial connects to the broker, unless that is done.
func (c *conn) dial() error {
	if c.broker != nil {
		return nil
	}
	err := errors.New("it is not in the cluster")
	for _, t := range c.proxy.directory.targets(c.route) {
		var broker net.Conn
		if broker, err = c.proxy.options.Brokers.Dial(c.ctx, t.address, c.proxy.options.Settings.Borrow.Certificate); err != nil {
			continue
		}
		c.attach(broker, t.id)
		return nil
	}
	c.unserved = true
	if c.route != anyNode {
		err = fmt.Errorf("broker %d: %w", c.route, err)
	}
	return &fault{"closed a connection, because its broker cannot be reached", err}
}

// attach makes broker the connection's own, and starts to relay its answers.
func (c *conn) attach(broker net.Conn, node int32) {
	c.broker, c.node = broker, node
	context.AfterFunc(c.ctx, func() { broker.Close() })
	c.workers.Go(func() {
		defer close(c.answered)
		c.guard(func() { c.cancel(c.relayAnswers()) })
	})
}

// stopReading makes the connection finish the requests that it has, and close.
func (c *conn) stopReading() {
	c.stopping.Store(true)
	_ = c.socket.SetReadDeadline(time.Unix(1, 0)) // It fails only once the socket is closed.
}

// guard runs work, and confines a panic in it to the connection.
func (c *conn) guard(work func()) {
	if err := panics.Run(work); err != nil {
		c.cancel(internalError(err))
	}
}

func (c *conn) close() {
	// A shutdown, or the broker's going, before the first answer is no fault of the client's either.
	abandoned := c.ctx.Err() != nil
	c.unserved = c.unserved || abandoned && !c.heard.Load() || !abandoned && c.stopping.Load() && !c.proven.Load()
	if c.broker != nil && c.ctx.Err() == nil && closeWrite(c.broker) {
		c.answersEnd(brokerLinger)
	}
	c.cancel(nil)
	<-c.interrupted
	c.report(context.Cause(c.ctx))
	if c.unserved {
		resetOnClose(c.socket)
	} else if c.answersEnd(clientLinger) && closeWrite(c.client) && c.socket.SetReadDeadline(time.Now().Add(clientLinger)) == nil {
		_, _ = io.Copy(io.Discard, c.socket) // However it ends, the client has had its chance.
	}
	c.socket.Close()
	c.workers.Wait()
	c.countUnanswered()
	c.forgetTopics()
}

// answersEnd waits a while for the broker's answers to end, and reports whether they did.
func (c *conn) answersEnd(within time.Duration) bool {
	if c.broker == nil {
		return true
	}
	select {
	case <-c.answered:
		return true
	case <-time.After(within):
		return false
	}
}

func resetOnClose(c net.Conn) {
	if tcp, ok := socket.Unwrap(c).(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // It fails only once the socket is closed.
	}
}

func closeWrite(socket net.Conn) bool {
	half, ok := socket.(interface{ CloseWrite() error })
	return ok && half.CloseWrite() == nil
}

func transferDeadline(size int) time.Time {
	return time.Now().Add(transferGrace + time.Duration(size/slowestRate)*time.Second)
}

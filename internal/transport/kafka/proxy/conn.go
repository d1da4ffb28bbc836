package proxy

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"contractgateway/internal/base/panics"
	"contractgateway/internal/transport/budget"
	"contractgateway/internal/transport/kafka/socket"
)

const (
	// readerSize is enough for most requests and responses that carry no records.
	readerSize = 4 << 10
	// transferGrace and slowestRate bound the time to transfer a message that is held in memory.
	transferGrace    = 30 * time.Second
	slowestRate      = 1 << 20 // bytes a second
	handshakeTimeout = 10 * time.Second
	// Closing a socket with unread input resets the connection, and the peer may then lose the last bytes sent
	// to it. So the broker and the client each get some time to close first.
	brokerLinger = 5 * time.Second
	clientLinger = time.Second
)

// conn is a client's connection, together with its own connection to a broker. One goroutine reads the client's
// requests, and another reads the broker's responses. A third runs only while a request waits for its dead
// letters or ledger entries to be written.
type conn struct {
	proxy *Proxy
	// ctx ends when the connection's work is abandoned.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// interrupted is closed once the cancellation of ctx has stopped the reading of requests.
	interrupted chan struct{}
	// socket is the client's TCP connection. client is the same connection, or TLS on top of it.
	socket, client net.Conn
	// stopping says that no further request is read.
	stopping atomic.Bool
	// authenticated says that the broker has served a request that needs a login, if it requires one.
	authenticated atomic.Bool
	// brokerResponded says that the broker has sent at least one response.
	brokerResponded atomic.Bool
	// knowsMinusOne says that the client understands a base offset of -1 as unknown.
	knowsMinusOne atomic.Bool
	pipeline
	workers sync.WaitGroup
	// share counts the memory of this connection's requests that wait for dead letters or the ledger.
	share budget.Share

	// Only the goroutine that reads requests writes the remaining fields.
	requests *bufio.Reader
	route    int32
	// broker is nil until the first request needs it. node is that broker's id.
	broker net.Conn
	node   int32
	// responsesDone is closed when the goroutine that reads responses ends.
	responsesDone chan struct{}
	// mustReset closes the connection with a TCP reset, so that the client simply tries again. franz-go takes an
	// orderly close before any response for wrong TLS or SASL settings, and fails its records.
	mustReset bool
	identity  identity
	topics    topicCache
	inspector inspector
	keys      keyOrder
}

func newConn(p *Proxy, socket net.Conn) *conn {
	c := &conn{proxy: p, socket: socket, client: socket, responsesDone: make(chan struct{})}
	c.ctx, c.cancel = context.WithCancelCause(p.ctx)
	c.progress, c.interrupted = make(chan struct{}, 1), make(chan struct{})
	context.AfterFunc(c.ctx, func() {
		c.stopReading()
		close(c.interrupted)
	})
	return c
}

func (c *conn) serve(at *port) {
	c.catchPanic(func() { c.readRequests(at) })
	c.close()
}

func (c *conn) readRequests(at *port) {
	err := c.setUp(at)
	for err == nil {
		err = c.nextRequest()
	}
	c.report(err)
	switch {
	case errors.Is(err, errPartialRequest):
		c.mustReset = !c.brokerResponded.Load()
	case hungUp(err):
		// Requests with acks=0 may still be on their way to the broker.
		_ = c.await(c.forwardedAll)
	default:
		limit := time.AfterFunc(c.proxy.options.Limits.DrainTimeout, func() { c.cancel(nil) })
		defer limit.Stop()
		_ = c.await(c.idle)
	}
}

// setUp completes the TLS handshake, finds out which broker the client wants, and checks that it speaks Kafka.
func (c *conn) setUp(at *port) error {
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
	return c.rejectWrongProtocol()
}

// dial connects to the broker, unless the connection already has one.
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
	c.mustReset = true
	if c.route != anyNode {
		err = fmt.Errorf("broker %d: %w", c.route, err)
	}
	return &connError{"closed a connection, because its broker cannot be reached", err}
}

// attach sets the connection's broker, and starts to relay that broker's responses.
func (c *conn) attach(broker net.Conn, node int32) {
	c.broker, c.node = broker, node
	context.AfterFunc(c.ctx, func() { broker.Close() })
	c.workers.Go(func() {
		defer close(c.responsesDone)
		c.catchPanic(func() { c.cancel(c.relayResponses()) })
	})
}

// stopReading makes the connection finish the requests that it has, and close.
func (c *conn) stopReading() {
	c.stopping.Store(true)
	_ = c.socket.SetReadDeadline(time.Unix(1, 0)) // It fails only once the socket is closed.
}

// catchPanic runs work. A panic in work closes only this connection.
func (c *conn) catchPanic(work func()) {
	if err := panics.Run(work); err != nil {
		c.cancel(internalError(err))
	}
}

func (c *conn) close() {
	// The client should also try again if the gateway shuts down, or the broker goes away, before serving it.
	abandoned := c.ctx.Err() != nil
	c.mustReset = c.mustReset || abandoned && !c.brokerResponded.Load() || !abandoned && c.stopping.Load() && !c.authenticated.Load()
	if c.broker != nil && c.ctx.Err() == nil && closeWrite(c.broker) {
		c.awaitResponsesDone(brokerLinger)
	}
	c.cancel(nil)
	<-c.interrupted
	c.report(context.Cause(c.ctx))
	if c.mustReset {
		resetOnClose(c.socket)
	} else if c.awaitResponsesDone(clientLinger) && closeWrite(c.client) && c.socket.SetReadDeadline(time.Now().Add(clientLinger)) == nil {
		_, _ = io.Copy(io.Discard, c.socket) // This only gives the client time to close first.
	}
	c.socket.Close()
	c.workers.Wait()
	c.countInFlight()
	c.clearCache()
}

// awaitResponsesDone waits for the broker's responses to end, and reports whether they did so in time.
func (c *conn) awaitResponsesDone(within time.Duration) bool {
	if c.broker == nil {
		return true
	}
	select {
	case <-c.responsesDone:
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

// httpPrefixes holds the first four bytes of each HTTP method. Read as a Kafka length, each is over a gigabyte.
var httpPrefixes = []string{"GET ", "HEAD", "POST", "PUT ", "DELE", "PATC", "OPTI", "CONN", "TRAC", "PRI "}

const httpRefusal = "HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain; charset=utf-8\r\nConnection: close\r\n\r\n" +
	"This port speaks the Kafka protocol. Give it to a Kafka client as bootstrap.servers.\n" +
	"HTTP is served on the address of --http.\n"

// tlsRefusal is a fatal protocol_version alert, which makes a TLS client fail at once.
const tlsRefusal = "\x15\x03\x01\x00\x02\x02\x46"

// rejectWrongProtocol detects a client that speaks HTTP or unexpected TLS, and sends it an error in that protocol.
func (c *conn) rejectWrongProtocol() error {
	prefix, err := c.requests.Peek(4)
	var refusal, cause string
	switch {
	case err != nil:
		return err
	case slices.Contains(httpPrefixes, string(prefix)):
		refusal, cause = httpRefusal, "HTTP was sent to the Kafka port; use the address of --http"
	case prefix[0] == 0x16 && prefix[1] == 0x03:
		refusal, cause = tlsRefusal, "TLS was sent to a port without it; set proxy.tls, or turn TLS off in the client"
	default:
		return nil
	}
	if c.client.SetWriteDeadline(transferDeadline(0)) == nil {
		_, _ = io.WriteString(c.client, refusal) // The connection closes either way.
	}
	return &connError{"closed a connection that does not speak the Kafka protocol", errors.New(cause)}
}

func explainHandshake(err error) error {
	if hungUp(err) {
		return err // A load balancer's health check looks like this, so it is not logged.
	}
	if _, plain := errors.AsType[tls.RecordHeaderError](err); plain {
		err = errors.New("the client does not use TLS; set its security.protocol to SSL or SASL_SSL")
	}
	return &connError{"closed a connection whose TLS handshake failed", err}
}

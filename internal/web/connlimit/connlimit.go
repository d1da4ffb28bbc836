// Package connlimit limits the connections of an HTTP port. If a full port only stopped accepting, idle connections
// could shut out the health probes. So a full port closes an old connection to make room for each new one. It never
// closes a protected connection, which is one on which an authenticated caller's request is being handled.
package connlimit

import (
	"container/list"
	"context"
	"log/slog"
	"net"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"contractgateway/internal/base/quota"
)

// gracePerConnection, multiplied by the limit, is how long a new connection is safe from being closed: 250 ms for a
// limit of 1,000. That gives a client time to send its request, and still drains the kernel's backlog in a few seconds.
const gracePerConnection = 250 * time.Microsecond

// Listener keeps at most limit connections open, plus the connection that it is accepting.
type Listener struct {
	*net.TCPListener
	limit int
	log   *slog.Logger
	warn  rate.Sometimes
	// requests counts the protected connections of each caller. At most three quarters of the
	// limit can be protected, so that there is always a connection to close.
	requests *quota.Quota

	mu   sync.Mutex
	open int
	// These queues hold the connections that may be closed, oldest first. They are separate so
	// that a flood of unauthenticated connections does not push out authenticated ones.
	anonymous, authenticated list.List
}

// Wrap limits a listener's connections. The http.Server that uses the result must also use its ConnContext.
func Wrap(listener *net.TCPListener, limit int, log *slog.Logger) *Listener {
	return &Listener{
		TCPListener: listener, limit: limit, log: log, warn: rate.Sometimes{Interval: time.Minute},
		requests: quota.New(int64(limit*3/4), int64(limit*5/8)),
	}
}

type conn struct {
	*net.TCPConn
	listener *Listener

	// The listener's mutex guards the remaining fields. queue is nil while the connection is protected, and after it is closed.
	queue   *list.List
	element *list.Element
	queued  time.Time
	closed  bool
	// cancel cancels the context of the connection's requests.
	cancel context.CancelFunc
}

// Accept implements net.Listener.
func (l *Listener) Accept() (net.Conn, error) {
	socket, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	for oldest, grace := l.nextToClose(); oldest != nil; oldest, grace = l.nextToClose() {
		if grace > 0 {
			time.Sleep(grace)
			continue
		}
		oldest.Close()
		l.warn.Do(func() {
			l.log.Warn("an HTTP port is full, so it closes its oldest idle or unfinished connections",
				"address", l.Addr().String(), "limit", l.limit, "client", oldest.RemoteAddr().String())
		})
	}
	c := &conn{TCPConn: socket, listener: l, cancel: func() {}}
	l.mu.Lock()
	l.open++
	l.mu.Unlock()
	c.moveTo(&l.anonymous)
	return c, nil
}

// nextToClose returns nil if the port has room. Otherwise it returns the oldest connection of the longer queue, and its
// remaining grace period. If no grace remains, the connection is marked as closed, so that it cannot become protected.
func (l *Listener) nextToClose() (*conn, time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open < l.limit {
		return nil, 0
	}
	longer := &l.anonymous
	if l.authenticated.Len() > longer.Len() {
		longer = &l.authenticated
	}
	oldest := longer.Front().Value.(*conn)
	grace := time.Duration(l.limit)*gracePerConnection - time.Since(oldest.queued)
	if grace <= 0 {
		oldest.markClosed()
	}
	return oldest, grace
}

// Close implements net.Conn.
func (c *conn) Close() error {
	c.listener.mu.Lock()
	c.markClosed()
	c.listener.mu.Unlock()
	return c.TCPConn.Close()
}

func (c *conn) markClosed() {
	if !c.closed {
		c.closed = true
		c.listener.open--
		c.leaveQueue()
		c.cancel()
	}
}

func (c *conn) leaveQueue() {
	if c.queue != nil {
		c.queue.Remove(c.element)
		c.queue = nil
	}
}

// moveTo moves the connection to the end of a queue, or to no queue if queue is nil. It reports whether the connection is open.
func (c *conn) moveTo(queue *list.List) bool {
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	c.leaveQueue()
	if queue != nil && !c.closed {
		c.queue, c.element, c.queued = queue, queue.PushBack(c), time.Now()
	}
	return !c.closed
}

type connKey struct{}

// ConnContext is for http.Server.ConnContext. The context is cancelled when the connection
// is closed, which net/http does not notice while a request's body is unread.
func (l *Listener) ConnContext(ctx context.Context, accepted net.Conn) context.Context {
	c := accepted.(*conn)
	l.mu.Lock()
	defer l.mu.Unlock()
	ctx, c.cancel = context.WithCancel(ctx)
	return context.WithValue(ctx, connKey{}, c)
}

// Authenticated records that a request's connection has presented valid credentials. The
// connection may still be closed while it is idle or is sending a body.
func Authenticated(ctx context.Context) {
	if c, limited := ctx.Value(connKey{}).(*conn); limited {
		c.moveTo(&c.listener.authenticated)
	}
}

// Protect keeps a request's connection open until release is called. It fails if too many
// requests are in flight, either in total or from this caller.
func Protect(ctx context.Context, caller string) (release func(), ok bool) {
	c, limited := ctx.Value(connKey{}).(*conn)
	if !limited {
		return func() {}, true
	}
	requests := c.listener.requests
	if !requests.TryAcquire(caller, 1) {
		return nil, false
	}
	release = func() {
		c.moveTo(&c.listener.authenticated)
		requests.Release(caller, 1)
	}
	if !c.moveTo(nil) {
		release()
		return nil, false
	}
	return release, true
}

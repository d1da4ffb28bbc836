// Package connlimit bounds the connections of an HTTP port. A limit that only
// stopped accepting would let idle connections shut out the health probes. So a
// full port makes room for each new connection by closing an old one, but never
// one on which it is working for an authenticated caller.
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

// gracePerConnection, times the limit, is how long a connection is safe from
// being closed: a quarter of a second on a port of 1,000. It gives a client time
// to send its request, and still drains the kernel's backlog in a few seconds.
const gracePerConnection = 250 * time.Microsecond

// Listener keeps at most its limit of connections open, besides the one that it is accepting.
type Listener struct {
	*net.TCPListener
	limit int
	log   *slog.Logger
	warn  rate.Sometimes
	// requests counts the protected connections by caller. It leaves a quarter
	// of the limit unprotected, so that there is always a connection to close.
	requests *quota.Quota

	mu   sync.Mutex
	open int
	// The connections that may be closed, oldest first. They are kept apart so
	// that a flood without credentials displaces only its own kind.
	anonymous, authenticated list.List
}

// Wrap limits a listener, whose http.Server must use ConnContext.
func Wrap(listener *net.TCPListener, limit int, log *slog.Logger) *Listener {
	return &Listener{
		TCPListener: listener, limit: limit, log: log, warn: rate.Sometimes{Interval: time.Minute},
		requests: quota.New(int64(limit*3/4), int64(limit*5/8)),
	}
}

type conn struct {
	*net.TCPConn
	listener *Listener

	// The rest is guarded by the listener's mutex. queue is nil while the
	// connection is protected, and once it is closed.
	queue  *list.List
	place  *list.Element
	queued time.Time
	closed bool
	// cancel ends the context of its requests.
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

// nextToClose returns nil if there is room, or else a connection and what is
// left of its grace. Once that is over, the connection can no longer be protected.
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
		oldest.forget()
	}
	return oldest, grace
}

// Close implements net.Conn.
func (c *conn) Close() error {
	c.listener.mu.Lock()
	c.forget()
	c.listener.mu.Unlock()
	return c.TCPConn.Close()
}

func (c *conn) forget() {
	if !c.closed {
		c.closed = true
		c.listener.open--
		c.leaveQueue()
		c.cancel()
	}
}

func (c *conn) leaveQueue() {
	if c.queue != nil {
		c.queue.Remove(c.place)
		c.queue = nil
	}
}

// moveTo puts the connection at the end of a queue, or in none. It reports whether the connection is open.
func (c *conn) moveTo(queue *list.List) bool {
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	c.leaveQueue()
	if queue != nil && !c.closed {
		c.queue, c.place, c.queued = queue, queue.PushBack(c), time.Now()
	}
	return !c.closed
}

type connKey struct{}

// ConnContext is for http.Server. The context ends when the connection is closed,
// which net/http would not notice while a request's body is unread.
func (l *Listener) ConnContext(ctx context.Context, accepted net.Conn) context.Context {
	c := accepted.(*conn)
	l.mu.Lock()
	defer l.mu.Unlock()
	ctx, c.cancel = context.WithCancel(ctx)
	return context.WithValue(ctx, connKey{}, c)
}

// Authenticated notes that a request's connection has shown valid credentials.
// It may still be closed while it is idle or sends a body.
func Authenticated(ctx context.Context) {
	if c, limited := ctx.Value(connKey{}).(*conn); limited {
		c.moveTo(&c.listener.authenticated)
	}
}

// Protect keeps a request's connection open until release is called. It fails if
// too many requests are under way, in all or from this caller.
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

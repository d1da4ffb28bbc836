// Package socket makes a TCP connection cheaper for a proxy, which is idle
// between any two requests and so pays for every thread that the runtime wakes.
//
// The runtime wakes its monitor for each system call, in case that blocks, and
// a second worker for each change of a deadline. A Conn's calls never block, and
// it changes a deadline only when the old one is about to matter.
package socket

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

// Conn behaves like the TCP connection that it wraps.
type Conn struct {
	net.Conn
	tcp *net.TCPConn
	calls
	readBy, writeBy deadline
}

// Wrap returns a *Conn for a TCP connection, and any other as it is.
func Wrap(c net.Conn) net.Conn {
	tcp, ok := c.(*net.TCPConn)
	if !ok {
		return c
	}
	wrapped := &Conn{Conn: tcp, tcp: tcp}
	if wrapped.prepare() != nil {
		return c
	}
	wrapped.readBy.arm, wrapped.writeBy.arm = tcp.SetReadDeadline, tcp.SetWriteDeadline
	return wrapped
}

// Unwrap undoes Wrap, for what only a *net.TCPConn can do, such as splice and
// writev. The result has c's deadlines until one of them is next set.
func Unwrap(c net.Conn) net.Conn {
	wrapped, ok := c.(*Conn)
	if !ok {
		return c
	}
	wrapped.readBy.catchUp()
	wrapped.writeBy.catchUp()
	return wrapped.tcp
}

func (c *Conn) Read(p []byte) (int, error) {
	for {
		n, err := c.read(p)
		if err == nil || !c.readBy.postponed(err) {
			return n, err
		}
	}
}

func (c *Conn) Write(p []byte) (written int, err error) {
	for {
		n, err := c.write(p[written:])
		written += n
		if err == nil || !c.writeBy.postponed(err) {
			return written, err
		}
	}
}

// CloseWrite is that of net.TCPConn.
func (c *Conn) CloseWrite() error { return c.tcp.CloseWrite() }

// SetDeadline is that of net.Conn.
func (c *Conn) SetDeadline(t time.Time) error { return errors.Join(c.readBy.set(t), c.writeBy.set(t)) }

// SetReadDeadline is that of net.Conn, but may not notice that c is closed.
func (c *Conn) SetReadDeadline(t time.Time) error { return c.readBy.set(t) }

// SetWriteDeadline is that of net.Conn, but may not notice that c is closed.
func (c *Conn) SetWriteDeadline(t time.Time) error { return c.writeBy.set(t) }

// deadline is one direction's. The socket's own, armed, is never later than the wanted one.
type deadline struct {
	mu            sync.Mutex
	wanted, armed time.Time
	arm           func(time.Time) error
}

func (d *deadline) set(t time.Time) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.wanted = t
	if !d.armed.IsZero() && t.After(d.armed) {
		return nil
	}
	d.armed = t
	return d.arm(t)
}

// catchUp arms the wanted deadline, and reports whether that is still to come.
func (d *deadline) catchUp() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.armed.Equal(d.wanted) {
		d.armed = d.wanted
		_ = d.arm(d.wanted) // It fails only once the socket is closed, as the next call then does.
	}
	return d.wanted.IsZero() || time.Until(d.wanted) > 0
}

// postponed reports whether err is only from a deadline that has since been moved.
func (d *deadline) postponed(err error) bool {
	return errors.Is(err, os.ErrDeadlineExceeded) && d.catchUp()
}

// Package socket lowers the CPU cost of a TCP connection. A proxy is idle between requests, so waking the Go
// runtime's threads is a large part of what each request costs.
//
// The runtime wakes its monitor thread for each system call, in case the call blocks, and another thread for
// each change of a deadline. A Conn makes raw system calls that never block, and postpones a deadline only when
// the old deadline is reached.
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

// Wrap returns a *Conn for a TCP connection. It returns any other connection unchanged.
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

// Unwrap returns the *net.TCPConn inside a *Conn, which splice and writev need. The result has c's current
// deadlines, but may miss later changes to them.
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

// CloseWrite shuts down the writing side of the connection.
func (c *Conn) CloseWrite() error { return c.tcp.CloseWrite() }

// SetDeadline implements net.Conn.
func (c *Conn) SetDeadline(t time.Time) error { return errors.Join(c.readBy.set(t), c.writeBy.set(t)) }

// SetReadDeadline implements net.Conn, but may return nil for a closed connection.
func (c *Conn) SetReadDeadline(t time.Time) error { return c.readBy.set(t) }

// SetWriteDeadline implements net.Conn, but may return nil for a closed connection.
func (c *Conn) SetWriteDeadline(t time.Time) error { return c.writeBy.set(t) }

// deadline is a read or write deadline. wanted is what the caller set last. armed is what the socket has, and is
// never later than wanted.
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

// catchUp sets the wanted deadline on the socket, and reports whether that deadline is still in the future.
func (d *deadline) catchUp() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.armed.Equal(d.wanted) {
		d.armed = d.wanted
		_ = d.arm(d.wanted) // This fails only on a closed socket, which the next read or write reports.
	}
	return d.wanted.IsZero() || time.Until(d.wanted) > 0
}

// postponed reports whether err is a timeout from a deadline that has since been moved to a later time.
func (d *deadline) postponed(err error) bool {
	return errors.Is(err, os.ErrDeadlineExceeded) && d.catchUp()
}

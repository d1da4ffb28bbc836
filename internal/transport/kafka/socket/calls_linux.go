//go:build !386 && !race

package socket

import (
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"
)

// A read into a buffer larger than largeRead uses Go's normal system call. That wakes the runtime's monitor
// thread, which can then preempt the long processing of the data in favour of other connections.
const largeRead = 128 << 10

type calls struct {
	raw              syscall.RawConn
	reading, writing transfer
}

// transfer is the state of the read or the write in progress. It is part of the Conn so that no call allocates.
type transfer struct {
	mu   sync.Mutex
	rest []byte
	err  syscall.Errno
	// step makes the system call. It returns false to wait until the socket is ready.
	step func(fd uintptr) bool
}

func (c *Conn) prepare() (err error) {
	c.reading.step, c.writing.step = c.reading.receive, c.writing.send
	c.raw, err = c.tcp.SyscallConn()
	return err
}

func (t *transfer) call(trap, fd, flags uintptr) {
	for {
		n, _, errno := syscall.RawSyscall6(trap, fd, uintptr(unsafe.Pointer(unsafe.SliceData(t.rest))), uintptr(len(t.rest)), flags, 0, 0)
		t.err = errno
		if errno == 0 {
			t.rest = t.rest[n:]
		}
		if errno != syscall.EINTR {
			return
		}
	}
}

func (t *transfer) receive(fd uintptr) bool {
	t.call(syscall.SYS_RECVFROM, fd, 0)
	return t.err != syscall.EAGAIN
}

func (t *transfer) send(fd uintptr) bool {
	for t.err = 0; len(t.rest) > 0 && t.err == 0; {
		t.call(syscall.SYS_SENDTO, fd, syscall.MSG_NOSIGNAL)
	}
	return t.err != syscall.EAGAIN
}

func (c *Conn) read(p []byte) (int, error) {
	if len(p) == 0 || len(p) > largeRead {
		return c.tcp.Read(p)
	}
	t := &c.reading
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rest = p
	n, err := c.outcome("read", t, len(p), c.raw.Read(t.step))
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

func (c *Conn) write(p []byte) (int, error) {
	t := &c.writing
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rest = p
	return c.outcome("write", t, len(p), c.raw.Write(t.step))
}

// outcome ends a transfer of size bytes. It returns the bytes moved, and the error that net.TCPConn would give.
func (c *Conn) outcome(operation string, t *transfer, size int, err error) (int, error) {
	n := size - len(t.rest)
	t.rest = nil
	if failed, ok := err.(*net.OpError); ok { //nolint:errorlint // It comes straight from the net package.
		failed.Op = operation
	} else if err == nil && t.err != 0 {
		err = &net.OpError{Op: operation, Net: "tcp", Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: os.NewSyscallError(operation, t.err)}
	}
	return n, err
}

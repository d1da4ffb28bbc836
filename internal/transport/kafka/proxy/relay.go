package proxy

import (
	"bufio"
	"io"
	"net"
	"sync"

	"contractgateway/internal/transport/kafka/socket"
)

// relaySize is the size of one TLS record. A peer that stalls holds one such buffer outside the memory budget.
const relaySize = 16 << 10

var relayBuffers = sync.Pool{New: func() any { return new([relaySize]byte) }}

// relay copies size bytes: first what reader has buffered, then the rest straight from the socket. Without TLS,
// the kernel splices the rest from socket to socket.
func relay(to net.Conn, reader *bufio.Reader, from net.Conn, size int) error {
	held, _ := reader.Peek(min(size, reader.Buffered())) // Peeking at buffered bytes cannot fail.
	if _, err := to.Write(held); err != nil {
		return err
	}
	if _, err := reader.Discard(len(held)); err != nil || len(held) == size {
		return err
	}
	buffer := relayBuffers.Get().(*[relaySize]byte)
	defer relayBuffers.Put(buffer)
	if _, plain := from.(*socket.Conn); plain {
		from, to = socket.Unwrap(from), socket.Unwrap(to)
	}
	rest := int64(size - len(held))
	copied, err := io.CopyBuffer(to, io.LimitReader(from, rest), buffer[:])
	if err == nil && copied < rest {
		err = io.ErrUnexpectedEOF
	}
	return err
}

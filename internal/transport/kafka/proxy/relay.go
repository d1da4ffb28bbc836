package proxy

import (
	"bufio"
	"io"
	"net"
	"sync"

	"contractgateway/internal/transport/kafka/socket"
)

// relaySize is one TLS record. A peer that stalls holds that much, outside the budget.
const relaySize = 16 << 10

var relayBuffers = sync.Pool{New: func() any { return new([relaySize]byte) }}

// relay copies size bytes from a socket and its reader. Between plain sockets
// the kernel moves what the reader does not already hold.
func relay(to net.Conn, reader *bufio.Reader, from net.Conn, size int) error {
	held, _ := reader.Peek(min(size, reader.Buffered())) // It is buffered.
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

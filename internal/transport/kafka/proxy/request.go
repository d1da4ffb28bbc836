package proxy

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/transport/budget"
	"contractgateway/internal/transport/kafka/socket"
)

const (
	// lengthSize is the size of the length field that starts every request and response.
	lengthSize = 4
	// requestHeaderSize covers a request's length, API key, version and correlation id.
	requestHeaderSize = 12
)

var (
	errStopping = errors.New("the connection takes no more requests")
	// errPartialRequest means that the broker got only part of a request, and so will never respond to it.
	errPartialRequest = errors.New("only part of a request was forwarded")
)

// requestHeader is the start of a request, which is the same in every version.
type requestHeader struct {
	// size includes the length field.
	size        int
	key         kmsg.Key
	version     int16
	correlation int32
}

// allowedBeforeLogin reports whether a broker serves the request to a client that has not logged in.
func (h requestHeader) allowedBeforeLogin() bool {
	return h.key == kmsg.ApiVersions || h.key == kmsg.SASLHandshake || h.key == kmsg.SASLAuthenticate
}

// awaitRequest returns once a request has begun to arrive.
func (c *conn) awaitRequest() error {
	for {
		if err := c.client.SetReadDeadline(time.Now().Add(c.proxy.options.Limits.IdleTimeout)); err != nil {
			return err
		}
		if c.stopping.Load() {
			return errStopping
		}
		// A client that waits for a response, as in a long rebalance, is not idle.
		if _, err := c.requests.Peek(lengthSize); !timedOut(err) || c.idle() {
			return err
		}
	}
}

func (c *conn) readHeader() (requestHeader, error) {
	if err := c.awaitRequest(); err != nil {
		return requestHeader{}, err
	}
	start, _ := c.requests.Peek(lengthSize) // awaitRequest has buffered these bytes.
	length, limit := int64(int32(binary.BigEndian.Uint32(start))), c.proxy.options.Limits.MaxRequest
	switch {
	case length < requestHeaderSize-lengthSize:
		return requestHeader{}, badRequest("a request states a length of %d bytes; check that this is a Kafka client", length)
	case length > limit:
		return requestHeader{}, badRequest("a request of %d bytes is over the limit of %d; send less at once, or raise limits.max_request", length, limit)
	}
	start, err := c.requests.Peek(requestHeaderSize)
	if err != nil {
		return requestHeader{}, err
	}
	return requestHeader{
		size:        lengthSize + int(length),
		key:         kmsg.Key(binary.BigEndian.Uint16(start[4:])),
		version:     int16(binary.BigEndian.Uint16(start[6:])),
		correlation: int32(binary.BigEndian.Uint32(start[8:])),
	}, nil
}

// nextRequest reads one request, and forwards it or queues it to be forwarded.
func (c *conn) nextRequest() error {
	h, err := c.readHeader()
	if err != nil {
		return err
	}
	beforeLogin := h.allowedBeforeLogin()
	limit := c.proxy.options.Limits.MaxRequestBeforeAuth
	large := int64(h.size-lengthSize) > limit
	if beforeLogin && large {
		return badRequest("a %s request of %d bytes is over the limit of %d; raise limits.max_request_before_auth", h.key.Name(), h.size, limit)
	}
	if h.key == kmsg.ApiVersions && h.version > maxVersion(h.key) {
		return c.respondInstead(h, tooNewVersions())
	}
	if err := checkVersion(h); err != nil {
		return err
	}
	if err := c.dial(); err != nil {
		return err
	}
	if !beforeLogin {
		if err := c.borrowLogin(); err != nil {
			return err
		}
	}
	if large || h.key == kmsg.Produce {
		if err := c.ensureAuthenticated(); err != nil {
			return err
		}
	}
	switch h.key {
	case kmsg.Produce:
		return c.produce(h)
	case kmsg.SASLHandshake, kmsg.SASLAuthenticate:
		return c.login(h)
	case kmsg.ApiVersions:
		c.noteSoftware(h)
	}
	return c.stream(h)
}

// readWhole reads a whole request into a buffer from the memory budget.
func (c *conn) readWhole(h requestHeader, purpose budget.Purpose) (budget.Lease, error) {
	frame, err := c.proxy.budget.Take(c.ctx, purpose, h.size)
	if err != nil {
		return frame, err
	}
	if c.requests.Buffered() < h.size {
		// Check ctx too, because this deadline may replace the one that stopReading has just set.
		err = cmp.Or(c.client.SetReadDeadline(transferDeadline(h.size)), c.ctx.Err())
	}
	if err == nil {
		_, err = io.ReadFull(c.requests, frame.Bytes)
	}
	if err != nil {
		frame.Release()
	}
	if timedOut(err) && !c.stopping.Load() {
		err = badRequest("a request of %d bytes stalled; check the client's network", h.size)
	}
	return frame, err
}

// stream passes a request to the broker as it arrives.
func (c *conn) stream(h requestHeader) error {
	if err := c.await(c.forwardedAll); err != nil {
		return err
	}
	if err := c.enter(); err != nil {
		return err
	}
	c.expect(&exchange{requestHeader: h})
	err := c.broker.SetWriteDeadline(time.Now().Add(c.proxy.options.Limits.IdleTimeout))
	if err == nil {
		err = relay(c.broker, c.requests, c.client, h.size)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errPartialRequest, err)
	}
	return nil
}

// respondInstead discards a request, and queues the gateway's own response to it.
func (c *conn) respondInstead(h requestHeader, response kmsg.Response) error {
	if _, err := c.requests.Discard(h.size); err != nil {
		return err
	}
	return c.submit(&exchange{requestHeader: h, response: response})
}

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

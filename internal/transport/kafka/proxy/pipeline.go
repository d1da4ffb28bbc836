package proxy

import (
	"bytes"
	"math"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/transport/budget"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/socket"
)

const (
	// maxPending bounds the requests of a connection that have been read and still await their responses.
	maxPending = 256
	// maxJoined is the size up to which copying a request's pieces together is cheaper than writev.
	maxJoined = 64 << 10
)

// exchange is one request, from when it is read until its response is sent.
type exchange struct {
	requestHeader
	// frame is the request, until it is forwarded.
	frame budget.Lease
	// At most one of the remaining fields is set. If none is, the broker's response is relayed.
	produce *produceRequest
	// response is set if the gateway responds by itself, and forwards nothing.
	response kmsg.Response
	// internal is set for a request that the gateway itself sends. The client sees nothing of it.
	internal *internalRequest
}

// local reports whether the gateway responds without sending the broker anything. It is valid after prepare.
func (x *exchange) local() bool { return x.response != nil || x.produce != nil && x.produce.local }

// hasWrites reports whether dead letters or ledger entries must be written before the request is forwarded.
func (x *exchange) hasWrites() bool { return x.produce != nil && x.produce.writing }

// pipeline keeps a connection's exchanges in order. An exchange leaves a queue only after it has been handled,
// so an empty queue means that no goroutine is writing to the socket that the queue feeds.
type pipeline struct {
	mu sync.Mutex
	// held is the queue of exchanges to be forwarded. awaited is the queue of those that await a response.
	held, awaited []*exchange
	pending       int
	// dropping is set once an exchange could not be forwarded. No later exchange may be forwarded then.
	dropping atomic.Bool
	// progress wakes the goroutine that reads requests.
	progress chan struct{}
}

func (p *pipeline) requestsInFlight() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.pending
}

func (p *pipeline) idle() bool { return p.requestsInFlight() == 0 }

func (p *pipeline) forwardedAll() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.held) == 0
}

func (p *pipeline) wake() {
	select {
	case p.progress <- struct{}{}:
	default:
	}
}

// await waits until done returns true, and checks again whenever the pipeline makes progress. Only the goroutine
// that reads requests may call it.
func (c *conn) await(done func() bool) error {
	for !done() {
		select {
		case <-c.progress:
		case <-c.ctx.Done():
			return c.ctx.Err()
		}
	}
	return nil
}

// awaitMore is await for a request that is yet to be forwarded. It fails if the connection stops forwarding.
func (c *conn) awaitMore(done func() bool) error {
	dropping := false
	err := c.await(func() bool {
		dropping = c.dropping.Load()
		return dropping || done()
	})
	if dropping {
		return errStopping
	}
	return err
}

// enter counts one more exchange as pending. It waits while maxPending are.
func (c *conn) enter() error {
	return c.awaitMore(func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.pending == maxPending {
			return false
		}
		c.pending++
		return true
	})
}

// leave counts one exchange as finished.
func (p *pipeline) leave() {
	p.mu.Lock()
	p.pending--
	p.mu.Unlock()
	p.wake()
}

// submit takes ownership of an exchange, and forwards it after all earlier ones.
func (c *conn) submit(x *exchange) error {
	if err := c.enter(); err != nil {
		x.frame.Release()
		return err
	}
	c.mu.Lock()
	first := len(c.held) == 0
	if first && !x.hasWrites() {
		c.mu.Unlock()
		c.forward(x)
		return nil
	}
	parked := c.proxy.budget.Park(&x.frame, &c.share)
	c.held = append(c.held, x)
	c.mu.Unlock()
	if first {
		c.workers.Go(func() {
			for x != nil {
				c.catchPanic(func() { c.forward(x) })
				x = c.advance(&c.held, func(*exchange) bool { return true })
			}
		})
	}
	if !parked {
		// The request holds memory that all producers share, so read no more requests until it is forwarded.
		return c.await(c.forwardedAll)
	}
	return nil
}

// advance removes a queue's first exchange. It returns the next exchange if wanted accepts it, or else nil.
func (p *pipeline) advance(queue *[]*exchange, wanted func(*exchange) bool) *exchange {
	defer p.wake()
	p.mu.Lock()
	defer p.mu.Unlock()
	*queue = slices.Delete(*queue, 0, 1)
	if len(*queue) > 0 && wanted((*queue)[0]) {
		return (*queue)[0]
	}
	return nil
}

// forward sends a request to the broker, or queues the gateway's own response to it.
func (c *conn) forward(x *exchange) {
	// Take the frame out of x first: once the broker has the request, x belongs to the goroutine that reads responses.
	frame := x.frame
	x.frame = budget.Lease{}
	defer frame.Release()

	rewritten, err := c.prepare(x, frame.Bytes)
	if err != nil {
		c.report(err)
		c.dropping.Store(true)
		c.stopReading()
		c.leave()
		return
	}
	acksZero, local := x.produce != nil && x.produce.acks == 0, x.local()
	if !acksZero && c.expect(x) {
		err = c.respondLocally(x)
		c.leave()
	}
	if !local {
		err = c.send(frame.Bytes, rewritten)
	}
	if acksZero {
		c.finishAcksZero(x.produce, err == nil)
		c.leave()
	}
	if err != nil {
		c.cancel(c.explainWriteError(err))
	}
}

// prepare returns the bytes to send in place of frame, if they differ.
func (c *conn) prepare(x *exchange, frame []byte) (net.Buffers, error) {
	switch {
	case c.dropping.Load() || c.ctx.Err() != nil:
		return nil, errStopping
	case x.produce != nil:
		return c.prepareProduce(x.produce, frame), nil
	case x.internal != nil:
		return net.Buffers{ownRequests.AppendRequest(nil, x.internal.request, ownCorrelation)}, nil
	}
	return nil, nil
}

func (c *conn) send(frame []byte, rewritten net.Buffers) error {
	err := c.broker.SetWriteDeadline(transferDeadline(len(frame)))
	switch {
	case err != nil:
	case rewritten == nil:
		_, err = c.broker.Write(frame)
	case len(frame) <= maxJoined:
		_, err = c.broker.Write(bytes.Join(rewritten, nil))
	default:
		pieces := rewritten // The copy keeps rewritten from escaping to the heap in the other cases.
		_, err = pieces.WriteTo(socket.Unwrap(c.broker))
	}
	return err
}

// expect queues an exchange for its response. If the response is the gateway's own and the queue is empty,
// expect reports true instead, and the caller must send the response.
func (p *pipeline) expect(x *exchange) (due bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.awaited) == 0 && x.local() {
		return true
	}
	p.awaited = append(p.awaited, x)
	return false
}

// oldest returns the exchange that the broker's next response belongs to, or nil.
func (p *pipeline) oldest() *exchange {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.awaited) == 0 {
		return nil
	}
	return p.awaited[0]
}

// ownCorrelation is the correlation id of internal requests. Clients count theirs up from zero.
const ownCorrelation = math.MinInt32

// internalRequest is a request that the gateway itself sends on a client's broker connection.
type internalRequest struct {
	request  kmsg.Request
	response kmsg.Response
	done     atomic.Bool
}

var ownRequests = kmsg.NewRequestFormatter(kmsg.FormatterClientID(client.ClientID))

// roundTrip sends a request on the client's broker connection, and so under the client's identity, and waits for
// the response.
func roundTrip[Response kmsg.Response](c *conn, request kmsg.Request) (Response, error) {
	var none Response
	q := &internalRequest{request: request, response: request.ResponseKind()}
	h := requestHeader{key: kmsg.Key(request.Key()), version: request.GetVersion(), correlation: ownCorrelation}
	if err := c.submit(&exchange{requestHeader: h, internal: q}); err != nil {
		return none, err
	}
	if err := c.awaitMore(q.done.Load); err != nil {
		return none, err
	}
	return q.response.(Response), nil
}

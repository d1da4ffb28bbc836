package proxy

import (
	"bytes"
	"net"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/transport/budget"
	"contractgateway/internal/transport/kafka/socket"
)

const (
	// maxPending bounds a connection's requests that are read and not yet answered.
	maxPending = 256
	// maxJoined is the size up to which copying a request's pieces together is cheaper than writev.
	maxJoined = 64 << 10
)

// exchange is one request, from when it is read until it is answered.
type exchange struct {
	head
	// frame is the request, until it is forwarded.
	frame budget.Lease
	// At most one of the rest is set. With none, the broker's answer is relayed.
	produce *produce
	// answer is the gateway's own, and nothing is forwarded.
	answer kmsg.Response
	// question is the gateway's own, and the client sees nothing of it.
	question *question
}

// local reports whether an exchange that has passed forwarding left nothing for the broker.
func (x *exchange) local() bool { return x.answer != nil || x.produce != nil && x.produce.local }

// waits reports whether an exchange has writes to wait for before it is forwarded.
func (x *exchange) waits() bool { return x.produce != nil && x.produce.waits }

// pipeline keeps a connection's exchanges in order. Each leaves a queue only
// once it is dealt with, so that an empty queue means that nobody is writing
// to the socket behind it.
type pipeline struct {
	mu sync.Mutex
	// held waits to be forwarded, and awaited to be answered.
	held, awaited []*exchange
	pending       int
	// dropping is set once an exchange could not be forwarded. None may follow it.
	dropping bool
	// progress wakes the goroutine that reads requests.
	progress chan struct{}
}

func (p *pipeline) idle() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.pending == 0
}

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

// await waits until the pipeline's progress has made done true. Only the
// goroutine that reads requests may call it.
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

// awaitMore is await for a request that is still to be forwarded. It fails once none can be.
func (c *conn) awaitMore(done func() bool) error {
	dropping := false
	err := c.await(func() bool {
		c.mu.Lock()
		dropping = c.dropping
		c.mu.Unlock()
		return dropping || done()
	})
	if dropping {
		return errStopping
	}
	return err
}

// enter counts one more exchange as pending, once there is room.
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

// leave ends an exchange.
func (p *pipeline) leave() {
	p.mu.Lock()
	p.pending--
	p.mu.Unlock()
	p.wake()
}

// submit takes over an exchange, and forwards it as soon as its turn has come.
func (c *conn) submit(x *exchange) error {
	if err := c.enter(); err != nil {
		x.frame.Release()
		return err
	}
	c.mu.Lock()
	first := len(c.held) == 0
	if first && !x.waits() {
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
				c.guard(func() { c.forward(x) })
				x = c.advance(&c.held, func(*exchange) bool { return true })
			}
		})
	}
	if !parked {
		// It takes room from every other producer, so no more may pile up behind it.
		return c.await(c.forwardedAll)
	}
	return nil
}

// advance removes a queue's first exchange, and returns the next if it is wanted.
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

// forward sends an exchange to the broker, or puts its local answer in line.
func (c *conn) forward(x *exchange) {
	// Once the broker has the request, x belongs to whoever reads the answer.
	frame := x.frame
	x.frame = budget.Lease{}
	defer frame.Release()

	rewritten, err := c.prepare(x, frame.Bytes)
	if err != nil {
		c.report(err)
		c.mu.Lock()
		c.dropping = true
		c.mu.Unlock()
		c.stopReading()
		c.leave()
		return
	}
	silent, local := x.produce != nil && x.produce.acks == 0, x.local()
	if !silent && c.expect(x) {
		err = c.answerLocally(x)
		c.leave()
	}
	if !local {
		err = c.send(frame.Bytes, rewritten)
	}
	if silent {
		c.settleSilent(x.produce, err == nil)
		c.leave()
	}
	if err != nil {
		c.cancel(c.explainWrite(err))
	}
}

// prepare returns the bytes to send in place of frame, if they differ.
func (c *conn) prepare(x *exchange, frame []byte) (net.Buffers, error) {
	c.mu.Lock()
	dropping := c.dropping
	c.mu.Unlock()
	switch {
	case dropping || c.ctx.Err() != nil:
		return nil, errStopping
	case x.produce != nil:
		return c.release(x.produce, frame), nil
	case x.question != nil:
		return net.Buffers{ownRequests.AppendRequest(nil, x.question.request, ownCorrelation)}, nil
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
		pieces := rewritten // Only this copy escapes.
		_, err = pieces.WriteTo(socket.Unwrap(c.broker))
	}
	return err
}

// expect puts an exchange in line for its answer. It reports true instead for
// a local answer with nothing before it, which the caller must give.
func (p *pipeline) expect(x *exchange) (due bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.awaited) == 0 && x.local() {
		return true
	}
	p.awaited = append(p.awaited, x)
	return false
}

// oldest is the exchange that the broker answers next, or nil.
func (p *pipeline) oldest() *exchange {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.awaited) == 0 {
		return nil
	}
	return p.awaited[0]
}

package ledger

import (
	"context"
	"sync"

	"contractgateway/internal/base/panics"
)

// coalescer combines concurrent callers' inputs into one request to Kafka. A caller only joins a request that
// has not been sent yet, so a response is never older than the call. Callers block, which bounds the queue.
type coalescer[In, Out any] struct {
	call func(inputs []In) (Out, error)

	mu      sync.Mutex
	next    *coalescedCall[In, Out]
	running bool
}

type coalescedCall[In, Out any] struct {
	inputs []In
	done   chan struct{}
	out    Out
	err    error
}

func (s *coalescer[In, Out]) do(ctx context.Context, inputs ...In) (Out, error) {
	s.mu.Lock()
	if s.next == nil {
		s.next = &coalescedCall[In, Out]{done: make(chan struct{})}
	}
	r := s.next
	r.inputs = append(r.inputs, inputs...)
	if !s.running {
		s.running = true
		go s.run()
	}
	s.mu.Unlock()

	select {
	case <-r.done:
		return r.out, r.err
	case <-ctx.Done():
		var zero Out
		return zero, ctx.Err()
	}
}

func (s *coalescer[In, Out]) run() {
	for {
		s.mu.Lock()
		r := s.next
		s.next, s.running = nil, r != nil
		s.mu.Unlock()
		if r == nil {
			return
		}
		r.err = panics.Catch(func() (err error) {
			r.out, err = s.call(r.inputs)
			return err
		})
		close(r.done)
	}
}

package budget

import (
	"context"
	"slices"
	"sync"
	"weak"
)

// lane is a first-come, first-served semaphore over bytes, which Lease.Charge may overdraw. A buffer larger than
// the whole lane is granted once the lane is empty.
type lane struct {
	size int64

	mu   sync.Mutex
	used int64
	// waiting needs no bound, because each connection has at most two goroutines that can wait here.
	waiting []*waiter
	// spare is the large buffer that was released last, until the garbage collector frees it.
	spare weak.Pointer[[]byte]
}

type waiter struct {
	size    int64
	granted chan struct{}
}

func (l *lane) fits(size int64) bool { return l.used == 0 || l.used+size <= l.size }

func (l *lane) tryTake(size int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	fits := len(l.waiting) == 0 && l.fits(size)
	if fits {
		l.used += size
	}
	return fits
}

func (l *lane) take(ctx context.Context, size int64) error {
	l.mu.Lock()
	if len(l.waiting) == 0 && l.fits(size) {
		l.used += size
		l.mu.Unlock()
		return nil
	}
	w := &waiter{size, make(chan struct{})}
	l.waiting = append(l.waiting, w)
	l.mu.Unlock()

	select {
	case <-w.granted:
		return nil
	case <-ctx.Done():
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if at := slices.Index(l.waiting, w); at >= 0 {
		l.waiting = slices.Delete(l.waiting, at, at+1)
	} else {
		l.used -= size
	}
	l.grant()
	return ctx.Err()
}

func (l *lane) change(by int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.used += by
	l.grant()
}

func (l *lane) grant() {
	for len(l.waiting) > 0 && l.fits(l.waiting[0].size) {
		l.used += l.waiting[0].size
		close(l.waiting[0].granted)
		l.waiting[0], l.waiting = nil, l.waiting[1:]
	}
}

// reuse returns the spare buffer if it has between size and twice size bytes, or else a new buffer. Without
// reuse, a flood of large requests would leave several times the lane's size in garbage.
func (l *lane) reuse(size int) *[]byte {
	l.mu.Lock()
	spare := l.spare.Value()
	l.spare = weak.Pointer[[]byte]{}
	l.mu.Unlock()
	if spare != nil && len(*spare) >= size && len(*spare)/2 <= size {
		return spare
	}
	return new(make([]byte, size))
}

func (l *lane) offer(buffer *[]byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spare = weak.Make(buffer)
}

func (l *lane) held() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.used
}

// Package quota shares a fixed amount of something, such as memory, among keys,
// such as topics, so that no single key can take all of it.
package quota

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// Quota is a weighted semaphore that also has a smaller limit for each key. It remembers a
// key only while the key holds or waits for something.
type Quota struct {
	total  *semaphore.Weighted
	perKey int64

	mu     sync.Mutex
	shares map[string]*share
}

type share struct {
	*semaphore.Weighted
	// wanted is the amount that the key holds plus the amount that it waits for.
	wanted int64
}

// New returns a quota of total, of which one key may hold perKey.
func New(total, perKey int64) *Quota {
	return &Quota{total: semaphore.NewWeighted(total), perKey: perKey, shares: map[string]*share{}}
}

// Acquire waits until it can take n for the key, or until ctx ends. n must not exceed
// perKey. A key that is at its limit does not delay other keys.
func (q *Quota) Acquire(ctx context.Context, key string, n int64) error {
	if !q.take(key, n, func(s *semaphore.Weighted) bool { return s.Acquire(ctx, n) == nil }) {
		return ctx.Err()
	}
	return nil
}

// TryAcquire takes n if it can do so without waiting.
func (q *Quota) TryAcquire(key string, n int64) bool {
	return q.take(key, n, func(s *semaphore.Weighted) bool { return s.TryAcquire(n) })
}

// Release gives back all or a part of what the key holds.
func (q *Quota) Release(key string, n int64) {
	if n > 0 {
		q.total.Release(n)
		q.want(key, -n).Release(n)
	}
}

func (q *Quota) take(key string, n int64, acquire func(*semaphore.Weighted) bool) bool {
	own := q.want(key, n)
	if acquire(own.Weighted) {
		if acquire(q.total) {
			return true
		}
		own.Release(n)
	}
	q.want(key, -n)
	return false
}

// want adds change to the key's wanted amount, and returns the key's share.
func (q *Quota) want(key string, change int64) *share {
	q.mu.Lock()
	defer q.mu.Unlock()
	own := q.shares[key]
	if own == nil {
		own = &share{Weighted: semaphore.NewWeighted(q.perKey)}
		q.shares[key] = own
	}
	own.wanted += change
	if own.wanted == 0 {
		delete(q.shares, key)
	}
	return own
}

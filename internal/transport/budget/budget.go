// Package budget lends buffers out of a fixed amount of memory, and makes callers wait when it is used up.
//
// The memory is split into lanes by the purpose and size of a buffer. So a flood of huge requests never delays a
// small one, and a caller that holds a request while it waits for a decompression buffer cannot deadlock. A
// request that waits for other writes can be parked: moved to a separate lane, where it delays no new request.
package budget

import (
	"context"
	"math/bits"
	"sync"
	"sync/atomic"
)

// Purpose is what a buffer will hold.
type Purpose int

const (
	// Request is a Produce request.
	Request Purpose = iota
	// Plain is decompressed records.
	Plain
	// Response is a broker's response that must be rewritten.
	Response
	// Fetched is a Response that holds records. Its consumer may be slow to read it, so it stays out of the lane
	// that producers' Metadata responses need.
	Fetched
)

const (
	smallRequest = 128 << 10
	// Buffers from minPooled to maxPooled come in powers of two, and are reused.
	minPooled = 1 << 10
	maxPooled = 4 << 20
)

// Budget is a fixed amount of memory to lend from. It is safe for concurrent use.
type Budget struct {
	requests  [3]lane
	plains    [2]lane
	responses [2]lane
	parked    lane
}

// New splits total bytes into lanes. The largest request must fit in a quarter of total, and so must its
// decompressed records. A tenth is left for what Lease.Charge adds.
func New(total int64) *Budget {
	return &Budget{
		requests:  [3]lane{{size: total / 16}, {size: total / 8}, {size: total / 4}},
		plains:    [2]lane{{size: total / 16}, {size: total / 4}},
		responses: [2]lane{{size: total / 32}, {size: total / 16}},
		parked:    lane{size: total / 16},
	}
}

func (b *Budget) lane(purpose Purpose, size int) *lane {
	class := 0
	if size > maxPooled || purpose == Fetched {
		class = 1
	}
	switch {
	case purpose == Plain:
		return &b.plains[class]
	case purpose == Response, purpose == Fetched:
		return &b.responses[class]
	case size <= smallRequest:
		return &b.requests[0]
	default:
		return &b.requests[1+class]
	}
}

// Held is the number of bytes on loan.
func (b *Budget) Held() int64 {
	held := b.parked.held()
	for _, lanes := range [][]lane{b.requests[:], b.plains[:], b.responses[:]} {
		for i := range lanes {
			held += lanes[i].held()
		}
	}
	return held
}

// Lease is a borrowed buffer. The zero Lease holds nothing.
type Lease struct {
	// Bytes has the requested length. It is not zeroed.
	Bytes []byte

	lane    *lane
	charged int64
	pooled  *[]byte
	// share is set once the lease is parked.
	share *Share
}

var pools [bits.UintSize]sync.Pool

// Take returns a buffer of size bytes. It waits behind earlier callers until there is room, or until ctx ends.
func (b *Budget) Take(ctx context.Context, purpose Purpose, size int) (Lease, error) {
	class := bits.Len(uint(max(size, minPooled) - 1))
	l := Lease{lane: b.lane(purpose, size), charged: 1 << class}
	if size > maxPooled {
		l.charged = int64(size)
	}
	if err := l.lane.take(ctx, l.charged); err != nil {
		return Lease{}, err
	}
	if size > maxPooled {
		l.pooled = l.lane.reuse(size)
		l.Charge(len(*l.pooled) - size)
	} else {
		l.pooled, _ = pools[class].Get().(*[]byte)
	}
	if l.pooled == nil {
		l.pooled = new(make([]byte, 1<<class))
	}
	l.Bytes = (*l.pooled)[:size:size]
	return l, nil
}

// Charge adds memory that the holder allocated by itself to the lease. It never waits, but may make later
// callers of Take wait.
func (l *Lease) Charge(size int) {
	l.charged += int64(size)
	l.lane.change(int64(size))
	if l.share != nil {
		l.share.parked.Add(int64(size))
	}
}

// Share counts the memory that one connection has parked. The zero Share is ready to use.
type Share struct{ parked atomic.Int64 }

// sharesOfParked is how many connections it takes to fill the parking lane.
const sharesOfParked = 4

// Park moves a lease to the parking lane, which frees its room in its own lane. It reports false if the parking
// lane, or the connection's share of it, is full. A lease that is already parked stays so.
func (b *Budget) Park(l *Lease, share *Share) bool {
	if l.lane == nil || l.share != nil {
		return true
	}
	if share.parked.Load()+l.charged > b.parked.size/sharesOfParked || !b.parked.tryTake(l.charged) {
		return false
	}
	share.parked.Add(l.charged)
	l.lane.change(-l.charged)
	l.lane, l.share = &b.parked, share
	return true
}

// Release returns the buffer to the budget. A second call does nothing.
func (l *Lease) Release() {
	if l.lane == nil {
		return
	}
	if len(*l.pooled) > maxPooled {
		l.lane.offer(l.pooled)
	} else {
		pools[bits.Len(uint(len(*l.pooled)-1))].Put(l.pooled)
	}
	if l.share != nil {
		l.share.parked.Add(-l.charged)
	}
	l.lane.change(-l.charged)
	*l = Lease{}
}

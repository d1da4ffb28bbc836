package budget

import (
	"context"
	"testing"
	"testing/synctest"
)

const total = 64 << 20

// borrow starts a borrower, and lets it get as far as it can.
func borrow(ctx context.Context, b *Budget, purpose Purpose, size int) chan Lease {
	granted := make(chan Lease, 1)
	go func() {
		if lease, err := b.Take(ctx, purpose, size); err == nil {
			granted <- lease
		}
	}()
	synctest.Wait()
	return granted
}

func TestLargeRequestsWaitInTurnAndSmallOnesPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(total)
		first := <-borrow(t.Context(), b, Request, 10<<20)
		impatient, giveUp := context.WithCancel(t.Context())
		second, third := borrow(impatient, b, Request, 10<<20), borrow(t.Context(), b, Request, 5<<20)
		small, room := borrow(t.Context(), b, Request, 16<<10), borrow(t.Context(), b, Plain, total/4)
		if len(second)+len(third) != 0 || len(small)+len(room) != 2 {
			t.Fatalf("granted: second %d, third %d, small %d, room %d; want only the last two", len(second), len(third), len(small), len(room))
		}
		giveUp()
		for _, lease := range []Lease{<-third, first, <-small, <-room} {
			lease.Release()
			lease.Release()
		}
		if b.Held() != 0 {
			t.Errorf("%d bytes are still on loan", b.Held())
		}
	})
}

func TestChargeHoldsBackLaterBorrowers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(total)
		first := <-borrow(t.Context(), b, Request, 100)
		first.Charge(total)
		second := borrow(t.Context(), b, Request, 100)
		if len(second) != 0 {
			t.Fatal("a borrower passed an overdrawn lane")
		}
		first.Release()
		if lease := <-second; len(lease.Bytes) != 100 || cap(lease.Bytes) != 100 {
			t.Errorf("the buffer has length %d and capacity %d, want 100", len(lease.Bytes), cap(lease.Bytes))
		}
	})
}

func TestBorrowerLargerThanItsLaneGoesAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(total)
		if first, second := borrow(t.Context(), b, Response, 8<<20), borrow(t.Context(), b, Response, 8<<20); len(first) != 1 || len(second) != 0 {
			t.Errorf("granted: first %d, second %d; want only the first", len(first), len(second))
		}
	})
}

func TestParkingIsBoundedForEachAndForAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(total)
		var parked []Lease
		park := func(share *Share) bool {
			lease := <-borrow(t.Context(), b, Request, 1<<20)
			if !b.Park(&lease, share) {
				lease.Release()
				return false
			}
			parked = append(parked, lease)
			return true
		}
		shares := make([]Share, sharesOfParked+1)
		for i := range shares {
			if first, second := park(&shares[i]), park(&shares[i]); first != (i < sharesOfParked) || second {
				t.Fatalf("connection %d parked its first request: %t, and its second: %t", i, first, second)
			}
		}
		if held := b.requests[1].held(); held != 0 || b.Held() != sharesOfParked<<20 {
			t.Errorf("%d bytes are held in the requests' lane, and %d in all", held, b.Held())
		}
		parked[0].Release()
		if !park(&shares[0]) {
			t.Error("a released lease still counts against its share")
		}
	})
}

func TestLargeBufferIsReusedAndCountedWhole(t *testing.T) {
	b := New(total)
	take := func(size int) Lease {
		lease, err := b.Take(t.Context(), Request, size)
		if err != nil || len(lease.Bytes) != size {
			t.Fatalf("got %d bytes (%v), want %d", len(lease.Bytes), err, size)
		}
		return lease
	}
	first := take(6 << 20)
	buffer := first.pooled // This keeps it from the collector.
	first.Release()
	if second := take(5 << 20); second.pooled != buffer || b.Held() != 6<<20 {
		t.Errorf("reused: %t, with %d bytes on loan", second.pooled == buffer, b.Held())
	}
	if take(5<<20).pooled == buffer {
		t.Error("one buffer was lent twice")
	}
}

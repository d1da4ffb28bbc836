package quota

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestOneKeyCannotTakeEverything(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := New(10, 6)
		if !q.TryAcquire("a", 6) || q.TryAcquire("a", 1) {
			t.Fatal("a key must get its share and no more")
		}
		waited := make(chan error)
		go func() { waited <- q.Acquire(t.Context(), "a", 2) }()
		synctest.Wait()
		if !q.TryAcquire("b", 4) {
			t.Fatal("a key that waits for its own share delays another")
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if q.Acquire(ctx, "c", 1) == nil {
			t.Fatal("the total was exceeded")
		}
		q.Release("a", 2)
		if err := <-waited; err != nil {
			t.Fatal(err)
		}
		q.Release("a", 6)
		q.Release("b", 4)
		if len(q.shares) > 0 || !q.total.TryAcquire(10) {
			t.Errorf("something is left: %v", q.shares)
		}
	})
}

package store_test

import (
	"testing"
	"time"

	"contractgateway/internal/state/store"
	"contractgateway/internal/state/store/storetest"
)

func TestLaterReplaysDoNotPushOutOneThatIsUnderWay(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	add := func(q store.Queries, at time.Time, running bool) (r store.Replay) {
		r = store.Replay{Topic: "orders", Updated: at, Running: running, Detail: []byte("{}")}
		var err error
		r.ID, err = q.AddReplay(ctx, r)
		must(t, err)
		_, err = q.SaveReplay(ctx, r)
		must(t, err)
		return r
	}
	long := add(s.Queries, watchStart, true)
	must(t, s.Tx(ctx, store.LockRules, func(q store.Queries) error {
		for range 101 {
			add(q, afterStart(1), false)
		}
		return q.StopReplay(ctx, long.ID)
	}))
	if stopping, err := s.SaveReplay(ctx, long); err != nil || !stopping {
		t.Errorf("the replay was not told to stop (%v)", err)
	}
	add(s.Queries, afterStart(61), false)
	if kept, err := s.Replays(ctx, "orders"); err != nil || len(kept) != 100 {
		t.Errorf("an hour after its last report %d replays are kept (%v), want 100", len(kept), err)
	}
}

package store_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"contractgateway/internal/state/store"
	"contractgateway/internal/state/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Each replica migrates, then reads a number and logs it. Only a lock that holds
// across connections keeps the numbers apart.
func TestReplicasStartTogetherAndTakeTurns(t *testing.T) {
	const replicas = 6
	location, ctx := storetest.Location(t), t.Context()
	var group errgroup.Group
	seen := make([]int64, replicas)
	for i := range replicas {
		s := storetest.OpenAt(t, location)
		group.Go(func() error {
			return s.Tx(ctx, store.LockRules, func(q store.Queries) (err error) {
				if seen[i], err = q.RulesGeneration(ctx); err != nil {
					return err
				}
				return q.RulesChanged(ctx)
			})
		})
	}
	must(t, group.Wait())
	distinct := map[int64]bool{}
	for _, generation := range seen {
		distinct[generation] = true
	}
	if len(distinct) != replicas {
		t.Errorf("the replicas read generations %v", seen)
	}
}

func TestAFailedTransactionLeavesNothing(t *testing.T) {
	s, ctx, refused := storetest.Open(t), t.Context(), errors.New("refused")
	err := s.Tx(ctx, store.LockRules, func(q store.Queries) error {
		must(t, q.Audit(ctx, store.AuditEntry{Action: "apply"}))
		return refused
	})
	if !errors.Is(err, refused) {
		t.Errorf("got %v", err)
	}
	if log, err := s.AuditLog(ctx, "", 10); err != nil || len(log) != 0 {
		t.Errorf("the log is %v (%v)", log, err)
	}
}

func TestAuditKeepsTextAsTextAndTimesAsTimes(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	at := time.Date(2026, 3, 1, 3, 0, 0, 5e6, time.UTC)
	must(t, s.Audit(ctx, store.AuditEntry{At: at, Actor: "'; DROP TABLE audit; --", Topic: "orders", Detail: "a\x00b\xff"}))
	must(t, s.Audit(ctx, store.AuditEntry{Topic: "refunds"}))
	log, err := s.AuditLog(ctx, "orders", 10)
	want := store.AuditEntry{ID: 1, At: at, Actor: "'; DROP TABLE audit; --", Topic: "orders", Detail: "a\uFFFDb\uFFFD"}
	if err != nil || len(log) != 1 || log[0] != want {
		t.Errorf("the log of orders is %v (%v)", log, err)
	}
	log, err = s.AuditLog(ctx, "", 1)
	if err != nil || len(log) != 1 || log[0] != (store.AuditEntry{ID: 2, Topic: "refunds"}) {
		t.Errorf("the newest entry is %v (%v)", log, err)
	}
}

func TestABadLocationIsRefusedWithoutItsPassword(t *testing.T) {
	for _, location := range []string{"postgres://u:hunter2%zz@db/x", "mysql://u:hunter2@db/x", "hunter2", "sqlite:"} {
		if _, err := store.Open(location); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", location, err)
		}
	}
}

func TestSQLiteOpensInAnyFolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new folder?a=1#100%", "gateway.db")
	must(t, storetest.OpenAt(t, "sqlite:"+path).RulesChanged(t.Context()))
	if generation, err := storetest.OpenAt(t, "sqlite://"+path).RulesGeneration(t.Context()); err != nil || generation != 1 {
		t.Errorf("the generation is %d (%v)", generation, err)
	}
}

package monitor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/store"
)

func TestABreachAcrossReplicasPagesOnceThoughTheHolderDies(t *testing.T) {
	withFleet(t, paged, func(f *fleet) {
		replicas := f.startMany(3)
		for _, r := range replicas {
			r.send(40, withNull)
		}
		during(2)
		f.want() // The incident is open, but its notice is not queued yet.
		first := holder(replicas)
		replicas[first].kill()
		replicas = slices.Delete(replicas, first, first+1)
		during(40)
		f.want("opened null_breach")

		second := holder(replicas)
		during(5, func() { replicas[1-second].send(100, withEmail) })
		replicas[second].stop()
		during(15, func() { replicas[1-second].send(100, withEmail) })
		during(2)
		f.want("opened null_breach", "resolved null_breach")
		f.wantTotal(tally.Sum{Accepted: 2120})
	})
}

// failWhile is a source that fails every pass while broken is set.
func failWhile(broken *atomic.Bool) []Source {
	return []Source{func(context.Context, store.Queries, time.Time, func(string, error)) (map[string][]incident.Finding, error) {
		if broken.Load() {
			return nil, errors.New("this release cannot read what is stored")
		}
		return nil, nil
	}}
}

func TestHoldersWhosePassesFailGiveWay(t *testing.T) {
	withFleet(t, paged, func(f *fleet) {
		var broken atomic.Bool
		f.sources = failWhile(&broken)
		replicas := f.startMany(2)
		during(2)
		broken.Store(true)
		replicas[0].send(1, withNumber)
		during(5)
		f.want()

		f.sources = nil
		replicas = append(replicas, f.start(f.TempDir()))
		during(4)
		f.want("opened violations")
		broken.Store(false)
		during(10, func() {
			if got := holder(replicas); got != 2 {
				f.Fatalf("replica %d watches, want the one that never failed", got)
			}
		})
	})
}

func TestAHolderThatHasRecoveredKeepsTheLease(t *testing.T) {
	withFleet(t, paged, func(f *fleet) {
		var broken atomic.Bool
		broken.Store(true)
		f.sources = failWhile(&broken)
		f.start(f.TempDir()).send(1, withNumber)
		during(3)
		broken.Store(false)
		during(12)
		f.want("opened violations", "resolved violations")
		now := time.Now()
		term, err := f.store.Lease(f.Context(), lease, "another", now, now.Add(time.Minute))
		must(f, err)
		if term != 0 {
			f.Error("another replica could take the lease")
		}
	})
}

func TestAHolderThatAloneCannotReachKafkaGivesWay(t *testing.T) {
	withFleet(t, cadence, func(f *fleet) {
		replicas := f.startMany(2)
		during(3, func() { replicas[0].send(1, withEmail) })
		first := holder(replicas)
		replicas[first].cutOff.Store(true)
		time.Sleep(maxTimeWithoutKafka - time.Second)
		f.want()
		if holder(replicas) != first {
			f.Error("the lease passed on too soon")
		}
		during(20)
		f.want("opened silence")
	})
}

func TestAnEnforcedBreachNeitherFlapsNorSticks(t *testing.T) {
	withFleet(t, nullSLA+", on_null_breach: enforce}", func(f *fleet) {
		r := f.start(f.TempDir())
		follow := func() {
			source := f.catalog.Source()
			breaches, err := f.store.Breaches(f.Context())
			must(f, err)
			source.Stored.Breaches = breaches
			must(f, f.catalog.Update(source, time.Now()))
			_, err = f.catalog.Tick(time.Now())
			must(f, err)
		}
		during(60, follow, func() { r.send(50, withNull) }, func() { r.send(50, withEmail) })
		f.want("opened null_breach")
		during(30, follow, func() { r.send(100, withEmail) })
		f.want("opened null_breach", "resolved null_breach")
		r.send(1, withNull)
		during(2)
		f.wantTotal(tally.Sum{Accepted: 6101, Diverted: 2900}) // Nulls are written to the topic for two seconds, and again at the end.
	})
}

func TestAMillionViolationsMakeOneNotice(t *testing.T) {
	withFleet(t, paged, func(f *fleet) {
		replicas := f.startMany(2)
		during(20, func() { replicas[0].send(25_000, withNumber) }, func() { replicas[1].send(25_000, withNumber) })
		during(15)
		f.want("opened violations", "resolved violations")
		f.wantTotal(tally.Sum{Diverted: 1_000_000})
	})
}

func TestTrafficOnOneReplicaIsNoSilence(t *testing.T) {
	withFleet(t, cadence, func(f *fleet) {
		replicas := f.startMany(3)
		during(1)
		busy := replicas[(holder(replicas)+1)%3]
		during(30, func() { busy.send(1, withEmail) })
		during(10)
		f.want()
		during(4)
		f.want("opened silence")
	})
}

func TestAStoreOutageCausesNoFalsePageAndLosesNoCount(t *testing.T) {
	withFleet(t, cadence+"\npolicy: {null_window: 10s}", func(f *fleet) {
		f.start(f.TempDir())
		during(1)
		data := f.TempDir()
		busy := f.start(data)
		send := func() { busy.send(1, withEmail) }
		during(5, send)
		restore := f.breakStore()
		during(30, send)
		busy.send(3, withNumber)
		during(30, send)
		busy.stop()
		must(f, os.WriteFile(filepath.Join(data, "counts-0.json"), []byte(`{"Replica":`), 0o600))
		busy = f.start(data)
		during(300, send)
		restore()
		during(20, send)
		during(2)
		f.want("opened violations", "resolved violations") // A problem during the outage is still reported.
		f.wantTotal(tally.Sum{Accepted: 385, Diverted: 3})
		if saved, _ := os.ReadDir(data); len(saved) != 1 {
			f.Errorf("the data folder holds %v, want only the damaged file", saved)
		}
	})
}

func TestCountsLostInAnOutageAreNeitherSilenceNorBypass(t *testing.T) {
	withFleet(t, cadence, func(f *fleet) {
		replicas := f.startMany(2)
		during(5, func() { replicas[1].send(1, withEmail) })
		restore := f.breakStore()
		during(60, func() { replicas[1].send(1, withEmail) })
		replicas[1].kill()
		restore()
		during(20)
		f.want()
		during(10)
		f.want("opened silence")
	})
}

func TestTimeWithoutGatewayOrKafkaIsNoSilence(t *testing.T) {
	withFleet(t, cadence, func(f *fleet) {
		r := f.start(f.TempDir())
		during(3, func() { r.send(1, withEmail) })
		r.stop()
		time.Sleep(time.Hour)
		f.start(f.TempDir())
		during(3)
		f.kafkaDown.Store(true)
		during(60)
		f.kafkaDown.Store(false)
		during(5)
		f.want()
		during(6)
		f.want("opened silence")
	})
}

func TestGrowthWithoutCountsIsABypass(t *testing.T) {
	withFleet(t, cadence, func(f *fleet) {
		r := f.start(f.TempDir())
		during(10, func() { r.send(1, withEmail) })
		during(30, func() { f.end.Add(1) })
		f.want("opened bypass")
		during(20, func() { r.send(1, withEmail) })
		f.want("opened bypass", "resolved bypass")
	})
}

func TestOtherSourcesJoinTheIncident(t *testing.T) {
	withFleet(t, paged, func(f *fleet) {
		var over atomic.Bool
		f.sources = []Source{func(context.Context, store.Queries, time.Time, func(string, error)) (map[string][]incident.Finding, error) {
			if over.Load() {
				return nil, nil
			}
			return map[string][]incident.Finding{"orders": {{Kind: "other", Severity: incident.Info}}}, nil
		}}
		f.start(f.TempDir()).send(1, withNumber)
		during(20)
		f.want("opened other violations")
		over.Store(true)
		during(1)
		f.want("opened other violations", "resolved other violations")
	})
}

func TestATopicThatCannotBeJudgedFailsNoPass(t *testing.T) {
	withFleet(t, paged, func(f *fleet) {
		var fixed atomic.Bool
		f.sources = []Source{func(ctx context.Context, q store.Queries, _ time.Time, fail func(string, error)) (map[string][]incident.Finding, error) {
			if fixed.Load() {
				return nil, nil
			}
			failure, err := q.Savepoint(ctx, func() error { panic("a bug that one topic meets") })
			fail("refunds", failure)
			return nil, err
		}}
		f.start(f.TempDir()).send(1, withNumber)
		during(5)
		f.want("opened unwatched", "opened violations")
		fixed.Store(true)
		during(1)
		f.want("opened unwatched", "opened violations", "resolved unwatched")
	})
}

func TestTheIntervalFollowsOnlyTheNumberOfTopics(t *testing.T) {
	const plain = "fields: {id: integer}\n"
	for _, c := range []struct {
		text   string
		topics int
		want   time.Duration
	}{
		{plain, 0, 2 * time.Second},
		{plain + "freshness: {every: 1h}", 1, 2 * time.Second},
		{plain + "freshness: {every: 4s}", 1, 2 * time.Second},
		{plain + "policy: {null_window: 1s}", 1, 2 * time.Second},
		{plain, 1000, 12 * time.Second},
	} {
		if got := (Options{Catalog: newCatalog(t, c.text, topicNames(c.topics)...)}).interval(); got != c.want {
			t.Errorf("%d topics with %q: %s, want %s", c.topics, c.text, got, c.want)
		}
	}
}

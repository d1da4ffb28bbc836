//go:build e2e

package chaos

import (
	"flag"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/catalog"
	"contractgateway/internal/e2e/audit"
	"contractgateway/internal/e2e/rig"
)

var (
	seed = flag.Uint64("seed", 1, "decides the records, and the order and length of the faults")
	full = flag.Bool("full", false, "run hundreds of faults over more than a million records")
)

func TestMain(m *testing.M) { rig.Main(m) }

func scaled(inShort, inFull int) int {
	if *full {
		return inFull
	}
	return inShort
}

// TestFaults runs its scenarios on one cluster, which some of them harm.
func TestFaults(t *testing.T) {
	t.Logf("seed %d", *seed)
	kafka := rig.StartCluster(t, rig.ClusterOptions{
		Brokers: 3, DedicatedController: true,
		// A killed broker is replaced, and can rejoin, only once its session has run out.
		Properties: map[string]string{"broker.session.timeout.ms": "5000", "broker.heartbeat.interval.ms": "500"},
	})
	// These replicas age while the other scenarios run.
	aged := newSite(t, site{kafka: kafka, spared: 1}, 3)

	t.Run("Storm", func(t *testing.T) { testStorm(t, kafka) })
	// These harm only their own replicas and topics.
	var together sync.WaitGroup
	for name, test := range map[string]func(*testing.T){
		"VerdictsChange":                     func(t *testing.T) { testVerdictsChange(t, kafka, false) },
		"VerdictsChangeWithEveryBatchLogged": func(t *testing.T) { testVerdictsChange(t, kafka, true) },
		"CheckerFailsWithoutLedger":          func(t *testing.T) { testCheckerFailsWithoutLedger(t, kafka) },
		"ShortLivedProducers":                func(t *testing.T) { testShortLivedProducers(t, kafka) },
		"OvertakenBatches":                   func(t *testing.T) { testOvertakenBatches(t, kafka) },
		"TransactionAfterRefusal":            func(t *testing.T) { testTransactionAfterRefusal(t, kafka) },
	} {
		together.Go(func() { t.Run(name, test) })
	}
	together.Wait()
	t.Run("SettledReplica", func(t *testing.T) { testSettledReplica(t, aged) })
	t.Run("DeletedLedger", func(t *testing.T) { testDeletedLedger(t, kafka) })
	t.Run("Checkpoints", func(t *testing.T) { testCheckpoints(t, kafka) })
	t.Run("UncleanElection", func(t *testing.T) { testUncleanElection(t, kafka) })
}

// weather runs traffic through a storm.
func (s *site) weather(t *testing.T, l load, doses ...dose) result {
	t.Helper()
	l.stopOnGap = true
	traffic := s.startTraffic(t, l)
	traffic.awaitEach(t)
	s.kafka.AwaitRecords(t, s.deadLetterTopic(), 1)
	s.storm(t, doses...)
	return traffic.finish(t)
}

func testStorm(t *testing.T, kafka *rig.Cluster) {
	r := newSite(t, site{kafka: kafka}, 3).weather(t, load{burst: scaled(50, 500), atLeast: scaled(5000, 340_000)},
		dose{kill, 2, 25}, dose{freeze, 2, 20}, dose{cut, 1, 20}, dose{loseAnswers, 2, 20},
		dose{moveLeaders, 2, 16}, dose{overtake, 0, 5}, dose{stopBroker, 1, 2}, dose{killBroker, 0, 2})
	must(t, r.flawless())
}

// For a while after it starts, a replica logs clean batches too. This scenario
// has one that is past that, as replicas mostly are.
func testSettledReplica(t *testing.T, s *site) {
	time.Sleep(time.Until(s.started.Add(catalog.DefaultTiming.Settle + time.Second)))
	r := s.weather(t, load{burst: 20},
		dose{kill, 1, 5}, dose{freeze, 1, 10}, dose{cut, 1, 5}, dose{loseAnswers, 2, 10}, dose{moveLeaders, 1, 5}, dose{overtake, 1, 3})
	must(t, r.flawless())
}

func testVerdictsChange(t *testing.T, kafka *rig.Cluster, logEveryBatch bool) {
	s := newSite(t, site{kafka: kafka, logEveryBatch: logEveryBatch, forbids: [2]bool{false, true}}, 3)
	doses := []dose{{flip, 2, 8}, {kill, 1, 6}, {cut, 1, 6}, {loseAnswers, 2, 8}}
	if logEveryBatch {
		doses = append(doses, dose{freeze, 2, 8})
	}
	r := s.weather(t, load{burst: 20, unknownShare: 0.1}, doses...)
	must(t, r.flawless())

	affected := map[string]bool{}
	for _, record := range r.sent {
		affected[string(record.Key)] = record.Fate == audit.Either
	}
	count := func(records []*kgo.Record) (n int) {
		for _, record := range records {
			if affected[string(record.Key)] {
				n++
			}
		}
		return n
	}
	landed, diverted := count(r.topic), count(r.letters)
	t.Logf("with an unknown field: %d in the topic, %d dead letters", landed, diverted)
	if landed == 0 || diverted == 0 {
		t.Error("the verdicts never differed")
	}
}

// The gateway is built with a cursor that keeps no ledger, and numbers each
// batch to follow whatever the broker holds.
func testCheckerFailsWithoutLedger(t *testing.T, kafka *rig.Cluster) {
	root, dir := rig.Root(t), t.TempDir()
	var binary string
	var err error
	var building sync.WaitGroup
	defer building.Wait()
	building.Go(func() {
		binary, err = rig.BuildAltered(dir, map[string]string{
			filepath.Join(root, "internal/kafka/ledger/cursor.go"):  filepath.Join(root, "internal/e2e/chaos/testdata/cursor.go"),
			filepath.Join(root, "internal/kafka/ledger/anchor.go"):  "",
			filepath.Join(root, "internal/kafka/ledger/retries.go"): "",
		})
	})
	s := newSite(t, site{kafka: kafka}, 3)
	building.Wait()
	must(t, err)
	for _, replica := range s.replicas {
		replica.Kill(t)
		replica.UseBinary(binary)
		replica.Start(t)
	}
	r := s.weather(t, load{burst: 20}, dose{kill, 1, 2}, dose{loseAnswers, 3, 6})
	t.Logf("the checker reports: %v", r.Err())
	if len(r.Faults[audit.Duplicated]) == 0 {
		t.Error("the checker finds no duplicate, so these faults prove nothing about the ledger")
	}
}

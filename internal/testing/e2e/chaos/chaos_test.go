//go:build e2e

package chaos

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/state/store/storetest"
	"contractgateway/internal/testing/e2e/audit"
	"contractgateway/internal/testing/e2e/rig"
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
	// These replicas age while the storm runs.
	aged := newSite(t, site{kafka: kafka, registry: storetest.StartPostgres(t).Database(t)}, 1)

	t.Run("Storm", func(t *testing.T) { testStorm(t, kafka) })
	// These harm only their own replicas and topics.
	var together sync.WaitGroup
	for name, test := range map[string]func(*testing.T){
		"FrozenReplica":             func(t *testing.T) { testFrozenReplica(t, aged) },
		"VerdictsChange":            func(t *testing.T) { testVerdictsChange(t, kafka) },
		"CheckerFailsWithoutLedger": func(t *testing.T) { testCheckerFailsWithoutLedger(t, kafka) },
		"ShortLivedProducers":       func(t *testing.T) { testShortLivedProducers(t, kafka) },
		"OvertakenBatches":          func(t *testing.T) { testOvertakenBatches(t, kafka) },
		"TransactionAfterRefusal":   func(t *testing.T) { testTransactionAfterRefusal(t, kafka) },
	} {
		together.Go(func() { t.Run(name, test) })
	}
	together.Wait()
	t.Run("DeletedLedger", func(t *testing.T) { testDeletedLedger(t, kafka) })
	t.Run("Checkpoints", func(t *testing.T) { testCheckpoints(t, kafka) })
	t.Run("OwnTopicsDown", func(t *testing.T) { testOwnTopicsDown(t, kafka) })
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
		dose{moveLeaders, 2, 16}, dose{overtake, 1, 5}, dose{stopBroker, 1, 2}, dose{killBroker, 0, 2})
	must(t, r.flawless())
}

func testVerdictsChange(t *testing.T, kafka *rig.Cluster) {
	s := newSite(t, site{kafka: kafka, forbids: [2]bool{false, true}}, 3)
	r := s.weather(t, load{burst: 20, unknownShare: 0.1},
		dose{flip, 2, 12}, dose{freeze, 3, 16}, dose{kill, 1, 8}, dose{cut, 1, 6}, dose{loseAnswers, 2, 10}, dose{moveLeaders, 0, 4})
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
	dir := t.TempDir()
	overlay := withoutLedger(t, dir)
	var binary string
	var err error
	var building sync.WaitGroup
	defer building.Wait()
	building.Go(func() { binary, err = rig.BuildAltered(dir, overlay) })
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

// withoutLedger returns an overlay in which testdata/cursor.go takes the place of some of the cursor's methods.
func withoutLedger(t *testing.T, dir string) map[string]string {
	t.Helper()
	ledger := filepath.Join(rig.Root(t), "internal/transport/kafka/ledger")
	overlay := map[string]string{filepath.Join(ledger, "forgetful.go"): filepath.Join(rig.Root(t), "internal/testing/e2e/chaos/testdata/cursor.go")}
	replaced := regexp.MustCompile(`(?m)^(func \(c \*Cursor\) )(Reconcile|Admit|Log|Map)\(`)
	for _, name := range []string{"cursor.go", "reconcile.go"} {
		text, err := os.ReadFile(filepath.Join(ledger, name))
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, name), replaced.ReplaceAll(text, []byte("${1}unused$2(")), 0o600))
		overlay[filepath.Join(ledger, name)] = filepath.Join(dir, name)
	}
	return overlay
}

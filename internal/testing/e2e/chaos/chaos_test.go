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

// TestFaults runs all scenarios on one Kafka cluster. The scenarios that disrupt the cluster run one at a time.
func TestFaults(t *testing.T) {
	t.Logf("seed %d", *seed)
	kafka := rig.StartCluster(t, rig.ClusterOptions{
		Brokers: 3, DedicatedController: true,
		// Only after a killed broker's session has expired do its partitions get new leaders, and only then can it
		// rejoin.
		Properties: map[string]string{"broker.session.timeout.ms": "5000", "broker.heartbeat.interval.ms": "500"},
	})
	// FrozenReplica needs replicas that have run for over a minute, so they start before the Storm scenario.
	aged := newDeployment(t, deployment{kafka: kafka, registry: storetest.StartPostgres(t).Database(t)}, 1)

	t.Run("Storm", func(t *testing.T) { testStorm(t, kafka) })
	// These scenarios disrupt only their own replicas and topics, so they can run concurrently.
	var together sync.WaitGroup
	for name, test := range map[string]func(*testing.T){
		"FrozenReplica":           func(t *testing.T) { testFrozenReplica(t, aged) },
		"VerdictsChange":          func(t *testing.T) { testVerdictsChange(t, kafka) },
		"ShortLivedProducers":     func(t *testing.T) { testShortLivedProducers(t, kafka) },
		"OvertakenBatches":        func(t *testing.T) { testOvertakenBatches(t, kafka) },
		"TransactionAfterRefusal": func(t *testing.T) { testTransactionAfterRefusal(t, kafka) },
	} {
		together.Go(func() { t.Run(name, test) })
	}
	if *full { // It tests the checker and not the gateway, and takes minutes.
		together.Go(func() {
			t.Run("CheckerFailsWithoutLedger", func(t *testing.T) { testCheckerFailsWithoutLedger(t, kafka) })
		})
	}
	together.Wait()
	t.Run("DeletedLedger", func(t *testing.T) { testDeletedLedger(t, kafka) })
	t.Run("Checkpoints", func(t *testing.T) { testCheckpoints(t, kafka) })
	t.Run("OwnTopicsDown", func(t *testing.T) { testOwnTopicsDown(t, kafka) })
	t.Run("UncleanElection", func(t *testing.T) { testUncleanElection(t, kafka) })
}

// runWithFaults runs the producers while it injects faults, and returns the audit of their records.
func (s *deployment) runWithFaults(t *testing.T, l load, counts ...faultCount) result {
	t.Helper()
	l.stopOnGap = true
	traffic := s.startTraffic(t, l)
	traffic.awaitEach(t)
	s.kafka.AwaitRecords(t, s.deadLetterTopic(), 1)
	s.injectFaults(t, counts...)
	return traffic.finish(t)
}

func testStorm(t *testing.T, kafka *rig.Cluster) {
	r := newDeployment(t, deployment{kafka: kafka}, 3).runWithFaults(t, load{burst: scaled(50, 500), atLeast: scaled(5000, 340_000)},
		faultCount{kill, 2, 25}, faultCount{freeze, 2, 20}, faultCount{cut, 1, 20}, faultCount{loseResponses, 2, 20},
		faultCount{moveLeaders, 2, 16}, faultCount{delayResponses, 1, 5}, faultCount{stopBroker, 1, 2}, faultCount{killBroker, 0, 2})
	rig.Must(t, r.check())
}

func testVerdictsChange(t *testing.T, kafka *rig.Cluster) {
	s := newDeployment(t, deployment{kafka: kafka, forbids: [2]bool{false, true}}, 3)
	r := s.runWithFaults(t, load{burst: 20, unknownShare: 0.1},
		faultCount{flip, 2, 12}, faultCount{freeze, 3, 16}, faultCount{kill, 1, 8}, faultCount{cut, 1, 6}, faultCount{loseResponses, 2, 10}, faultCount{moveLeaders, 0, 4})
	rig.Must(t, r.check())

	affected := map[string]bool{}
	for _, record := range r.sent {
		affected[string(record.Key)] = record.Want == audit.Either
	}
	count := func(records []*kgo.Record) (n int) {
		for _, record := range records {
			if affected[string(record.Key)] {
				n++
			}
		}
		return n
	}
	written, diverted := count(r.topic), count(r.letters)
	t.Logf("with an unknown field: %d in the topic, %d dead letters", written, diverted)
	if written == 0 || diverted == 0 {
		t.Error("the verdicts never differed")
	}
}

// This scenario proves that the audit can fail. It builds the gateway with a ledger cursor that records nothing,
// and that renumbers each batch to follow the broker's last sequence number.
func testCheckerFailsWithoutLedger(t *testing.T, kafka *rig.Cluster) {
	dir := t.TempDir()
	overlay := withoutLedger(t, dir)
	var binary string
	var err error
	var building sync.WaitGroup
	defer building.Wait()
	building.Go(func() { binary, err = rig.BuildWithOverlay(dir, overlay) })
	s := newDeployment(t, deployment{kafka: kafka}, 3)
	building.Wait()
	rig.Must(t, err)
	for _, replica := range s.replicas {
		replica.Kill(t)
		replica.UseBinary(binary)
		replica.Start(t)
	}
	r := s.runWithFaults(t, load{burst: 20}, faultCount{kill, 1, 2}, faultCount{loseResponses, 3, 6})
	t.Logf("the checker reports: %v", r.Err())
	if len(r.Problems[audit.Duplicated]) == 0 {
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
		rig.Must(t, err)
		rig.Must(t, os.WriteFile(filepath.Join(dir, name), replaced.ReplaceAll(text, []byte("${1}unused$2(")), 0o600))
		overlay[filepath.Join(ledger, name)] = filepath.Join(dir, name)
	}
	return overlay
}

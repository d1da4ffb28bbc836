//go:build e2e

package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"contractgateway/internal/testing/e2e/rig"
)

// Replica X freezes while it holds record 4. The contract then changes so that record 4 is bad, and the producer
// retries on replica Y. Y must not drop record 4. If it did, X would later forward its copy under the sequence
// number that record 5 needs, and the broker would discard record 5 as a duplicate.
func testFrozenReplica(t *testing.T, s *deployment) {
	// Wait until the replicas have run for over a minute, so that the test cannot pass because of a precaution
	// that applies only just after start-up.
	time.Sleep(time.Until(s.started.Add(65 * time.Second)))
	x, y := s.replicas[0], s.replicas[1]
	s.awaitApplied(t, x)
	s.balancer.exclude(1)
	java := s.openSession(t, "Java", "")
	for number := 1; number <= 3; number++ {
		rig.Must(t, <-send(java, numberedReading(number, 1)))
	}

	x.Freeze(t)
	toLeader := s.balancer.bytesTo(s.kafka.Leaders(t, s.topic)[0])
	before := toLeader()
	fourth := send(java, numberedReading(4, 500))
	rig.Eventually(t, "record 4 to reach the frozen replica", func(context.Context) error {
		if toLeader() == before {
			return errors.New("it has been sent nothing")
		}
		return nil
	})
	s.apply(t, y, strings.Replace(s.contract(0), "min: 0", "min: 0, max: 100", 1))
	s.awaitApplied(t, y)
	s.balancer.exclude(0)
	rig.Must(t, <-fourth)
	x.Resume(t)
	s.kafka.AwaitRecords(t, s.topic, 4)
	s.sleepUpTo(2 * time.Second)

	for number := 5; number <= 9; number++ {
		rig.Must(t, <-send(java, numberedReading(number, 1)))
	}
	// After five more batches, the producer cannot still have a batch in flight on X, so Y applies the new
	// contract.
	rig.Must(t, <-send(java, numberedReading(10, 500), numberedReading(11, 1)))
	if got, want := keysOf(s.kafka.Read(t, s.topic)), strings.Fields("1 2 3 4 5 6 7 8 9 11"); !slices.Equal(got, want) {
		t.Errorf("the topic holds %v, want %v", got, want)
	}
	if got := keysOf(s.kafka.Read(t, s.deadLetterTopic())); !slices.Equal(got, []string{"10"}) {
		t.Errorf("the dead letters are %v, want only 10", got)
	}
}

// awaitApplied waits until a replica enforces every contract that is now in the registry. A replica loads changes
// in order, so it is enough to add a contract for another topic and wait for that contract.
func (s *deployment) awaitApplied(t *testing.T, replica *rig.Gateway) {
	t.Helper()
	marker := rig.Name("marker")
	s.apply(t, replica, strings.Replace(s.contract(0), s.topic, marker, 1))
	rig.Eventually(t, "the new rules", func(ctx context.Context) error {
		if output, err := command(ctx, replica, "status", marker, "--json"); !strings.Contains(output, `"mode": "enforce"`) {
			return errors.Join(err, fmt.Errorf("status says:\n%s", output))
		}
		return nil
	})
}

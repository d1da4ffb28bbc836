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

// Replica X freezes with record 4 in hand, and the contract tightens so that 4
// is bad. If Y dropped 4, X's copy would take the sequence number of 5 when X
// woke, and the broker would discard 5 as a duplicate.
func testFrozenReplica(t *testing.T, s *site) {
	// Nothing that a replica does only after its start may protect this producer.
	time.Sleep(time.Until(s.started.Add(65 * time.Second)))
	x, y := s.replicas[0], s.replicas[1]
	s.awaitApplied(t, x)
	s.balancer.shun(1)
	java := s.openSession(t, "Java", "")
	for number := 1; number <= 3; number++ {
		must(t, <-send(java, numbered(number, 1)))
	}

	x.Freeze(t)
	toLeader := s.balancer.bytesTo(s.kafka.Leaders(t, s.topic)[0])
	before := toLeader()
	fourth := send(java, numbered(4, 500))
	rig.Eventually(t, "record 4 to reach the frozen replica", func(context.Context) error {
		if toLeader() == before {
			return errors.New("it has been sent nothing")
		}
		return nil
	})
	s.apply(t, y, strings.Replace(s.contract(0), "min: 0", "min: 0, max: 100", 1))
	s.awaitApplied(t, y)
	s.balancer.shun(0)
	must(t, <-fourth)
	x.Resume(t)
	s.kafka.AwaitRecords(t, s.topic, 4)
	s.linger(2 * time.Second)

	for number := 5; number <= 9; number++ {
		must(t, <-send(java, numbered(number, 1)))
	}
	// By now the producer cannot have a batch in flight on X, so the new rule applies.
	must(t, <-send(java, numbered(10, 500), numbered(11, 1)))
	if got, want := keysOf(s.kafka.Read(t, s.topic)), strings.Fields("1 2 3 4 5 6 7 8 9 11"); !slices.Equal(got, want) {
		t.Errorf("the topic holds %v, want %v", got, want)
	}
	if got := keysOf(s.kafka.Read(t, s.deadLetterTopic())); !slices.Equal(got, []string{"10"}) {
		t.Errorf("the dead letters are %v, want only 10", got)
	}
}

// awaitApplied waits until a replica enforces all that the registry holds. It
// applies changes in order, so a later contract for another topic shows when.
func (s *site) awaitApplied(t *testing.T, replica *rig.Gateway) {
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

//go:build e2e

package chaos

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"contractgateway/internal/testing/e2e/rig"
)

// A fault disrupts a deployment. Its inject function undoes the disruption before returning.
type fault struct {
	name   string
	inject func(*deployment, *testing.T)
}

var (
	kill           = fault{"kill -9", (*deployment).killReplica}
	freeze         = fault{"SIGSTOP", (*deployment).freezeReplica}
	cut            = fault{"cut", (*deployment).cutConnections}
	loseResponses  = fault{"lost responses", (*deployment).loseResponses}
	delayResponses = fault{"late responses", (*deployment).delayResponses}
	moveLeaders    = fault{"leader move", (*deployment).moveLeaders}
	stopBroker     = fault{"broker restart", func(s *deployment, t *testing.T) { s.restartBroker(t, false) }}
	killBroker     = fault{"broker kill -9", func(s *deployment, t *testing.T) { s.restartBroker(t, true) }}
	flip           = fault{"flip", (*deployment).flipVerdict}
)

// A faultCount says how many times a fault is injected in the short run and in the full run.
type faultCount struct {
	fault
	short, full int
}

// injectFaults injects the faults in an order that the seed determines. Before each fault, it waits until another
// record has been written to the topic.
func (s *deployment) injectFaults(t *testing.T, counts ...faultCount) {
	t.Helper()
	var schedule []fault
	for _, d := range counts {
		count := scaled(d.short, d.full)
		schedule = append(schedule, slices.Repeat([]fault{d.fault}, count)...)
		t.Logf("%d × %s", count, d.name)
	}
	s.random.Shuffle(len(schedule), func(i, j int) { schedule[i], schedule[j] = schedule[j], schedule[i] })
	for i, f := range schedule {
		s.kafka.AwaitRecords(t, s.topic, s.kafka.AwaitRecords(t, s.topic, 0)+1)
		s.sleepUpTo(300 * time.Millisecond)
		started := time.Now()
		f.inject(s, t)
		t.Logf("%s fault %d of %d: %s, for %s", started.Format(time.TimeOnly), i+1, len(schedule), f.name, time.Since(started).Round(time.Millisecond))
	}
}

// sleepUpTo sleeps for a random time between a quarter of atMost and atMost.
func (s *deployment) sleepUpTo(atMost time.Duration) {
	time.Sleep(atMost/4 + time.Duration(s.random.Int64N(int64(atMost*3/4))))
}

func (s *deployment) killReplica(t *testing.T) {
	replica := s.replicas[s.random.IntN(len(s.replicas))]
	replica.Kill(t)
	s.sleepUpTo(300 * time.Millisecond)
	replica.Start(t)
}

// freezeReplica freezes a replica and moves its clients to the other replica. When the frozen replica resumes, it
// still holds requests that the clients have already retried.
func (s *deployment) freezeReplica(t *testing.T) {
	i := s.random.IntN(len(s.replicas))
	s.replicas[i].Freeze(t)
	s.sleepUpTo(200 * time.Millisecond)
	s.balancer.exclude(i)
	s.sleepUpTo(1200 * time.Millisecond)
	s.replicas[i].Resume(t)
	s.balancer.exclude(-1)
}

func (s *deployment) cutConnections(*testing.T) { s.balancer.cut(everyLink) }

// loseResponses discards responses and then closes the connections, so that producers retry batches that are
// already in the topic.
func (s *deployment) loseResponses(t *testing.T) {
	s.dropResponses(t, everyLink)
	s.balancer.cut(dropsResponses)
}

// delayResponses discards a leader's responses, and moves the leadership while the connections stay open. The Java
// client continues at the new leader, and retries its unacknowledged batches long after later batches have been
// written.
func (s *deployment) delayResponses(t *testing.T) {
	leader := s.kafka.Leaders(t, s.topic)[0]
	s.dropResponses(t, func(l *link) bool { return l.port == int(leader) })
	s.kafka.MoveLeaders(t, s.topic)
	s.sleepUpTo(4 * time.Second)
	s.balancer.cut(dropsResponses)
}

// dropResponses makes the chosen links discard responses from now on, and waits until at least one response has
// been discarded.
func (s *deployment) dropResponses(t *testing.T, chosen func(*link) bool) {
	rig.Eventually(t, "a response to discard", func(context.Context) error {
		lost := false
		for _, l := range s.balancer.open() {
			if chosen(l) {
				l.dropResponses.Store(true)
				lost = lost || l.dropped.Load()
			}
		}
		if !lost {
			return errors.New("no replica has responded")
		}
		return nil
	})
	s.sleepUpTo(400 * time.Millisecond)
}

// moveLeaders moves the leaders of the test topic. Sometimes it also moves the leaders of the ledger or of the
// dead-letter topic.
func (s *deployment) moveLeaders(t *testing.T) {
	s.kafka.MoveLeaders(t, s.topic)
	switch s.random.IntN(3) {
	case 0:
		s.kafka.MoveLeaders(t, ledgerTopic)
	case 1:
		s.kafka.MoveLeaders(t, s.deadLetterTopic())
	}
}

// restartBroker restarts a random broker. It also kills a gateway replica, which must be able to start again while
// the broker is down.
func (s *deployment) restartBroker(t *testing.T, killed bool) {
	s.awaitInSync(t)
	broker := s.kafka.Brokers[s.random.IntN(len(s.kafka.Brokers))]
	if killed {
		broker.Kill(t)
	} else {
		broker.Stop(t)
	}
	s.killReplica(t)
	broker.Start(t)
}

// awaitInSync waits until all partition replicas are in sync, so that a broker can stop without making a partition
// unavailable.
func (s *deployment) awaitInSync(t *testing.T) {
	t.Helper()
	rig.Eventually(t, "all replicas to be in sync", func(ctx context.Context) error {
		metadata, err := s.kafka.Admin.Metadata(ctx)
		for _, topic := range metadata.Topics {
			for _, p := range topic.Partitions {
				if len(p.ISR) < len(p.Replicas) {
					return errors.New("one of " + topic.Topic + " is behind")
				}
			}
		}
		return err
	})
}

// flipVerdict switches unknown_fields between allow and forbid on one replica only.
func (s *deployment) flipVerdict(t *testing.T) {
	i := s.random.IntN(len(s.replicas))
	s.forbids[i] = !s.forbids[i]
	s.replicas[i].WriteContract(t, "readings.yaml", s.contract(i))
}

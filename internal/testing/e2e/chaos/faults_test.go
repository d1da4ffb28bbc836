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

// A fault harms a site, and repairs it before it returns.
type fault struct {
	name  string
	cause func(*site, *testing.T)
}

var (
	kill        = fault{"kill -9", (*site).killReplica}
	freeze      = fault{"SIGSTOP", (*site).freezeReplica}
	cut         = fault{"cut", (*site).cutConnections}
	loseAnswers = fault{"lost answers", (*site).loseAnswers}
	overtake    = fault{"late answers", (*site).overtakeAnswers}
	moveLeaders = fault{"leader move", (*site).moveLeaders}
	stopBroker  = fault{"broker restart", func(s *site, t *testing.T) { s.restartBroker(t, false) }}
	killBroker  = fault{"broker kill -9", func(s *site, t *testing.T) { s.restartBroker(t, true) }}
	flip        = fault{"flip", (*site).flipVerdict}
)

// A dose is how often a fault happens in the short run and in the full one.
type dose struct {
	fault
	short, full int
}

// storm causes the faults in a seeded order. Records land between any two.
func (s *site) storm(t *testing.T, doses ...dose) {
	t.Helper()
	var deck []fault
	for _, d := range doses {
		count := scaled(d.short, d.full)
		deck = append(deck, slices.Repeat([]fault{d.fault}, count)...)
		t.Logf("%d × %s", count, d.name)
	}
	s.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	for i, f := range deck {
		s.kafka.AwaitRecords(t, s.topic, s.kafka.AwaitRecords(t, s.topic, 0)+1)
		s.linger(300 * time.Millisecond)
		started := time.Now()
		f.cause(s, t)
		t.Logf("%s fault %d of %d: %s, for %s", started.Format(time.TimeOnly), i+1, len(deck), f.name, time.Since(started).Round(time.Millisecond))
	}
}

// linger gives a fault, or the calm before one, its random length.
func (s *site) linger(atMost time.Duration) {
	time.Sleep(atMost/4 + time.Duration(s.random.Int64N(int64(atMost*3/4))))
}

func (s *site) killReplica(t *testing.T) {
	replica := s.replicas[s.random.IntN(len(s.replicas))]
	replica.Kill(t)
	s.linger(300 * time.Millisecond)
	replica.Start(t)
}

// freezeReplica wakes a replica with requests in hand that its clients have
// since retried on the other.
func (s *site) freezeReplica(t *testing.T) {
	i := s.random.IntN(len(s.replicas))
	s.replicas[i].Freeze(t)
	s.linger(200 * time.Millisecond)
	s.balancer.shun(i)
	s.linger(1200 * time.Millisecond)
	s.replicas[i].Resume(t)
	s.balancer.shun(-1)
}

func (s *site) cutConnections(*testing.T) { s.balancer.cut(everyLink) }

// loseAnswers cuts the connections after batches have landed unacknowledged.
func (s *site) loseAnswers(t *testing.T) {
	s.deafen(t, everyLink)
	s.balancer.cut(deafLink)
}

// overtakeAnswers moves a leader while its answers are missing. Java goes on at
// the new leader, and retries the unanswered batches long after later ones have landed.
func (s *site) overtakeAnswers(t *testing.T) {
	leader := s.kafka.Leaders(t, s.topic)[0]
	s.deafen(t, func(l *link) bool { return l.port == int(leader) })
	s.kafka.MoveLeaders(t, s.topic)
	s.linger(4 * time.Second)
	s.balancer.cut(deafLink)
}

// deafen discards the answers on the chosen links from now on, and waits until there were some.
func (s *site) deafen(t *testing.T, chosen func(*link) bool) {
	rig.Eventually(t, "an answer to lose", func(context.Context) error {
		lost := false
		for _, l := range s.balancer.open() {
			if chosen(l) {
				l.deaf.Store(true)
				lost = lost || l.swallowed.Load()
			}
		}
		if !lost {
			return errors.New("no replica has answered")
		}
		return nil
	})
	s.linger(400 * time.Millisecond)
}

// moveLeaders moves the topic's, and at times those of the gateway's own topics.
func (s *site) moveLeaders(t *testing.T) {
	s.kafka.MoveLeaders(t, s.topic)
	switch s.random.IntN(3) {
	case 0:
		s.kafka.MoveLeaders(t, ledgerTopic)
	case 1:
		s.kafka.MoveLeaders(t, s.deadLetterTopic())
	}
}

// restartBroker also kills a replica, which must start while the broker is down.
func (s *site) restartBroker(t *testing.T, killed bool) {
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

// awaitInSync waits until the cluster can spare a broker.
func (s *site) awaitInSync(t *testing.T) {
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

// flipVerdict changes one replica's rules, and leaves the other's.
func (s *site) flipVerdict(t *testing.T) {
	i := s.random.IntN(len(s.replicas))
	s.forbids[i] = !s.forbids[i]
	s.replicas[i].WriteContract(t, "readings.yaml", s.contract(i))
}

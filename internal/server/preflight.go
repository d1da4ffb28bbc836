package server

import (
	"context"
	"slices"
	"time"

	"contractgateway/internal/catalog"
	"contractgateway/internal/kafka/preflight"
)

// recheckEvery is how often Kafka is asked again while something is lacking.
const recheckEvery = 30 * time.Second

// kafkaCheck is the latest look at what the gateway lacks in Kafka.
type kafkaCheck struct {
	rules  *catalog.Snapshot
	at     time.Time
	lacks  []preflight.Lack
	failed bool
	// forReplay is what only dead letters' readers and replays lack.
	forReplay []preflight.Lack
}

// checkKafka logs what the gateway lacks in Kafka: at start-up, when the rules
// change, and until nothing is lacking. It stops nothing, because one topic's
// missing right must not keep a restarted replica from serving the others.
func (s *Server) checkKafka(ctx context.Context) error {
	if s.embedded != nil {
		return nil
	}
	last := s.recheckKafka(ctx, kafkaCheck{})
	s.every(s.options.pace.poll, func(ctx context.Context) {
		unresolved := last.failed || len(last.lacks) > 0 || len(last.forReplay) > 0
		if last.rules != s.rules.catalog.Snapshot() || unresolved && time.Since(last.at) >= recheckEvery {
			last = s.recheckKafka(ctx, last)
		}
	})
	return ctx.Err()
}

// recheckKafka logs only what differs from the last look.
func (s *Server) recheckKafka(parent context.Context, last kafkaCheck) kafkaCheck {
	ctx, cancel := context.WithTimeout(parent, s.options.pace.ledger)
	defer cancel()
	cluster := preflight.Cluster{
		Client: s.client, Principal: s.brokers.Principal(), Brokers: s.Brokers(),
		Secured: s.settings.Kafka.TLS != nil || s.settings.Kafka.SASL != nil,
	}
	rules := s.rules.catalog.Snapshot()
	lacks, err := cluster.Check(ctx, rules)
	var forReplay []preflight.Lack
	if err == nil {
		forReplay, err = cluster.CheckReplay(ctx, rules)
	}
	if err != nil {
		if !last.failed && parent.Err() == nil {
			s.log.Warn("cannot check the gateway's permissions in Kafka", "cause", err)
		}
		return kafkaCheck{rules: rules, at: time.Now(), failed: true, lacks: last.lacks, forReplay: last.forReplay}
	}
	for _, lack := range lacks {
		if !slices.Contains(last.lacks, lack) {
			s.log.Error("Kafka is not set up for the gateway", "problem", lack.Problem, "effect", lack.Effect, "remedy", lack.Remedy)
		}
	}
	if len(lacks) == 0 && (last.rules == nil || last.failed || len(last.lacks) > 0) {
		s.log.Info("Kafka has the permissions and settings that the gateway needs")
	}
	for _, lack := range forReplay {
		if !slices.Contains(last.forReplay, lack) {
			s.log.Warn(lack.Effect, "problem", lack.Problem, "remedy", lack.Remedy)
		}
	}
	return kafkaCheck{rules: rules, at: time.Now(), lacks: lacks, forReplay: forReplay}
}

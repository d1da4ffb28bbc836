package server

import (
	"cmp"
	"context"
	"slices"
	"time"

	"contractgateway/internal/state/catalog"
	"contractgateway/internal/transport/kafka/preflight"
	"contractgateway/internal/transport/kafka/tools"
)

// recheckEvery is how often Kafka is asked again, since its ACLs and settings change without notice.
const recheckEvery = 30 * time.Second

// kafkaCheck is the latest look at what the gateway lacks in Kafka.
type kafkaCheck struct {
	rules  *catalog.Snapshot
	at     time.Time
	lacks  []preflight.Lack
	failed bool
	// warnings is what producers' traffic can do without.
	warnings []preflight.Lack
}

// checkKafka logs what the gateway lacks in Kafka: at start-up, when the rules
// change, and at an interval. It stops nothing, because one topic's
// missing right must not keep a restarted replica from serving the others.
func (s *Server) checkKafka(ctx context.Context) error {
	s.deadLetters.Shell = tools.Shell{Brokers: s.Brokers(), Secured: s.settings.Kafka.TLS != nil || s.settings.Kafka.SASL != nil}
	s.deadLetters.Principal = s.brokers.Principal()
	if s.embedded != nil {
		return nil
	}
	last := s.recheckKafka(ctx, kafkaCheck{})
	s.every(s.options.pace.poll, func(ctx context.Context) {
		if last.rules != s.rules.catalog.Snapshot() || time.Since(last.at) >= recheckEvery {
			last = s.recheckKafka(ctx, last)
		}
	})
	return ctx.Err()
}

// recheckKafka logs only what differs from the last look.
func (s *Server) recheckKafka(parent context.Context, last kafkaCheck) kafkaCheck {
	ctx, cancel := context.WithTimeout(parent, s.options.pace.ledger)
	defer cancel()
	cluster := preflight.Cluster{Client: s.client, Principal: s.brokers.Principal(), Shell: s.deadLetters.Shell}
	rules := s.rules.catalog.Snapshot()
	lacks, rightsErr := cluster.Check(ctx, rules)
	forReplay, replayErr := cluster.CheckReplay(ctx, rules)
	letterLacks, letterWarnings, lettersErr := cluster.CheckDeadLetters(ctx, rules, s.deadLetters.Topics)
	err := cmp.Or(rightsErr, replayErr, lettersErr)
	check := kafkaCheck{
		rules: rules, at: time.Now(), failed: err != nil,
		lacks: slices.Concat(lacks, letterLacks), warnings: slices.Concat(forReplay, letterWarnings),
	}
	for _, lack := range unseen(check.lacks, last.lacks) {
		s.log.Error("Kafka is not set up for the gateway", "problem", lack.Problem, "effect", lack.Effect, "remedy", lack.Remedy)
	}
	for _, lack := range unseen(check.warnings, last.warnings) {
		s.log.Warn(lack.Effect, "problem", lack.Problem, "remedy", lack.Remedy)
	}
	switch {
	case check.failed:
		if !last.failed && parent.Err() == nil {
			s.log.Warn("cannot check the gateway's permissions in Kafka", "cause", err)
		}
		// What could not be checked may still hold.
		check.lacks = append(check.lacks, unseen(last.lacks, check.lacks)...)
		check.warnings = append(check.warnings, unseen(last.warnings, check.warnings)...)
	case len(check.lacks) == 0 && (last.rules == nil || last.failed || len(last.lacks) > 0):
		s.log.Info("Kafka has the permissions and settings that the gateway needs")
	}
	return check
}

// unseen returns those of lacks that are not in seen.
func unseen(lacks, seen []preflight.Lack) []preflight.Lack {
	return slices.DeleteFunc(slices.Clone(lacks), func(lack preflight.Lack) bool { return slices.Contains(seen, lack) })
}

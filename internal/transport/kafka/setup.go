package kafka

import (
	"cmp"
	"context"
	"slices"
	"time"

	"contractgateway/internal/state/catalog"
	"contractgateway/internal/transport/kafka/preflight"
)

// recheckEvery is how often the set-up is checked again, since Kafka's ACLs and settings change without notice.
const recheckEvery = 30 * time.Second

// setupCheck is the result of the latest check of the gateway's permissions and settings in Kafka.
type setupCheck struct {
	rules  *catalog.Snapshot
	at     time.Time
	lacks  []preflight.Lack
	failed bool
	// warnings holds the problems that do not affect producers' traffic.
	warnings []preflight.Lack
}

// CheckSetup logs the permissions and settings that the gateway lacks in Kafka, if the rules have
// changed or the last check is old. Its only error is the context's, because one topic's missing
// ACL must not keep a restarted replica from serving the other topics. Calls must not overlap.
func (t *Transport) CheckSetup(ctx context.Context) error {
	if !t.options.Embedded && (t.setup.rules != t.options.Catalog.Snapshot() || time.Since(t.setup.at) >= recheckEvery) {
		t.setup = t.recheckSetup(ctx, t.setup)
	}
	return ctx.Err()
}

// recheckSetup logs only what differs from the last look.
func (t *Transport) recheckSetup(parent context.Context, last setupCheck) setupCheck {
	ctx, cancel := context.WithTimeout(parent, t.options.LedgerTimeout)
	defer cancel()
	cluster := preflight.Cluster{Client: t.client, Principal: t.Principal, Shell: t.Shell}
	rules := t.options.Catalog.Snapshot()
	lacks, rightsErr := cluster.Check(ctx, rules)
	forReplay, replayErr := cluster.CheckReplay(ctx, rules)
	letterLacks, letterWarnings, lettersErr := cluster.CheckDeadLetters(ctx, rules, t.Topics)
	err := cmp.Or(rightsErr, replayErr, lettersErr)
	check := setupCheck{
		rules: rules, at: time.Now(), failed: err != nil,
		lacks: slices.Concat(lacks, letterLacks), warnings: slices.Concat(forReplay, letterWarnings),
	}
	for _, lack := range unseen(check.lacks, last.lacks) {
		t.options.Log.Error("Kafka is not set up for the gateway", "problem", lack.Problem, "effect", lack.Effect, "remedy", lack.Remedy)
	}
	for _, lack := range unseen(check.warnings, last.warnings) {
		t.options.Log.Warn(lack.Effect, "problem", lack.Problem, "remedy", lack.Remedy)
	}
	switch {
	case check.failed:
		if !last.failed && parent.Err() == nil {
			t.options.Log.Warn("cannot check the gateway's permissions in Kafka", "cause", err)
		}
		// What could not be checked may still hold.
		check.lacks = append(check.lacks, unseen(last.lacks, check.lacks)...)
		check.warnings = append(check.warnings, unseen(last.warnings, check.warnings)...)
	case len(check.lacks) == 0 && (last.rules == nil || last.failed || len(last.lacks) > 0):
		t.options.Log.Info("Kafka has the permissions and settings that the gateway needs")
	}
	return check
}

// unseen returns those of lacks that are not in seen.
func unseen(lacks, seen []preflight.Lack) []preflight.Lack {
	return slices.DeleteFunc(slices.Clone(lacks), func(lack preflight.Lack) bool { return slices.Contains(seen, lack) })
}

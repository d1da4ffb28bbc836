package kafka

import (
	"cmp"
	"context"
	"slices"
	"time"

	"contractgateway/internal/state/catalog"
	"contractgateway/internal/transport"
	"contractgateway/internal/transport/kafka/preflight"
)

// recheckEvery is how often the set-up is checked again, since Kafka's ACLs and settings change without notice.
const recheckEvery = 30 * time.Second

// setupCheck is the result of the latest check of the gateway's permissions and settings in Kafka.
type setupCheck struct {
	rules    *catalog.Snapshot
	at       time.Time
	problems []transport.Problem
	failed   bool
}

// CheckSetup logs the ACLs and settings that the gateway is missing in Kafka. It checks only if the rules
// have changed or the last check is old. It returns no error but the context's, because one topic's
// missing ACL must not keep a restarted replica from serving the other topics. Calls must not overlap.
func (t *Transport) CheckSetup(ctx context.Context) error {
	if !t.options.Embedded && (t.setup.rules != t.options.Catalog.Snapshot() || time.Since(t.setup.at) >= recheckEvery) {
		t.setup = t.recheckSetup(ctx, t.setup)
	}
	return ctx.Err()
}

// recheckSetup logs only what has changed since the last check.
func (t *Transport) recheckSetup(parent context.Context, last setupCheck) setupCheck {
	ctx, cancel := context.WithTimeout(parent, t.options.LedgerTimeout)
	defer cancel()
	cluster := preflight.Cluster{Client: t.client, Principal: t.Principal, Shell: t.Shell}
	rules := t.options.Catalog.Snapshot()
	forTraffic, trafficErr := cluster.Check(ctx, rules)
	forReplay, replayErr := cluster.CheckReplay(ctx, rules)
	forLetters, lettersErr := cluster.CheckDeadLetters(ctx, rules, t.Topics)
	err := cmp.Or(trafficErr, replayErr, lettersErr)
	check := setupCheck{rules: rules, at: time.Now(), problems: slices.Concat(forTraffic, forLetters, forReplay), failed: err != nil}
	for _, p := range without(check.problems, last.problems) {
		if isSerious(p) {
			t.options.Log.Error("Kafka is not set up for the gateway", "problem", p.Cause, "effect", p.Effect, "remedy", p.Remedy)
		} else {
			t.options.Log.Warn(p.Effect, "problem", p.Cause, "remedy", p.Remedy)
		}
	}
	wasInOrder := last.rules != nil && !last.failed && !slices.ContainsFunc(last.problems, isSerious)
	if check.failed {
		if !last.failed && parent.Err() == nil {
			t.options.Log.Warn("cannot check the gateway's permissions in Kafka", "cause", err)
		}
		// Keep the earlier problems, because the failed check may have missed them.
		check.problems = append(check.problems, without(last.problems, check.problems)...)
	} else if !wasInOrder && !slices.ContainsFunc(check.problems, isSerious) {
		t.options.Log.Info("Kafka has the permissions and settings that the gateway needs")
	}
	return check
}

func isSerious(p transport.Problem) bool { return p.Severity != transport.Advisory }

func without(problems, known []transport.Problem) []transport.Problem {
	return slices.DeleteFunc(slices.Clone(problems), func(p transport.Problem) bool { return slices.Contains(known, p) })
}

package deadletter

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"contractgateway/internal/base/panics"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport"
)

const (
	rejectsBatches = "a batch with a bad record is rejected whole"
	// parallelSamples bounds the topics that one check reads at a time.
	parallelSamples = 8
)

// routeCheck is the result of checking one route's topics in Kafka.
type routeCheck struct {
	transport.RouteStatus

	// misnamed says that Problems[0] is about the dead-letter topic's name, which no change in Kafka can fix.
	misnamed       bool
	source, target *topic
	// partitions is zero until the dead-letter topic exists.
	partitions int32
}

// blocking returns a problem that keeps every dead letter of a route from being written.
func blocking(cause, remedy string) *transport.Problem {
	return &transport.Problem{Severity: transport.Blocking, Cause: cause, Effect: rejectsBatches, Remedy: remedy}
}

func (r *routeCheck) blocker() *transport.Problem {
	at := slices.IndexFunc(r.Problems, func(p transport.Problem) bool { return p.Severity == transport.Blocking })
	if at < 0 {
		return nil
	}
	return &r.Problems[at]
}

func (r *routeCheck) ready() bool { return r.partitions > 0 && r.Err == nil && r.blocker() == nil }

// outcome returns the dead-letter topic's partition count, or the reason why it cannot be
// written to. Producers see the error, so it leaves out the remedy, which may name other users.
func (r *routeCheck) outcome() (partitions int32, err error) {
	if blocker := r.blocker(); blocker != nil {
		return 0, fmt.Errorf("%w: %s; `gateway status %s` gives the remedy", ErrUnfit, blocker.Cause, r.Route.Source)
	}
	return r.partitions, r.Err
}

func (r *routeCheck) refuseName(problem *transport.Problem) {
	if problem != nil {
		r.Problems, r.misnamed = append(r.Problems, *problem), true
	}
}

// CheckRoutes implements [transport.DeadLetters].
func (t *Topics) CheckRoutes(ctx context.Context, routes []dlq.Route) (statuses []transport.RouteStatus) {
	for _, r := range t.check(ctx, routes) {
		statuses = append(statuses, r.RouteStatus)
	}
	return statuses
}

// check corrects the settings of existing dead-letter topics where it may, and reports the
// remaining problems for each route, in order. It creates no topics.
func (t *Topics) check(ctx context.Context, routes []dlq.Route) []routeCheck {
	if len(routes) == 0 {
		return nil
	}
	checks := t.inspect(ctx, routes)
	acls, aclErr := t.aclsFor(ctx, checks)
	for i := range checks {
		r := &checks[i]
		if r.Err == nil && !r.misnamed {
			t.reserved.Put(r.Route.Topic, true)
			if !r.target.missing() {
				t.adjust(ctx, r)
			}
		} else if r.misnamed {
			t.reserved.Put(r.Route.Topic, r.target.contents == holdsLetters)
		}
		r.ACLsHidden = errors.Is(aclErr, errACLsHidden)
		if r.Err == nil && !r.ACLsHidden {
			r.Err = aclErr
		}
		for _, leak := range []*transport.Problem{t.openToEveryone(r, acls), t.aclGap(r.Route, acls)} {
			if leak != nil && !r.misnamed {
				r.Problems = append(r.Problems, *leak)
			}
		}
		r.noteMissingPermissions()
		if r.Err == nil {
			t.checks.Put(r.Route, *r)
		}
	}
	return checks
}

// CheckNames returns an error if a route names a topic that could never take its dead
// letters. It changes nothing, and accepts a route whose topic cannot be looked up.
func (t *Topics) CheckNames(ctx context.Context, routes []dlq.Route) error {
	if len(routes) == 0 {
		return nil
	}
	for _, r := range t.inspect(ctx, routes) {
		if r.misnamed {
			return fmt.Errorf("%s; %s", r.Problems[0].Cause, r.Problems[0].Remedy)
		}
	}
	return nil
}

// inspect looks up the dead-letter topics, and reports those that belong to an application or cannot be created.
func (t *Topics) inspect(ctx context.Context, routes []dlq.Route) []routeCheck {
	var names []string
	for _, route := range routes {
		names = append(names, route.Source, route.Topic)
	}
	topics := t.describe(ctx, names...)
	var samples errgroup.Group
	samples.SetLimit(parallelSamples)
	checks, seen := make([]routeCheck, len(routes)), map[string]bool{}
	for i, route := range routes {
		target := topics[route.Topic]
		checks[i] = routeCheck{RouteStatus: transport.RouteStatus{Route: route}, source: topics[route.Source], target: target}
		if !seen[target.Name] {
			seen[target.Name] = true
			samples.Go(func() error {
				if target.Err == nil {
					target.Err = panics.Catch(func() error { return t.identify(ctx, target) })
				}
				return nil
			})
		}
	}
	_ = samples.Wait() // Each topic holds its own error.
	var uncreated []*routeCheck
	for i := range checks {
		r := &checks[i]
		switch {
		case r.Route.Refusal != "":
			r.refuseName(blocking(r.Route.Refusal, "change dead_letter_topic, or remove it"))
		case r.target.missing():
			uncreated = append(uncreated, r)
		case errors.Is(r.target.Err, kerr.InvalidTopicException):
			r.refuseName(badName(r.Route, "it is too long"))
		case r.target.Err != nil:
			r.Err = r.target.Err
		default:
			r.refuseName(ownershipProblem(r.Route, r.target))
		}
	}
	t.validateCreation(ctx, uncreated)
	return checks
}

// noteMissingPermissions adds a problem if a missing ACL would stall producers. Package preflight names the exact ACL.
func (r *routeCheck) noteMissingPermissions() {
	refused := errors.Is(r.Err, kerr.TopicAuthorizationFailed)
	if refused || r.Err == nil && !r.misnamed && !r.target.allows(kmsg.ACLOperationWrite) {
		r.Problems = append(r.Problems, transport.Problem{
			Severity: transport.MissingPermission, Effect: "a producer stalls at its first bad record",
			Cause:  fmt.Sprintf("the gateway lacks a permission that it needs to write the dead letters of %s to %s", r.Route.Source, r.Route.Topic),
			Remedy: `run the commands that the gateway logs with "Kafka is not set up for the gateway"`,
		})
	}
}

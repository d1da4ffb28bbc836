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

// report is the state of a route in Kafka.
type Report struct {
	transport.RouteStatus

	// misnamed says that the first problem is with the topic's name, which no administrator can cure.
	misnamed       bool
	source, target *topic
	// partitions is zero until the topic exists.
	partitions int32
}

func (r *Report) blocker() *transport.Problem {
	at := slices.IndexFunc(r.Problems, func(p transport.Problem) bool { return p.Severity == transport.Blocking })
	if at < 0 {
		return nil
	}
	return &r.Problems[at]
}

func (r *Report) ready() bool { return r.partitions > 0 && r.Err == nil && r.blocker() == nil }

// outcome is the report as a writer needs it. Its error reaches producers, so it leaves out
// the remedy, which may name other users.
func (r *Report) outcome() (partitions int32, err error) {
	if blocker := r.blocker(); blocker != nil {
		return 0, fmt.Errorf("%w: %s; `gateway status %s` gives the remedy", ErrUnfit, blocker.Cause, r.Route.Source)
	}
	return r.partitions, r.Err
}

func (r *Report) refuseName(problem *transport.Problem) {
	if problem != nil {
		r.Problems, r.misnamed = append(r.Problems, *problem), true
	}
}

// CheckRoutes implements [transport.DeadLetters].
func (t *Topics) CheckRoutes(ctx context.Context, routes []dlq.Route) (statuses []transport.RouteStatus) {
	for _, r := range t.Check(ctx, routes) {
		statuses = append(statuses, r.RouteStatus)
	}
	return statuses
}

// Check corrects the settings of the routes' existing topics where it may, and
// reports what is still wrong, in the order of the routes. It creates no topic.
func (t *Topics) Check(ctx context.Context, routes []dlq.Route) []Report {
	if len(routes) == 0 {
		return nil
	}
	reports := t.inspect(ctx, routes)
	acls, aclErr := t.aclsFor(ctx, reports)
	for i := range reports {
		r := &reports[i]
		if r.Err == nil && !r.misnamed {
			t.reserved.put(r.Route.Topic, true)
			if !r.target.missing() {
				t.adjust(ctx, r)
			}
		} else if r.misnamed {
			t.reserved.put(r.Route.Topic, r.target.contents == holdsLetters)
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
			t.reports.put(r.Route, *r)
		}
	}
	return reports
}

// CheckNames says why a route's topic could never take its letters, if that is
// so of any. It changes nothing, and passes what Kafka cannot be asked about.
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

// inspect looks up the routes' topics, and finds those that are an application's or cannot be created.
func (t *Topics) inspect(ctx context.Context, routes []dlq.Route) []Report {
	var names []string
	for _, route := range routes {
		names = append(names, route.Source, route.Topic)
	}
	topics := t.describe(ctx, names...)
	var samples errgroup.Group
	samples.SetLimit(parallelSamples)
	reports, seen := make([]Report, len(routes)), map[string]bool{}
	for i, route := range routes {
		target := topics[route.Topic]
		reports[i] = Report{RouteStatus: transport.RouteStatus{Route: route}, source: topics[route.Source], target: target}
		if !seen[target.name] {
			seen[target.name] = true
			samples.Go(func() error {
				if target.err == nil {
					target.err = panics.Catch(func() error { return t.identify(ctx, target) })
				}
				return nil
			})
		}
	}
	_ = samples.Wait() // Each topic holds its own error.
	var uncreated []*Report
	for i := range reports {
		switch r := &reports[i]; {
		case r.Route.Refusal != "":
			r.refuseName(&transport.Problem{transport.Blocking, r.Route.Refusal, rejectsBatches, "change dead_letter_topic, or remove it"})
		case r.target.missing():
			uncreated = append(uncreated, r)
		case errors.Is(r.target.err, kerr.InvalidTopicException):
			r.refuseName(badName(r.Route, "it is too long"))
		case r.target.err != nil:
			r.Err = r.target.err
		default:
			r.refuseName(takeover(r.Route, r.target))
		}
	}
	t.tryCreating(ctx, uncreated)
	return reports
}

// noteMissingPermissions names what would stall a producer. The start-up check has the commands.
func (r *Report) noteMissingPermissions() {
	refused := errors.Is(r.Err, kerr.TopicAuthorizationFailed)
	if refused || r.Err == nil && !r.misnamed && !r.target.allows(kmsg.ACLOperationWrite) {
		r.Problems = append(r.Problems, transport.Problem{
			transport.MissingPermission, fmt.Sprintf("the gateway lacks a right that it needs to write the dead letters of %s to %s", r.Route.Source, r.Route.Topic),
			"a producer stalls at its first bad record", "run the commands that the gateway logs with \"Kafka is not set up for the gateway\"",
		})
	}
}

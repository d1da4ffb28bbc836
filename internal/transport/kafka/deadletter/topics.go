package deadletter

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/singleflight"

	"contractgateway/internal/base/panics"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/tools"
)

const (
	// maxKnown bounds each cache of topics. Past it they are looked up again.
	maxKnown = 10_000
	// trustFor is how long a check of a topic's settings and ACLs is relied on.
	trustFor = 5 * time.Second
	// refreshWait is how long letters wait for the next check of a topic that was in order.
	refreshWait = time.Second
)

// Topics creates dead-letter topics on demand, and keeps their settings fit for letters.
type Topics struct {
	// Shell writes the commands in remedies, and Principal is the gateway's name in them. Set both before the first use.
	Shell     tools.Shell
	Principal string

	client *kgo.Client
	log    *slog.Logger
	flight singleflight.Group
	// aclsHidden is set while Kafka refuses to show its ACLs.
	aclsHidden atomic.Bool

	reports cache[dlq.Route, Report]
	// known and reserved are by the dead-letter topic's name.
	known    cache[string, knownTopic]
	reserved cache[string, bool]
	// resized notes when each topic's max.message.bytes was last raised.
	resized cache[string, struct{}]
}

func newTopics(kafka *kgo.Client, log *slog.Logger) *Topics {
	return &Topics{client: kafka, log: log}
}

// ensure makes a route's topic ready, and returns its number of partitions.
func (t *Topics) ensure(ctx context.Context, route dlq.Route) (int32, error) {
	last, age, found := t.reports.get(route)
	if found && age < trustFor && (last.ready() || last.blocker() != nil) {
		return last.outcome()
	}
	result := t.flight.DoChan(fmt.Sprint(route), func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
		defer cancel()
		var report Report
		if err := panics.Run(func() { report = t.prepare(ctx, route) }); err != nil {
			report.Err = err
		}
		now, before := report.blocker(), last.blocker()
		if now != nil && (before == nil || *before != *now) {
			t.log.Error("cannot write dead letters", "problem", now.Cause, "effect", now.Effect, "remedy", now.Remedy)
		}
		return report, nil
	})
	// A slow or failed check does not hold up the letters to a topic that was in order.
	var impatient <-chan time.Time
	if last.ready() {
		impatient = time.After(refreshWait)
	}
	select {
	case done := <-result:
		report := done.Val.(Report)
		if report.Err == nil || report.blocker() != nil || !last.ready() {
			return report.outcome()
		}
	case <-impatient:
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	t.reports.renew(route)
	return last.outcome()
}

// prepare checks a route, and creates its topic if there is none.
func (t *Topics) prepare(ctx context.Context, route dlq.Route) (report Report) {
	_ = client.Retry(ctx, writeTimeout, func(ctx context.Context) error { // The report holds the error.
		report = t.Check(ctx, []dlq.Route{route})[0]
		if report.Err != nil || report.ready() || report.blocker() != nil {
			return nil
		}
		err := t.create(ctx, &report)
		if errors.Is(err, kerr.TopicAlreadyExists) {
			// Someone else was first, and the brokers will soon describe what they made.
			report.Err = err
			return kerr.LeaderNotAvailable
		}
		report.Err = err
		if err == nil {
			t.reports.put(route, report)
		}
		return nil
	})
	return report
}

// forget makes the next letter check its topic first.
func (t *Topics) forget(route dlq.Route) { t.reports.put(route, Report{}) }

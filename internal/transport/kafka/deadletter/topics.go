package deadletter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/singleflight"

	"contractgateway/internal/base/panics"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/tools"
)

const (
	// checkTTL is how long the result of checking a dead-letter topic's settings and ACLs is cached.
	checkTTL = 5 * time.Second
	// refreshWait is how long a delivery waits for a new check of a topic whose last check succeeded.
	refreshWait = time.Second
)

// Topics creates dead-letter topics on demand, and checks and corrects their settings.
type Topics struct {
	// Shell and Principal are used to write the commands that fix problems. Set both before the first use.
	Shell     tools.Shell
	Principal string

	client *kgo.Client
	log    *slog.Logger
	flight singleflight.Group
	// aclsHidden is set while the gateway cannot list Kafka's ACLs.
	aclsHidden atomic.Bool

	checks client.Cache[dlq.Route, routeCheck]
	// The keys of known, reserved and resized are the names of dead-letter topics.
	known    client.Cache[string, knownTopic]
	reserved client.Cache[string, bool]
	// The age of an entry in resized is the time since the topic's max.message.bytes was raised.
	resized client.Cache[string, struct{}]
}

// ensure checks or creates a route's dead-letter topic, and returns its number of partitions.
func (t *Topics) ensure(ctx context.Context, route dlq.Route) (int32, error) {
	last, age, _ := t.checks.Get(route)
	if age < checkTTL && (last.ready() || last.blocker() != nil) {
		return last.outcome()
	}
	result := t.flight.DoChan(fmt.Sprint(route), func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
		defer cancel()
		var checked routeCheck
		if err := panics.Run(func() { checked = t.prepare(ctx, route) }); err != nil {
			checked.Err = err
		}
		now, before := checked.blocker(), last.blocker()
		if now != nil && (before == nil || *before != *now) {
			t.log.Error("cannot write dead letters", "problem", now.Cause, "effect", now.Effect, "remedy", now.Remedy)
		}
		return checked, nil
	})
	// If the last check succeeded, a slow or failed new check must not hold up dead letters.
	var timeout <-chan time.Time
	if last.ready() {
		timeout = time.After(refreshWait)
	}
	select {
	case done := <-result:
		checked := done.Val.(routeCheck)
		if checked.Err == nil || checked.blocker() != nil || !last.ready() {
			return checked.outcome()
		}
	case <-timeout:
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	t.checks.Update(route, func(entry *client.Cached[routeCheck]) { entry.At = time.Now() })
	return last.outcome()
}

// prepare checks a route, and creates its topic if there is none.
func (t *Topics) prepare(ctx context.Context, route dlq.Route) (checked routeCheck) {
	_ = client.Retry(ctx, writeTimeout, func(ctx context.Context) error { // checked.Err holds the error.
		checked = t.check(ctx, []dlq.Route{route})[0]
		if checked.Err != nil || checked.ready() || checked.blocker() != nil {
			return nil
		}
		checked.Err = t.create(ctx, &checked)
		if errors.Is(checked.Err, kerr.TopicAlreadyExists) {
			// Another client created the topic first. Retry until the brokers' metadata shows it.
			return kerr.LeaderNotAvailable
		}
		if checked.Err == nil {
			t.checks.Put(route, checked)
		}
		return nil
	})
	return checked
}

// These topic settings affect dead letters.
const (
	cleanupPolicy  = "cleanup.policy"
	retentionMs    = "retention.ms"
	retentionBytes = "retention.bytes"
	maxBatchBytes  = "max.message.bytes"
	minInSync      = "min.insync.replicas"
)

// topic is a source topic or a dead-letter topic, as Kafka describes it.
type topic struct {
	client.Topic
	// contents is filled in only for dead-letter topics.
	contents contents
}

func explicit(value string) client.Setting { return client.Setting{Value: value, Explicit: true} }

func (t *topic) missing() bool { return errors.Is(t.Err, kerr.UnknownTopicOrPartition) }

func (t *topic) allows(operation kmsg.ACLOperation) bool {
	return client.Allows(t.Operations, operation)
}

// number returns a numeric setting, or zero if the setting is not known.
func (t *topic) number(key string) int64 {
	number, _ := strconv.ParseInt(t.Settings[key].Value, 10, 64)
	return number
}

// describe looks up any number of topics and their settings in two requests. Each topic holds its own error.
func (t *Topics) describe(ctx context.Context, names ...string) map[string]*topic {
	described, err := client.DescribeTopics(ctx, t.client, names...)
	_ = client.ReadSettings(ctx, t.client, described, cleanupPolicy, retentionMs, retentionBytes, maxBatchBytes, minInSync)
	topics := map[string]*topic{}
	for name, found := range described {
		if found.Err != nil {
			found.Err = fmt.Errorf("look up topic %s: %w", name, cmp.Or(err, found.Err))
		}
		topics[name] = &topic{Topic: *found}
	}
	return topics
}

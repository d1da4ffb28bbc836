package replay

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"strings"
	"time"

	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/publish"
	"contractgateway/validate"
)

const (
	unlimited = time.Duration(math.MaxInt64)
	// timeToConsume is how long a replayed record must stay in its topic before retention may
	// delete it. A quarter of the topic's retention is used instead if that is shorter.
	timeToConsume = 24 * time.Hour
	// timeToPublish allows for the delay between checking a record's timestamp and the record reaching the broker.
	timeToPublish = time.Minute
)

var (
	expiresSoon = badTimestamp("its timestamp is so old that the topic's retention would soon delete it")
	outOfRange  = badTimestamp("its timestamp is further from the present than the topic accepts")
)

func badTimestamp(cause string) *validate.Violation {
	return &validate.Violation{Code: dlq.CodeTimestamp, Field: "(timestamp)", Message: cause + "; --fresh-timestamps publishes it with the present time"}
}

// target is the topic that a replay publishes to.
type target struct {
	name string
	publish.TopicInfo
	// retention, maxPast and maxFuture bound a record's timestamp. They are
	// unlimited if the broker sets timestamps itself.
	retention, maxPast, maxFuture time.Duration
	// tombstoneRetention is the least time for which compaction keeps a tombstone.
	tombstoneRetention time.Duration
}

func describeTarget(ctx context.Context, reader client.Reader, name string) (*target, error) {
	topic, configs, err := publish.Describe(ctx, reader.Client, name)
	if err != nil {
		return nil, err
	}
	t := &target{name, topic.TopicInfo, unlimited, unlimited, unlimited, duration(cmp.Or(configs["delete.retention.ms"], "0"))}
	if configs["message.timestamp.type"] == "LogAppendTime" {
		return t, nil
	}
	if !t.Compacted || strings.Contains(configs["cleanup.policy"], "delete") {
		t.retention = duration(configs["retention.ms"])
	}
	// Before Kafka 3.6 (KIP-937), one setting bounded timestamps in both the past and the future.
	either := duration(configs["message.timestamp.difference.max.ms"])
	t.maxPast = min(either, duration(configs["message.timestamp.before.max.ms"]))
	t.maxFuture = min(either, duration(configs["message.timestamp.after.max.ms"]))
	return t, nil
}

// duration parses a topic setting in milliseconds. It returns unlimited for a missing
// setting, for -1, and for a value over 42 bits (about 139 years).
func duration(setting string) time.Duration {
	millis, err := strconv.ParseUint(setting, 10, 42)
	if err != nil {
		return unlimited
	}
	return time.Duration(millis) * time.Millisecond
}

func (t *target) tombstonesMayBeGone(since time.Time) bool {
	return time.Since(since) >= t.tombstoneRetention
}

// checkTimestamp returns the reason why a record with this timestamp must not be published now, or nil.
func (t *target) checkTimestamp(at time.Time) *validate.Violation {
	age := time.Since(at)
	switch {
	case t.retention != unlimited && age > t.retention-min(timeToConsume, t.retention/4):
		return expiresSoon
	case t.maxPast != unlimited && age > t.maxPast-min(timeToPublish, t.maxPast/4), time.Until(at) > t.maxFuture:
		return outOfRange
	}
	return nil
}

// checkFit returns the reason why the broker would refuse a record, or nil.
func (t *target) checkFit(record *gate.Message) *validate.Violation {
	unfit := func(field, message string) *validate.Violation {
		return &validate.Violation{Code: validate.CodeLimit, Field: field, Message: message}
	}
	switch {
	case int(record.Partition) >= t.Partitions:
		return unfit("(partition)", "the topic no longer has partition "+strconv.Itoa(int(record.Partition))+"; add partitions to it")
	case t.Compacted && record.Key == nil:
		return unfit("(key)", "the record has no key, which a compacted topic refuses")
	case publish.Size(record) > int(t.BatchSize):
		return unfit("(size)", "the record is over the topic's max.message.bytes before compression; raise that")
	}
	return nil
}

package deadletter

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/base/text"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport"
	"contractgateway/internal/transport/kafka/client"
)

// resizeDelay is how long a broker may take to apply a new max.message.bytes.
const resizeDelay = 2 * time.Second

// roomFor is the max.message.bytes that a dead-letter topic needs for a source with that limit.
func roomFor(limit int64) int64 {
	const addedHeaders = 256 << 10
	return min(max(limit, sharedBatchSize)+addedHeaders, soloBatchSize)
}

// change is a setting that a dead-letter topic should have, and lacks.
type change struct {
	key, value string
	// automatic says that the gateway may make it. Otherwise it would overrule an administrator, or delete others' letters.
	automatic bool
	// severity and effect describe the topic without it. With no effect, it goes unreported.
	severity transport.Severity
	effect   string
}

// adjust makes the changes that an existing topic needs, and reports those that it may not or cannot make.
// A topic that a client auto-created has only the brokers' defaults, which are nobody's choice.
func (t *Topics) adjust(ctx context.Context, r *Report) {
	target := r.target
	for _, c := range append(t.retentionChanges(ctx, r), capacityChanges(r.source, target)...) {
		cause := fmt.Sprintf("topic %s has %s=%s", target.name, c.key, target.settings[c.key].value)
		if c.automatic && target.allows(kmsg.ACLOperationAlterConfigs) {
			err := t.alter(ctx, target, c)
			if err == nil {
				continue
			}
			cause += fmt.Sprintf(", and the gateway could not change that (%v)", err)
		}
		if c.effect != "" {
			r.Problems = append(r.Problems, transport.Problem{c.severity, cause, c.effect, t.Shell.AlterTopic(target.name, c.key+"="+c.value)})
		}
	}
	if target.replicas < r.source.replicas {
		r.Problems = append(r.Problems, transport.Problem{
			transport.Advisory, fmt.Sprintf("topic %s has a replication factor of %d, and %s of %d", target.name, target.replicas, r.source.name, r.source.replicas),
			"letters are less safe from a broker's failure than records are", "add replicas with kafka-reassign-partitions.sh",
		})
	}
	r.partitions, r.Kept = target.partitions, target.retention()
}

// retention is negative for a topic that keeps records for ever, and zero if Kafka does not say.
func (t *topic) retention() time.Duration {
	millis := t.number(retentionMs)
	if millis < 0 || millis > math.MaxInt64/int64(time.Millisecond) {
		return -1
	}
	return time.Duration(millis) * time.Millisecond
}

func (t *Topics) retentionChanges(ctx context.Context, r *Report) (changes []change) {
	target, route := r.target, r.Route
	if policy := target.settings[cleanupPolicy]; strings.Contains(policy.value, "compact") {
		changes = append(changes, change{cleanupPolicy, "delete", !policy.explicit, transport.Blocking, rejectsBatches})
	}
	if limit := target.settings[retentionBytes]; target.number(retentionBytes) > 0 {
		changes = append(changes, change{retentionBytes, "-1", !limit.explicit, transport.Advisory, "a flood of letters deletes older ones early"})
	}
	kept, wanted := target.retention(), route.Retention.Truncate(time.Millisecond)
	if _, reported := target.settings[retentionMs]; !reported || kept == wanted {
		return changes
	}
	value, asked := strconv.FormatInt(wanted.Milliseconds(), 10), text.Duration(wanted)
	switch shorter := kept >= 0 && kept < wanted; {
	case shorter && route.RetentionChosen:
		changes = append(changes, change{retentionMs, value, true, transport.Harmful, "letters are deleted before the " + asked + " of dead_letter_retention"})
	case shorter && !target.settings[retentionMs].explicit:
		changes = append(changes, change{retentionMs, value, true, transport.Advisory, "letters are deleted after " + text.Duration(kept) + ", the brokers' default"})
	case shorter:
		changes = append(changes, change{
			retentionMs, value, false, transport.Advisory,
			"letters are deleted after " + text.Duration(kept) + ", not the policy's " + asked + "; if that is meant, say so with dead_letter_retention",
		})
	case route.RetentionChosen:
		changes = append(changes, change{
			retentionMs, value, t.keepsOnlyLettersOf(ctx, route, target), transport.Advisory,
			"letters are kept beyond the " + asked + " of dead_letter_retention; before you shorten that, make sure that no other topic's letters need it",
		})
	}
	return changes
}

func capacityChanges(source, target *topic) (changes []change) {
	limit, size := source.number(maxBatchBytes), target.number(maxBatchBytes)
	if size > 0 && limit > 0 && size < roomFor(limit) {
		// A limit under Kafka's default is one that an administrator meant.
		capped := target.settings[maxBatchBytes].explicit && size < sharedBatchSize
		c := change{key: maxBatchBytes, value: strconv.FormatInt(roomFor(limit), 10), automatic: !capped, severity: transport.Harmful}
		if size < limit {
			c.effect = "a batch with a large bad record is rejected whole"
		}
		changes = append(changes, c)
	}
	minimum := source.number(minInSync)
	if !target.settings[minInSync].explicit && target.number(minInSync) < minimum && target.replicas >= source.replicas {
		changes = append(changes, change{key: minInSync, value: strconv.FormatInt(minimum, 10), automatic: true})
	}
	return changes
}

func (t *Topics) alter(ctx context.Context, target *topic, c change) error {
	results, err := kadm.NewClient(t.client).AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: c.key, Value: &c.value}}, target.name)
	if err != nil || len(results) != 1 {
		return cmp.Or(err, client.ErrIncomplete)
	}
	if results[0].Err != nil {
		return results[0].Err
	}
	t.log.Info("changed a setting of a dead-letter topic", "topic", target.name, "setting", c.key, "from", target.settings[c.key].value, "to", c.value)
	target.settings[c.key] = setting{c.value, true}
	t.reports.remove(func(route dlq.Route) bool { return route.Topic == target.name })
	if c.key == maxBatchBytes {
		t.resized.put(target.name, struct{}{})
	}
	return nil
}

// justResized reports whether a topic's brokers may not know of its raised max.message.bytes yet.
func (t *Topics) justResized(name string) bool {
	_, age, found := t.resized.get(name)
	return found && age < resizeDelay
}

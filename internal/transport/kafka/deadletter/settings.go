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

// maxBytesFor returns the max.message.bytes that a dead-letter topic needs if its source topic has the given limit.
func maxBytesFor(limit int64) int64 {
	const addedHeaders = 256 << 10
	return min(max(limit, sharedBatchSize)+addedHeaders, soloBatchSize)
}

// change is a setting that an existing dead-letter topic should be given.
type change struct {
	key, value string
	// automatic is false if the change would overrule an administrator, or delete other topics' dead letters.
	automatic bool
	// severity and effect describe the problem if the change is not made. If effect is empty, nothing is reported.
	severity transport.Severity
	effect   string
}

// adjust corrects the settings of an existing dead-letter topic, and reports the changes that it may not or
// cannot make. It freely replaces the brokers' defaults, as on an auto-created topic, because nobody chose them.
func (t *Topics) adjust(ctx context.Context, r *routeCheck) {
	target := r.target
	for _, c := range append(t.retentionChanges(ctx, r), capacityChanges(r.source, target)...) {
		cause := fmt.Sprintf("topic %s has %s=%s", target.Name, c.key, target.Settings[c.key].Value)
		if c.automatic && target.allows(kmsg.ACLOperationAlterConfigs) {
			err := t.alter(ctx, target, c)
			if err == nil {
				continue
			}
			cause += fmt.Sprintf(", and the gateway could not change that (%v)", err)
		}
		if c.effect != "" {
			remedy := t.Shell.AlterTopic(target.Name, c.key+"="+c.value)
			r.Problems = append(r.Problems, transport.Problem{Severity: c.severity, Cause: cause, Effect: c.effect, Remedy: remedy})
		}
	}
	if target.Replicas < r.source.Replicas {
		r.Problems = append(r.Problems, transport.Problem{
			Severity: transport.Advisory, Effect: "letters are less safe from a broker's failure than records are",
			Cause:  fmt.Sprintf("topic %s has a replication factor of %d, and %s of %d", target.Name, target.Replicas, r.source.Name, r.source.Replicas),
			Remedy: "add replicas with kafka-reassign-partitions.sh",
		})
	}
	r.partitions, r.Retention = target.Partitions, target.retention()
}

// retention returns retention.ms. It is negative if retention is unlimited, and zero if the setting is not known.
func (t *topic) retention() time.Duration {
	millis := t.number(retentionMs)
	if millis < 0 || millis > math.MaxInt64/int64(time.Millisecond) {
		return -1
	}
	return time.Duration(millis) * time.Millisecond
}

func (t *Topics) retentionChanges(ctx context.Context, r *routeCheck) (changes []change) {
	target, route := r.target, r.Route
	if policy := target.Settings[cleanupPolicy]; strings.Contains(policy.Value, "compact") {
		changes = append(changes, change{cleanupPolicy, "delete", !policy.Explicit, transport.Blocking, rejectsBatches})
	}
	if limit := target.Settings[retentionBytes]; target.number(retentionBytes) > 0 {
		changes = append(changes, change{retentionBytes, "-1", !limit.Explicit, transport.Advisory, "a flood of letters deletes older ones early"})
	}
	kept, wanted := target.retention(), route.Retention.Truncate(time.Millisecond)
	if _, reported := target.Settings[retentionMs]; !reported || kept == wanted {
		return changes
	}
	value, wantedText := strconv.FormatInt(wanted.Milliseconds(), 10), text.Duration(wanted)
	shorter := kept >= 0 && kept < wanted
	switch {
	case shorter && route.RetentionChosen:
		changes = append(changes, change{retentionMs, value, true, transport.Harmful, "letters are deleted before the " + wantedText + " of dead_letter_retention"})
	case shorter && !target.Settings[retentionMs].Explicit:
		changes = append(changes, change{retentionMs, value, true, transport.Advisory, "letters are deleted after " + text.Duration(kept) + ", the brokers' default"})
	case shorter:
		changes = append(changes, change{
			retentionMs, value, false, transport.Advisory,
			"letters are deleted after " + text.Duration(kept) + ", not the policy's " + wantedText + "; if that is meant, say so with dead_letter_retention",
		})
	case route.RetentionChosen:
		changes = append(changes, change{
			retentionMs, value, t.keepsOnlyLettersOf(ctx, route, target), transport.Advisory,
			"letters are kept beyond the " + wantedText + " of dead_letter_retention; before you shorten that, make sure that no other topic's letters need it",
		})
	}
	return changes
}

func capacityChanges(source, target *topic) (changes []change) {
	limit, size := source.number(maxBatchBytes), target.number(maxBatchBytes)
	if size > 0 && limit > 0 && size < maxBytesFor(limit) {
		// An explicit limit below Kafka's default is taken to be an administrator's choice.
		capped := target.Settings[maxBatchBytes].Explicit && size < sharedBatchSize
		c := change{key: maxBatchBytes, value: strconv.FormatInt(maxBytesFor(limit), 10), automatic: !capped, severity: transport.Harmful}
		if size < limit {
			c.effect = "a batch with a large bad record is rejected whole"
		}
		changes = append(changes, c)
	}
	minimum := source.number(minInSync)
	if !target.Settings[minInSync].Explicit && target.number(minInSync) < minimum && target.Replicas >= source.Replicas {
		changes = append(changes, change{key: minInSync, value: strconv.FormatInt(minimum, 10), automatic: true})
	}
	return changes
}

func (t *Topics) alter(ctx context.Context, target *topic, c change) error {
	results, err := kadm.NewClient(t.client).AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: c.key, Value: &c.value}}, target.Name)
	if err != nil || len(results) != 1 {
		return cmp.Or(err, client.ErrIncomplete)
	}
	if results[0].Err != nil {
		return results[0].Err
	}
	t.log.Info("changed a setting of a dead-letter topic", "topic", target.Name, "setting", c.key, "from", target.Settings[c.key].Value, "to", c.value)
	target.Settings[c.key] = explicit(c.value)
	t.checks.DeleteFunc(func(route dlq.Route) bool { return route.Topic == target.Name })
	if c.key == maxBatchBytes {
		t.resized.Put(target.Name, struct{}{})
	}
	return nil
}

// justResized reports whether a topic's brokers may not know of its raised max.message.bytes yet.
func (t *Topics) justResized(name string) bool {
	_, age, _ := t.resized.Get(name)
	return age < resizeDelay
}

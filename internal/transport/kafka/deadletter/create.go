package deadletter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport"
	"contractgateway/internal/transport/kafka/client"
)

// maxPartitions caps a new dead-letter topic, so that dead letters do not double the cluster's partition count.
const maxPartitions = 3

// newTopic returns the definition of a new dead-letter topic, which is modelled on the source topic.
func (r *routeCheck) newTopic() kmsg.CreateTopicsRequestTopic {
	created := kmsg.CreateTopicsRequestTopic{
		Topic: r.Route.Topic, NumPartitions: min(max(r.source.Partitions, 1), maxPartitions), ReplicationFactor: cmp.Or(r.source.Replicas, -1),
		Configs: []kmsg.CreateTopicsRequestTopicConfig{
			{Name: cleanupPolicy, Value: new("delete")},
			{Name: retentionMs, Value: new(strconv.FormatInt(r.Route.Retention.Milliseconds(), 10))},
			{Name: retentionBytes, Value: new("-1")},
			{Name: maxBatchBytes, Value: new(strconv.FormatInt(maxBytesFor(r.source.number(maxBatchBytes)), 10))},
		},
	}
	if minimum := r.source.Settings[minInSync].Value; minimum != "" {
		created.Configs = append(created.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: minInSync, Value: &minimum})
	}
	return created
}

// validateCreation finds out whether Kafka would create the dead-letter topics, without creating them.
func (t *Topics) validateCreation(ctx context.Context, checks []*routeCheck) {
	var wanted []kmsg.CreateTopicsRequestTopic
	listed := map[string]bool{}
	for _, r := range checks {
		if !listed[r.Route.Topic] {
			listed[r.Route.Topic] = true
			wanted = append(wanted, r.newTopic())
		}
	}
	results, requestErr := client.ValidateTopics(ctx, t.client, wanted)
	for _, r := range checks {
		err := cmp.Or(requestErr, client.ErrIncomplete)
		if result := results[r.Route.Topic]; result != nil {
			err = r.readCreation(result)
		}
		if errors.Is(r.source.Err, kerr.TopicAuthorizationFailed) && r.blocker() == nil {
			r.Err = r.source.Err
		} else if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			r.Err = fmt.Errorf("create topic %s: %w", r.Route.Topic, err)
		}
	}
}

// readCreation records a permanent refusal to create the topic as a problem. It returns any other error.
func (r *routeCheck) readCreation(result *kmsg.CreateTopicsResponseTopic) error {
	err, message := kerr.ErrorForCode(result.ErrorCode), ""
	if result.ErrorMessage != nil {
		message = " (" + *result.ErrorMessage + ")"
	}
	switch {
	case errors.Is(err, kerr.InvalidTopicException):
		r.refuseName(badName(r.Route, "it is too long, or it collides with a topic that differs only in `.` and `_`"+message))
	case errors.Is(err, kerr.PolicyViolation), errors.Is(err, kerr.InvalidConfig):
		r.Problems = append(r.Problems, *blocking("Kafka refuses to create topic "+r.Route.Topic+message, "create the topic with settings that the cluster allows"))
	default:
		return err
	}
	return nil
}

func badName(route dlq.Route, why string) *transport.Problem {
	cause := fmt.Sprintf("Kafka refuses the name %s for the dead letters of %s, because %s", route.Topic, route.Source, why)
	return blocking(cause, "set dead_letter_topic to another name")
}

func (t *Topics) create(ctx context.Context, r *routeCheck) error {
	if r.source.Err != nil {
		return r.source.Err
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{r.newTopic()}
	response, err := request.RequestWith(ctx, t.client)
	if err != nil || len(response.Topics) != 1 {
		return fmt.Errorf("create it: %w", cmp.Or(err, client.ErrIncomplete))
	}
	if err := r.readCreation(&response.Topics[0]); err != nil {
		return fmt.Errorf("create it: %w", err)
	}
	if r.blocker() == nil {
		r.partitions, r.Retention = request.Topics[0].NumPartitions, r.Route.Retention
		t.known.Put(r.Route.Topic, knownTopic{response.Topics[0].TopicID, holdsLetters})
		t.log.Info("created a dead-letter topic", "topic", r.Route.Topic, "for", r.Route.Source)
	}
	return nil
}

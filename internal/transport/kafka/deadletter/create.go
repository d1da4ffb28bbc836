package deadletter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport"
	"contractgateway/internal/transport/kafka/client"
)

const (
	// maxPartitions spreads a flood of letters without doubling the cluster's partitions.
	maxPartitions = 3
	// topicsPerRequest keeps a request under the controller's limit on new partitions.
	topicsPerRequest = 500
)

// newTopic models a route's topic on its source.
func (r *Report) newTopic() kmsg.CreateTopicsRequestTopic {
	created := kmsg.CreateTopicsRequestTopic{
		Topic: r.Route.Topic, NumPartitions: min(max(r.source.partitions, 1), maxPartitions), ReplicationFactor: cmp.Or(r.source.replicas, -1),
		Configs: []kmsg.CreateTopicsRequestTopicConfig{
			{Name: cleanupPolicy, Value: new("delete")},
			{Name: retentionMs, Value: new(strconv.FormatInt(r.Route.Retention.Milliseconds(), 10))},
			{Name: retentionBytes, Value: new("-1")},
			{Name: maxBatchBytes, Value: new(strconv.FormatInt(roomFor(r.source.number(maxBatchBytes)), 10))},
		},
	}
	if minimum := r.source.settings[minInSync].value; minimum != "" {
		created.Configs = append(created.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: minInSync, Value: &minimum})
	}
	return created
}

// tryCreating asks Kafka whether it would create the reports' topics, without creating them.
func (t *Topics) tryCreating(ctx context.Context, reports []*Report) {
	var wanted []kmsg.CreateTopicsRequestTopic
	results := map[string]*kmsg.CreateTopicsResponseTopic{}
	for _, r := range reports {
		if _, listed := results[r.Route.Topic]; !listed {
			results[r.Route.Topic] = nil
			wanted = append(wanted, r.newTopic())
		}
	}
	failure := client.ErrIncomplete
	for some := range slices.Chunk(wanted, topicsPerRequest) {
		request := kmsg.NewPtrCreateTopicsRequest()
		request.Topics, request.ValidateOnly = some, true
		response, err := request.RequestWith(ctx, t.client)
		if err != nil {
			failure = err
			break
		}
		for i, result := range response.Topics {
			results[result.Topic] = &response.Topics[i]
		}
	}
	for _, r := range reports {
		err := failure
		if result := results[r.Route.Topic]; result != nil {
			err = r.readCreation(result)
		}
		if errors.Is(r.source.err, kerr.TopicAuthorizationFailed) && r.blocker() == nil {
			r.Err = r.source.err
		} else if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			r.Err = fmt.Errorf("create topic %s: %w", r.Route.Topic, err)
		}
	}
}

// readCreation notes a refusal that no retry can overcome as a problem, and returns any other.
func (r *Report) readCreation(result *kmsg.CreateTopicsResponseTopic) error {
	err, message := kerr.ErrorForCode(result.ErrorCode), ""
	if result.ErrorMessage != nil {
		message = " (" + *result.ErrorMessage + ")"
	}
	switch {
	case errors.Is(err, kerr.InvalidTopicException):
		r.refuseName(badName(r.Route, "it is too long, or it collides with a topic that differs only in `.` and `_`"+message))
	case errors.Is(err, kerr.PolicyViolation), errors.Is(err, kerr.InvalidConfig):
		r.Problems = append(r.Problems, transport.Problem{
			transport.Blocking, "Kafka refuses to create topic " + r.Route.Topic + message, rejectsBatches, "create the topic with settings that the cluster allows",
		})
	default:
		return err
	}
	return nil
}

func badName(route dlq.Route, why string) *transport.Problem {
	return &transport.Problem{
		transport.Blocking, fmt.Sprintf("Kafka refuses the name %s for the dead letters of %s, because %s", route.Topic, route.Source, why),
		rejectsBatches, "set dead_letter_topic to another name",
	}
}

func (t *Topics) create(ctx context.Context, r *Report) error {
	if r.source.err != nil {
		return r.source.err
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
		r.partitions, r.Kept = request.Topics[0].NumPartitions, r.Route.Retention
		t.known.put(r.Route.Topic, knownTopic{response.Topics[0].TopicID, holdsLetters})
		t.log.Info("created a dead-letter topic", "topic", r.Route.Topic, "for", r.Route.Source)
	}
	return nil
}

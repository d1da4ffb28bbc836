package deadletter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/transport/kafka/client"
)

// The topic settings that matter to dead letters.
const (
	cleanupPolicy  = "cleanup.policy"
	retentionMs    = "retention.ms"
	retentionBytes = "retention.bytes"
	maxBatchBytes  = "max.message.bytes"
	minInSync      = "min.insync.replicas"
)

// topic is what Kafka says of one topic.
type topic struct {
	name string
	// err is why the rest is missing. It is kerr.UnknownTopicOrPartition if there is no such topic.
	err        error
	id         [16]byte
	partitions int32
	replicas   int16
	// operations holds the ACL operations that the gateway is granted.
	operations int32
	settings   map[string]setting
	// contents is filled in only for dead-letter topics.
	contents contents
}

type setting struct {
	value string
	// explicit says that the value is set on the topic, and is not the brokers' default.
	explicit bool
}

func (t *topic) missing() bool { return errors.Is(t.err, kerr.UnknownTopicOrPartition) }

func (t *topic) allows(operation kmsg.ACLOperation) bool { return allows(t.operations, operation) }

// allows reads a response's authorized operations: a bit for each, or a negative number if the broker does not say.
func allows(operations int32, operation kmsg.ACLOperation) bool {
	return operations < 0 || operations&(1<<operation) != 0
}

// number is zero for a setting that is not known.
func (t *topic) number(key string) int64 {
	number, _ := strconv.ParseInt(t.settings[key].value, 10, 64)
	return number
}

// describe looks up any number of topics in two requests, and creates none.
func (t *Topics) describe(ctx context.Context, names ...string) map[string]*topic {
	topics, request := map[string]*topic{}, kmsg.NewPtrMetadataRequest()
	request.IncludeTopicAuthorizedOperations = true
	for _, name := range names {
		if topics[name] == nil {
			topics[name] = &topic{name: name, err: client.ErrIncomplete}
			request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
		}
	}
	response, err := request.RequestWith(ctx, t.client)
	if err == nil {
		for _, described := range response.Topics {
			if described.Topic != nil && topics[*described.Topic] != nil {
				topics[*described.Topic].readMetadata(&described)
			}
		}
		t.readSettings(ctx, topics)
	}
	for name, found := range topics {
		if found.err != nil {
			found.err = fmt.Errorf("look up topic %s: %w", name, cmp.Or(err, found.err))
		}
	}
	return topics
}

func (t *topic) readMetadata(described *kmsg.MetadataResponseTopic) {
	t.err, t.operations = kerr.ErrorForCode(described.ErrorCode), described.AuthorizedOperations
	if t.err == nil && len(described.Partitions) == 0 {
		t.err = kerr.LeaderNotAvailable
	}
	if t.err != nil {
		return
	}
	t.id, t.partitions, t.replicas = described.TopicID, int32(len(described.Partitions)), math.MaxInt16
	for _, p := range described.Partitions { // One that is being reassigned lists extra replicas.
		t.replicas = min(t.replicas, int16(len(p.Replicas)))
	}
}

func (t *Topics) readSettings(ctx context.Context, topics map[string]*topic) {
	request := kmsg.NewPtrDescribeConfigsRequest()
	for name, found := range topics {
		if found.err == nil {
			found.err = client.ErrIncomplete
			request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{
				ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name,
				ConfigNames: []string{cleanupPolicy, retentionMs, retentionBytes, maxBatchBytes, minInSync},
			})
		}
	}
	if request.Resources == nil {
		return
	}
	response, err := request.RequestWith(ctx, t.client)
	if err != nil {
		for _, resource := range request.Resources {
			topics[resource.ResourceName].err = err
		}
		return
	}
	for _, resource := range response.Resources {
		found := topics[resource.ResourceName]
		if found == nil {
			continue
		}
		found.err, found.settings = kerr.ErrorForCode(resource.ErrorCode), map[string]setting{}
		for _, c := range resource.Configs {
			if c.Value != nil {
				found.settings[c.Name] = setting{*c.Value, c.Source == kmsg.ConfigSourceDynamicTopicConfig}
			}
		}
	}
}

package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// ErrIncomplete means that a response leaves out a topic or partition that the request named.
var ErrIncomplete = errors.New("the broker's response leaves out a topic or partition")

// TopicMetadata describes one topic without auto-creating it. It also returns the topic's error code as an error.
func TopicMetadata(ctx context.Context, broker kmsg.Requestor, name string) (*kmsg.MetadataResponseTopic, error) {
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	resp, err := req.RequestWith(ctx, broker)
	if err != nil || len(resp.Topics) != 1 {
		return nil, cmp.Or(err, ErrIncomplete)
	}
	return &resp.Topics[0], kerr.ErrorForCode(resp.Topics[0].ErrorCode)
}

// Leader returns the broker ID of a partition's leader.
func Leader(topic *kmsg.MetadataResponseTopic, partition int32) (int32, error) {
	for _, p := range topic.Partitions {
		if p.Partition == partition && p.Leader >= 0 {
			return p.Leader, nil
		}
	}
	return -1, kerr.LeaderNotAvailable
}

// LookupTopic is TopicMetadata with retries, for up to timeout. A topic that does not exist fails at once.
func LookupTopic(ctx context.Context, broker kmsg.Requestor, name string, timeout time.Duration) (topic *kmsg.MetadataResponseTopic, err error) {
	err = Retry(ctx, timeout, func(ctx context.Context) (err error) {
		topic, err = TopicMetadata(ctx, broker, name)
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			return backoff.Permanent(err)
		} else if err == nil && len(topic.Partitions) == 0 {
			return ErrIncomplete
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("look up topic %s: %w", name, err)
	}
	return topic, nil
}

// ListBrokers returns the cluster's live brokers.
func ListBrokers(ctx context.Context, broker kmsg.Requestor) ([]kmsg.MetadataResponseBroker, error) {
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{} // A nil list would describe every topic.
	resp, err := req.RequestWith(ctx, broker)
	if err != nil {
		return nil, err
	}
	return resp.Brokers, nil
}

// ListTopics returns the names of all the topics that the client may describe.
func ListTopics(ctx context.Context, broker kmsg.Requestor) (names []string, err error) {
	response, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, broker)
	if err != nil {
		return nil, err
	}
	for _, topic := range response.Topics {
		if topic.Topic != nil {
			names = append(names, *topic.Topic)
		}
	}
	return names, nil
}

// TopicConfigs returns all of a topic's settings, by name.
func TopicConfigs(ctx context.Context, kafka *kgo.Client, name string) (map[string]string, error) {
	configs := map[string]string{}
	err := retryRead(ctx, func(ctx context.Context) error {
		described, err := kadm.NewClient(kafka).DescribeTopicConfigs(ctx, name)
		if err != nil || len(described) != 1 {
			return cmp.Or(err, ErrIncomplete)
		}
		for _, c := range described[0].Configs {
			configs[c.Key] = c.MaybeValue()
		}
		return described[0].Err
	})
	if err != nil {
		return nil, fmt.Errorf("read the configuration of topic %s: %w", name, err)
	}
	return configs, nil
}

// Topic is what Kafka reports about one topic.
type Topic struct {
	Name string
	// Err says why the description is incomplete. It is kerr.UnknownTopicOrPartition if the topic does not exist.
	Err        error
	ID         [16]byte
	Partitions int32
	Replicas   int16
	// Operations holds the gateway's authorized operations on the topic. See [Allows].
	Operations int32
	// Settings is nil until ReadSettings fills it in.
	Settings map[string]Setting
}

// Setting is the value of one of a topic's settings.
type Setting struct {
	Value string
	// Explicit says that the value is set on the topic, and is not the brokers' default.
	Explicit bool
}

// Allows tests the authorized operations in a response (KIP-430), which have a bit for each ACL
// operation. A broker that does not report them sends a negative number, which allows everything.
func Allows(operations int32, operation kmsg.ACLOperation) bool {
	return operations < 0 || operations&(1<<operation) != 0
}

// DescribeTopics sends one Metadata request, which creates no topics. It returns an entry for each name, even with an error.
func DescribeTopics(ctx context.Context, broker kmsg.Requestor, names ...string) (map[string]*Topic, error) {
	topics, request := map[string]*Topic{}, kmsg.NewPtrMetadataRequest()
	request.IncludeTopicAuthorizedOperations = true
	for _, name := range names {
		if topics[name] == nil {
			topics[name] = &Topic{Name: name, Err: ErrIncomplete}
			request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
		}
	}
	response, err := request.RequestWith(ctx, broker)
	if err != nil {
		return topics, err
	}
	for _, described := range response.Topics {
		if described.Topic != nil && topics[*described.Topic] != nil {
			topics[*described.Topic].readMetadata(&described)
		}
	}
	return topics, nil
}

func (t *Topic) readMetadata(described *kmsg.MetadataResponseTopic) {
	t.Err, t.Operations = kerr.ErrorForCode(described.ErrorCode), described.AuthorizedOperations
	if t.Err == nil && len(described.Partitions) == 0 {
		t.Err = kerr.LeaderNotAvailable
	}
	if t.Err != nil {
		return
	}
	t.ID, t.Partitions, t.Replicas = described.TopicID, int32(len(described.Partitions)), math.MaxInt16
	for _, p := range described.Partitions { // A partition that is being reassigned lists extra replicas.
		t.Replicas = min(t.Replicas, int16(len(p.Replicas)))
	}
}

// ReadSettings reads the given settings of every topic that has no Err yet, in one DescribeConfigs
// request. It sets Err on each topic whose settings it cannot read, and returns the request's own error.
func ReadSettings(ctx context.Context, broker kmsg.Requestor, topics map[string]*Topic, keys ...string) error {
	request := kmsg.NewPtrDescribeConfigsRequest()
	for name, t := range topics {
		if t.Err == nil {
			t.Err = ErrIncomplete
			request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{
				ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name, ConfigNames: keys,
			})
		}
	}
	if request.Resources == nil {
		return nil
	}
	response, err := request.RequestWith(ctx, broker)
	if err != nil {
		for _, resource := range request.Resources {
			topics[resource.ResourceName].Err = err
		}
		return err
	}
	for _, resource := range response.Resources {
		t := topics[resource.ResourceName]
		if t == nil {
			continue
		}
		t.Err, t.Settings = kerr.ErrorForCode(resource.ErrorCode), map[string]Setting{}
		for _, c := range resource.Configs {
			if c.Value != nil {
				t.Settings[c.Name] = Setting{*c.Value, c.Source == kmsg.ConfigSourceDynamicTopicConfig}
			}
		}
	}
	return nil
}

// ValidateTopics finds out whether Kafka would create the topics, without creating
// them. It returns the results by name. With an error, some results are missing.
func ValidateTopics(ctx context.Context, broker kmsg.Requestor, topics []kmsg.CreateTopicsRequestTopic) (map[string]*kmsg.CreateTopicsResponseTopic, error) {
	// This limit keeps a request under the controller's limit on new partitions.
	const topicsPerRequest = 500
	results := map[string]*kmsg.CreateTopicsResponseTopic{}
	for some := range slices.Chunk(topics, topicsPerRequest) {
		request := kmsg.NewPtrCreateTopicsRequest()
		request.Topics, request.ValidateOnly = some, true
		response, err := request.RequestWith(ctx, broker)
		if err != nil {
			return results, err
		}
		for _, result := range response.Topics {
			results[result.Topic] = &result
		}
	}
	return results, nil
}

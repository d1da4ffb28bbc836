package ops

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/base/text"
)

// consumerGroups returns, by topic, the groups that have committed an offset on
// it. After an error it still has those that it could read.
func (o *Ops) consumerGroups(ctx context.Context) (map[string][]string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	admin, byTopic := kadm.NewClient(o.Kafka), map[string][]string{}
	listed, err := admin.ListGroups(ctx)
	if groups := listed.Groups(); len(groups) > 0 {
		fetched := admin.FetchManyOffsets(ctx, groups...)
		for _, group := range groups {
			if err == nil {
				err = fetched[group].Err
			}
			for topic := range fetched[group].Fetched {
				byTopic[topic] = append(byTopic[topic], group)
			}
		}
	}
	if err != nil {
		return byTopic, fmt.Errorf("ask Kafka for its consumer groups: %w", err)
	}
	return byTopic, nil
}

// ConsumerGroups returns those that have offsets on a topic. After an error it still has those that it could read.
func (o *Ops) ConsumerGroups(ctx context.Context, topic string) ([]string, error) {
	groups, err := o.consumerGroups(ctx)
	return groups[topic], err
}

// kafkaTopics asks the brokers themselves, since a cache may lack the newest.
func kafkaTopics(ctx context.Context, client *kgo.Client) (names []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	answer, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	for _, topic := range answer.Topics {
		if topic.Topic != nil {
			names = append(names, *topic.Topic)
		}
	}
	return names, nil
}

// kafkaLacks is false unless the brokers say that the topic does not exist.
func (o *Ops) kafkaLacks(ctx context.Context, topic string) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	answer, err := request.RequestWith(ctx, o.Kafka)
	return err == nil && len(answer.Topics) == 1 && errors.Is(kerr.ErrorForCode(answer.Topics[0].ErrorCode), kerr.UnknownTopicOrPartition)
}

const aclHint = "grant the gateway's Kafka user what the page on security lists for this; its log has the commands"

// kafkaRefusal words a failure to read or write Kafka for a topic.
func kafkaRefusal(topic string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, kerr.UnknownTopicOrPartition), errors.Is(err, kerr.InvalidTopicException):
		return Refuse(NotFound, fmt.Errorf("there is no topic %s in Kafka", text.Quote(topic)), "check its spelling, or create it")
	case lacksACL(err):
		return Refuse(Unavailable, err, aclHint)
	}
	return Refuse(Unavailable, err, "try again once Kafka answers")
}

func lacksACL(err error) bool {
	return errors.Is(err, kerr.TopicAuthorizationFailed) || errors.Is(err, kerr.TransactionalIDAuthorizationFailed)
}

package kafka

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/health/incident"
)

// offsetsTimeout bounds each of the two questions that Ends asks.
const offsetsTimeout = 2 * time.Second

// Ends leaves out a topic unless all its partitions answer, since their
// return would look like growth. It does not use kadm, for which one topic that
// the gateway may not describe fails them all.
func (t *Transport) Ends(parent context.Context, topics []string) (map[string]incident.End, error) {
	ends := map[string]incident.End{}
	if len(topics) == 0 {
		return ends, nil
	}
	describe := kmsg.NewPtrMetadataRequest()
	for _, name := range topics {
		topic := kmsg.NewMetadataRequestTopic()
		topic.Topic = &name
		describe.Topics = append(describe.Topics, topic)
	}
	ctx, cancel := context.WithTimeout(parent, offsetsTimeout)
	defer cancel()
	described, err := describe.RequestWith(ctx, t.client)
	if err != nil {
		return nil, err
	}

	list, partitions := kmsg.NewPtrListOffsetsRequest(), map[string]int{}
	for _, t := range described.Topics {
		switch {
		case t.Topic == nil:
		case t.ErrorCode == kerr.UnknownTopicOrPartition.Code:
			ends[*t.Topic], partitions[*t.Topic] = incident.End{Partitions: 1}, 1 // It is as good as empty.
		case t.ErrorCode == 0:
			topic := kmsg.NewListOffsetsRequestTopic()
			topic.Topic, partitions[*t.Topic] = *t.Topic, len(t.Partitions)
			for _, p := range t.Partitions {
				partition := kmsg.NewListOffsetsRequestTopicPartition()
				partition.Partition, partition.Timestamp = p.Partition, -1
				topic.Partitions = append(topic.Partitions, partition)
			}
			list.Topics = append(list.Topics, topic)
		}
	}
	if len(list.Topics) == 0 {
		return ends, nil
	}
	ctx, cancel = context.WithTimeout(parent, offsetsTimeout)
	defer cancel()
	for _, shard := range t.client.RequestSharded(ctx, list) {
		listed, ok := shard.Resp.(*kmsg.ListOffsetsResponse)
		if shard.Err != nil || !ok {
			continue
		}
		for _, t := range listed.Topics {
			for _, p := range t.Partitions {
				if end := ends[t.Topic]; p.ErrorCode == 0 {
					ends[t.Topic] = incident.End{Offset: end.Offset + p.Offset, Partitions: end.Partitions + 1}
				}
			}
		}
	}
	for topic, end := range ends {
		if end.Partitions != partitions[topic] {
			delete(ends, topic)
		}
	}
	return ends, nil
}

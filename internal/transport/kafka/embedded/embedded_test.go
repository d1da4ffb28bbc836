package embedded_test

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/transport/kafka/embedded"
)

const (
	topic      = "orders"
	producerID = 7
)

type fixture struct {
	*testing.T
	cluster *kfake.Cluster
	client  *kgo.Client
}

func start(t *testing.T) fixture {
	broker, err := embedded.Start(kfake.NumBrokers(2), kfake.SeedTopics(1, topic))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.Addrs()...))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return fixture{t, broker.Cluster(), client}
}

func (f fixture) produce(node int32, epoch int16, sequence, count int32) error {
	batch := kmsg.RecordBatch{
		Length: 49, Magic: 2, ProducerID: producerID, ProducerEpoch: epoch,
		FirstSequence: sequence, NumRecords: count, LastOffsetDelta: count - 1,
	}
	data := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(data[17:], crc32.Checksum(data[21:], crc32.MakeTable(crc32.Castagnoli)))
	req := kmsg.NewPtrProduceRequest()
	req.Topics = []kmsg.ProduceRequestTopic{{
		Topic: topic, TopicID: f.cluster.TopicInfo(topic).TopicID, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: data}},
	}}
	resp, err := req.RequestWith(f.Context(), f.client.Broker(int(node)))
	if err != nil {
		f.Fatal(err)
	}
	return kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode)
}

func (f fixture) describe(node, partition int32) kmsg.DescribeProducersResponseTopicPartition {
	req := kmsg.NewPtrDescribeProducersRequest()
	req.Topics = []kmsg.DescribeProducersRequestTopic{{Topic: topic, Partitions: []int32{partition}}}
	resp, err := req.RequestWith(f.Context(), f.client.Broker(int(node)))
	if err != nil {
		f.Fatal(err)
	}
	return resp.Topics[0].Partitions[0]
}

func TestDescribesOnlyWhatWasWritten(t *testing.T) {
	f := start(t)
	leader := f.cluster.LeaderFor(topic, 0)
	for _, step := range []struct {
		name                string
		node                int32
		epoch               int16
		sequence, count     int32
		want                error
		wantEpoch, wantLast int32
	}{
		{"first", leader, 0, 0, 3, nil, 0, 2},
		{"next", leader, 0, 3, 2, nil, 0, 4},
		{"duplicate", leader, 0, 0, 3, nil, 0, 4},
		{"gap", leader, 0, 6, 1, kerr.OutOfOrderSequenceNumber, 0, 4},
		{"to a follower", 1 - leader, 0, 5, 1, kerr.NotLeaderForPartition, 0, 4},
		{"new epoch", leader, 1, 0, 1, nil, 1, 0},
		{"old epoch", leader, 0, 5, 1, kerr.InvalidProducerEpoch, 1, 0},
	} {
		if err := f.produce(step.node, step.epoch, step.sequence, step.count); !errors.Is(err, step.want) {
			t.Fatalf("%s: produce gave %v, want %v", step.name, err, step.want)
		}
		for node := range int32(2) {
			got := f.describe(node, 0).ActiveProducers
			if len(got) != 1 || got[0].ProducerID != producerID || got[0].ProducerEpoch != step.wantEpoch || got[0].LastSequence != step.wantLast {
				t.Fatalf("%s: broker %d holds %+v, want epoch %d and sequence %d", step.name, node, got, step.wantEpoch, step.wantLast)
			}
		}
	}
}

func TestRecreatedTopicHasNoProducers(t *testing.T) {
	f := start(t)
	err := errors.Join(f.produce(f.cluster.LeaderFor(topic, 0), 0, 0, 1), f.cluster.DeleteTopic(topic), f.cluster.CreateTopic(topic, 1, nil))
	if err != nil {
		t.Fatal(err)
	}
	if got := f.describe(0, 0); got.ErrorCode != 0 || len(got.ActiveProducers) != 0 {
		t.Errorf("partition 0 is %+v, want no error and no producer", got)
	}
	if got := f.describe(0, 1); got.ErrorCode != kerr.UnknownTopicOrPartition.Code {
		t.Errorf("a missing partition has error code %d", got.ErrorCode)
	}
}

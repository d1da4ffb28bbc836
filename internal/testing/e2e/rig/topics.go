//go:build e2e

package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var names atomic.Int32

// Name returns a name for a topic or group that this run has not used yet.
func Name(prefix string) string { return fmt.Sprintf("%s-%d", prefix, names.Add(1)) }

// CreateTopic creates a topic with the cluster's default replication factor, and waits until every partition's
// leader is ready. A producer that started earlier would have to retry, which can reorder records if it is not
// idempotent.
func (c *Cluster) CreateTopic(t testing.TB, topic string, partitions int32, configs map[string]*string) {
	t.Helper()
	_, err := c.Admin.CreateTopic(t.Context(), partitions, -1, configs, topic)
	Must(t, err)
	Eventually(t, "the leaders of "+topic, func(ctx context.Context) error {
		if _, err := c.agreedPartitions(ctx, topic); err != nil {
			return err
		}
		_, err := c.endOffsets(ctx, topic)
		return err
	})
}

// Leaders returns the id of each partition's leader, once all running brokers
// agree on them.
func (c *Cluster) Leaders(t testing.TB, topic string) []int32 {
	t.Helper()
	var partitions []partition
	Eventually(t, "the leaders of "+topic, func(ctx context.Context) (err error) {
		partitions, err = c.agreedPartitions(ctx, topic)
		return err
	})
	return leaders(partitions)
}

// MoveLeaders moves the leadership of each partition of a topic to another in-sync replica, and waits until the
// move is complete.
func (c *Cluster) MoveLeaders(t testing.TB, topic string) {
	t.Helper()
	var assignments kadm.AlterPartitionAssignmentsReq
	var moving kadm.TopicsSet
	var want []int32
	Eventually(t, "followers of "+topic+" to be in sync", func(ctx context.Context) error {
		partitions, err := c.agreedPartitions(ctx, topic)
		want = nil
		for _, p := range partitions {
			replicas, found := successorFirst(p)
			if !found {
				return fmt.Errorf("partition %d has none", p.Partition)
			}
			assignments.Assign(topic, p.Partition, replicas)
			moving.Add(topic, p.Partition)
			want = append(want, replicas[0])
		}
		return err
	})
	Eventually(t, "the leaders of "+topic+" to move", func(ctx context.Context) error {
		assigned, err := c.Admin.AlterPartitionAssignments(ctx, assignments)
		if err := cmp.Or(err, assigned.Error()); err != nil {
			return err
		}
		if _, err := c.Admin.ElectLeaders(ctx, kadm.ElectPreferredReplica, moving); err != nil {
			return err
		}
		partitions, err := c.agreedPartitions(ctx, topic)
		got := leaders(partitions)
		if err == nil && !slices.Equal(got, want) {
			return fmt.Errorf("they are %v, want %v", got, want)
		}
		return err
	})
}

// MoveToBroker makes one broker the only replica of every partition of a topic, so that the topic is unavailable
// whenever that broker is down.
func (c *Cluster) MoveToBroker(t testing.TB, topic string, broker *Node) {
	t.Helper()
	var assignments kadm.AlterPartitionAssignmentsReq
	for p := range c.Leaders(t, topic) {
		assignments.Assign(topic, int32(p), []int32{broker.ID})
	}
	_, err := c.Admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "min.insync.replicas", Value: new("1")}}, topic)
	Must(t, err)
	assigned, err := c.Admin.AlterPartitionAssignments(t.Context(), assignments)
	Must(t, cmp.Or(err, assigned.Error()))
	Eventually(t, topic+" to move", func(ctx context.Context) error {
		partitions, err := c.agreedPartitions(ctx, topic)
		for _, p := range partitions {
			if p.Leader != broker.ID || len(p.Replicas) != 1 {
				return fmt.Errorf("partition %d is on %v", p.Partition, p.Replicas)
			}
		}
		return err
	})
}

type partition = kmsg.MetadataResponseTopicPartition

// successorFirst rotates a partition's replica list so that it starts with the first in-sync replica after the
// leader.
func successorFirst(p partition) (replicas []int32, found bool) {
	for step := 1; step < len(p.Replicas); step++ {
		i := (slices.Index(p.Replicas, p.Leader) + step) % len(p.Replicas)
		if slices.Contains(p.ISR, p.Replicas[i]) {
			return slices.Concat(p.Replicas[i:], p.Replicas[:i]), true
		}
	}
	return nil, false
}

func leaders(partitions []partition) []int32 {
	ids := make([]int32, len(partitions))
	for _, p := range partitions {
		ids[p.Partition] = p.Leader
	}
	return ids
}

// brokerMetadata sends a Metadata request to each running broker. The responses can differ, because a broker's
// metadata can lag behind the controller's.
func (c *Cluster) brokerMetadata(ctx context.Context, topics ...string) ([]*kmsg.MetadataResponse, error) {
	var views []*kmsg.MetadataResponse
	for _, broker := range c.Brokers {
		if !broker.Running() {
			continue
		}
		request := kmsg.NewPtrMetadataRequest()
		request.Topics = []kmsg.MetadataRequestTopic{}
		for _, topic := range topics {
			request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
		}
		view, err := request.RequestWith(ctx, c.client.Broker(int(broker.ID)))
		if err != nil {
			return nil, fmt.Errorf("asking %s: %w", broker.name, err)
		}
		views = append(views, view)
	}
	return views, nil
}

// agreedPartitions returns a topic's partitions in order. It returns an error unless all running brokers report
// the same leaders, and those leaders are running.
func (c *Cluster) agreedPartitions(ctx context.Context, topic string) ([]partition, error) {
	views, err := c.brokerMetadata(ctx, topic)
	if err != nil {
		return nil, err
	}
	var partitions []partition
	for i, view := range views {
		if err := kerr.ErrorForCode(view.Topics[0].ErrorCode); err != nil {
			return nil, err
		}
		if i > 0 && !slices.Equal(leaders(partitions), leaders(view.Topics[0].Partitions)) {
			return nil, errors.New("the brokers disagree")
		}
		partitions = view.Topics[0].Partitions
	}
	for _, p := range partitions {
		if p.Leader < 1 || !c.Brokers[p.Leader-1].Running() {
			return nil, fmt.Errorf("partition %d has no running leader", p.Partition)
		}
	}
	slices.SortFunc(partitions, func(a, b partition) int { return cmp.Compare(a.Partition, b.Partition) })
	return partitions, nil
}

// endOffsets returns the high watermarks of the partitions that are not empty.
func (c *Cluster) endOffsets(ctx context.Context, topic string) (map[int32]int64, error) {
	listed, err := c.Admin.ListEndOffsets(ctx, topic)
	if err := cmp.Or(err, listed.Error()); err != nil {
		return nil, err
	}
	ends := map[int32]int64{}
	listed.Each(func(end kadm.ListedOffset) {
		if end.Offset > 0 {
			ends[end.Partition] = end.Offset
		}
	})
	return ends, nil
}

// Exists reports whether any running broker knows the topic.
func (c *Cluster) Exists(t testing.TB, topic string) bool {
	t.Helper()
	var views []*kmsg.MetadataResponse
	// The first request to a restarted broker can fail, because the client still has its old connection.
	Eventually(t, "the brokers' views of "+topic, func(ctx context.Context) (err error) {
		views, err = c.brokerMetadata(ctx, topic)
		return err
	})
	return slices.ContainsFunc(views, func(view *kmsg.MetadataResponse) bool {
		return view.Topics[0].ErrorCode != kerr.UnknownTopicOrPartition.Code
	})
}

// AwaitRecords waits until a topic exists and its partitions' end offsets add
// up to at least count, and returns their sum.
func (c *Cluster) AwaitRecords(t testing.TB, topic string, count int) (sum int) {
	t.Helper()
	Eventually(t, fmt.Sprintf("%d records in %s", count, topic), func(ctx context.Context) error {
		ends, err := c.endOffsets(ctx, topic)
		sum = 0
		for _, end := range ends {
			sum += int(end)
		}
		if err == nil && sum < count {
			return fmt.Errorf("it has %d", sum)
		}
		return err
	})
	return sum
}

// Read returns a topic's records directly from the brokers, ordered by partition and then by offset. Records of
// aborted transactions are included, unless options set another isolation level. Read returns nil for a topic that
// does not exist.
func (c *Cluster) Read(t testing.TB, topic string, options ...kgo.Opt) []*kgo.Record {
	t.Helper()
	if !c.Exists(t, topic) {
		return nil
	}
	var unread map[int32]int64
	Eventually(t, "the end of "+topic, func(ctx context.Context) (err error) {
		unread, err = c.endOffsets(ctx, topic)
		return err
	})
	// Control records are kept because a partition's last offset may be a transaction marker.
	client, err := c.connect(append(options, kgo.ConsumeTopics(topic), kgo.KeepControlRecords())...)
	Must(t, err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), Timeout)
	defer cancel()

	var records []*kgo.Record
	for len(unread) > 0 {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			t.Fatalf("reading %s up to the offsets %v: %v", topic, unread, err)
		}
		fetches.EachRecord(func(record *kgo.Record) {
			if !record.Attrs.IsControl() {
				records = append(records, record)
			}
			if record.Offset+1 >= unread[record.Partition] {
				delete(unread, record.Partition)
			}
		})
	}
	slices.SortStableFunc(records, func(a, b *kgo.Record) int { return cmp.Compare(a.Partition, b.Partition) })
	return records
}

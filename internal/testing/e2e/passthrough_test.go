//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"contractgateway/internal/server/demo/orders"
	"contractgateway/internal/testing/e2e/audit"
	"contractgateway/internal/testing/e2e/clients"
	"contractgateway/internal/testing/e2e/rig"
)

func TestConsumerGroupsWorkThroughTheGateway(t *testing.T) {
	t.Parallel()
	r := newFixture(t, orders.Contract, 6)
	sent := newOrders(3000, 0)
	produce(t, clients.FranzGo, r.job(sent))

	for _, client := range clients.All {
		t.Run(client.Name, func(t *testing.T) {
			job := clients.ConsumeJob{Connection: r.connection(), Topic: r.topic, Group: rig.Name("readers"), Count: len(sent)}
			outcome, err := client.Consume(rig.Context(t), job)
			rig.Must(t, err)
			rig.Must(t, audit.Compare(sent, outcome.Consumed, nil).Err())
			r.checkDialled(t, outcome.Dialled)

			offsets, err := r.kafka.Admin.FetchOffsets(t.Context(), job.Group)
			rig.Must(t, err)
			var committed int
			offsets.Each(func(offset kadm.OffsetResponse) { committed += int(offset.At) })
			if committed != len(sent) {
				t.Errorf("the group's offsets add up to %d, want %d", committed, len(sent))
			}
		})
	}
}

func TestAdminClientsWorkThroughTheGateway(t *testing.T) {
	t.Parallel()
	r := newFixture(t, orders.Contract, 1)

	t.Run("java", func(t *testing.T) {
		topic := rig.Name("created")
		outcome, err := clients.JavaAdmin(rig.Context(t), r.connection(), topic, 4)
		rig.Must(t, err)
		addrs := map[string]string{}
		for _, broker := range outcome.Consumed {
			addrs[string(broker.Key)] = string(broker.Value)
		}
		r.checkBrokerAddrs(t, addrs)
		r.checkDialled(t, outcome.Dialled)
		if got := len(r.kafka.Leaders(t, topic)); got != 4 {
			t.Errorf("the new topic has %d partitions, want 4", got)
		}
	})

	t.Run("franz-go", func(t *testing.T) {
		ctx, client, topic := rig.Context(t), r.franz(t), rig.Name("created")
		admin := kadm.NewClient(client.Client)
		brokers, err := admin.ListBrokers(ctx)
		rig.Must(t, err)
		addrs := map[string]string{}
		for _, broker := range brokers {
			addrs[fmt.Sprint(broker.NodeID)] = net.JoinHostPort(broker.Host, fmt.Sprint(broker.Port))
		}
		r.checkBrokerAddrs(t, addrs)

		_, err = admin.CreateTopic(ctx, 2, 3, nil, topic)
		rig.Must(t, err)
		if got := len(r.kafka.Leaders(t, topic)); got != 2 {
			t.Errorf("the new topic has %d partitions, want 2", got)
		}
		dirs, err := admin.DescribeAllLogDirs(ctx, nil)
		rig.Must(t, err)
		if got := slices.Sorted(maps.Keys(dirs)); !slices.Equal(got, []int32{1, 2, 3}) {
			t.Errorf("the brokers %v described their logs, want all three", got)
		}
		_, err = admin.DeleteTopic(ctx, topic)
		rig.Must(t, err)
		rig.Eventually(t, "the deletion of "+topic, func(context.Context) error {
			if r.kafka.Exists(t, topic) {
				return errors.New("it still exists")
			}
			return nil
		})
		r.checkDialled(t, client.Dialled())
	})
}

// checkBrokerAddrs requires that a client was given the gateway's address for every broker. The keys of got are
// node ids.
func (r fixture) checkBrokerAddrs(t *testing.T, got map[string]string) {
	t.Helper()
	want := map[string]string{}
	for _, broker := range r.kafka.Brokers {
		want[fmt.Sprint(broker.ID)] = r.gateway.BrokerAddr(broker.ID)
	}
	if !maps.Equal(got, want) {
		t.Errorf("the brokers are at %v, want %v", got, want)
	}
}

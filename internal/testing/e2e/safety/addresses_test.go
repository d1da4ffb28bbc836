//go:build e2e

package safety

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/testing/e2e/rig"
)

// balanced returns a client that can connect only to the addresses that are keys of routes. It simulates DNS and a
// load balancer with TLS passthrough.
func balanced(t *testing.T, bootstrap string, routes map[string]string, secure *tls.Config) *kgo.Client {
	return franz(t, bootstrap, kgo.SASL(scramAs("writer")), kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		target, known := routes[address]
		if !known {
			t.Errorf("the client dialled %s, which the balancer does not serve", address)
			return nil, net.ErrClosed
		}
		socket, err := new(net.Dialer).DialContext(ctx, network, target)
		if err != nil || secure == nil {
			return socket, err
		}
		named := secure.Clone()
		named.ServerName, _, _ = net.SplitHostPort(address)
		return tls.Client(socket, named), nil
	}))
}

// Only a partition's leader accepts its records, so each successful write proves that the advertised address leads
// to the correct broker.
func (s securedCluster) testAddresses(t *testing.T) {
	first, second := s.newTopic(t), rig.Name("orders")+".events"
	kafka := s.kafkaSection(t, rig.SASLTLS, "gateway")
	byPort := s.start(t, rig.SASLTLS, kafka+`proxy: {advertised_host: gateway.test, advertised_port: "30000+{node}"}`, first, second)
	byName := s.start(t, rig.SASLTLS, kafka+fmt.Sprintf(`proxy: {routing: sni, advertised_host: "b{node}.gateway.test", advertised_port: 443, tls: {%s}}`,
		proxyTLS(s.authority.Issue(t, "proxy", "gateway.test", "*.gateway.test"))), first, second)
	producers := []*kgo.Client{
		balanced(t, "gateway.test:9092", map[string]string{
			"gateway.test:9092": byPort.Addr, "gateway.test:30001": byPort.BrokerAddr(1), "gateway.test:30002": byPort.BrokerAddr(2),
		}, nil),
		balanced(t, "gateway.test:443", map[string]string{
			"gateway.test:443": byName.Addr, "b1.gateway.test:443": byName.Addr, "b2.gateway.test:443": byName.Addr,
		}, clientTLS(t, s.authority)),
	}
	send := func(topics ...string) {
		t.Helper()
		for _, producer := range producers {
			for _, topic := range topics {
				rig.Must(t, sendBoth(rig.Context(t), producer, topic))
			}
		}
	}
	send(first)

	joined := s.AddBroker(t)
	s.CreateTopic(t, second, 1, nil)
	var onto kadm.AlterPartitionAssignmentsReq
	onto.Assign(second, 0, []int32{joined.ID})
	_, err := s.Admin.AlterPartitionAssignments(t.Context(), onto)
	rig.Must(t, err)
	rig.Eventually(t, "the new broker to lead", func(context.Context) error {
		if leader := s.Leaders(t, second)[0]; leader != joined.ID {
			return fmt.Errorf("broker %d does", leader)
		}
		return nil
	})
	send(first, second)

	joined.Move(t)
	send(first, second)
	wantStored(t, s.Cluster, first, 6, 6)
	wantStored(t, s.Cluster, second, 4, 4)
}

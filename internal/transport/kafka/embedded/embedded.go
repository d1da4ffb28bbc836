// Package embedded runs a Kafka cluster in memory, on loopback, for the demo and
// for tests. It is kfake with the one answer that the ledger needs and kfake
// lacks: which sequence numbers each idempotent producer has written.
package embedded

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kfake"
)

// Broker is a running cluster.
type Broker struct {
	cluster *kfake.Cluster
	addrs   []string
}

// Start starts a cluster, of three brokers unless opts has kfake.NumBrokers.
func Start(opts ...kfake.Opt) (*Broker, error) {
	cluster, err := kfake.NewCluster(opts...)
	if err != nil {
		return nil, fmt.Errorf("start the embedded broker: %w", err)
	}
	// A control for every key runs after those for one key, so a test's own
	// ControlKey can still delay or answer a Produce or a DescribeProducers.
	cluster.Control(newProducers(cluster).control)
	return &Broker{cluster, cluster.ListenAddrs()}, nil
}

// Addrs returns the address of each broker that the cluster started with, by node id.
func (b *Broker) Addrs() []string { return append([]string{}, b.addrs...) }

// Cluster is for creating topics, moving leaders and injecting faults. Delay a
// Produce in ControlKey, not in Control: DescribeProducers would miss its batch.
func (b *Broker) Cluster() *kfake.Cluster { return b.cluster }

// Close stops the cluster and discards its records. It may be called twice.
func (b *Broker) Close() { b.cluster.Close() }

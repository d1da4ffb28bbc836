// Package embedded runs a Kafka cluster in memory, on loopback, for the demo and for tests. It is franz-go's
// kfake, with a DescribeProducers that lists idempotent producers. The ledger needs that list, and kfake's own
// response has only open transactions.
package embedded

import (
	"fmt"
	"slices"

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
	// kfake runs a Control function after the ControlKey functions, so a test's ControlKey can still delay or
	// respond to a Produce or DescribeProducers request.
	state := &producers{cluster: cluster, written: map[partition]map[int64]activeProducer{}}
	cluster.Control(state.control)
	return &Broker{cluster, cluster.ListenAddrs()}, nil
}

// Addrs returns the address of each broker that the cluster started with, by node id.
func (b *Broker) Addrs() []string { return slices.Clone(b.addrs) }

// Cluster gives access to kfake, to create topics, move leaders and inject faults. To delay a Produce request,
// use ControlKey. If Control delays it, DescribeProducers misses its batch.
func (b *Broker) Cluster() *kfake.Cluster { return b.cluster }

// Close stops the cluster and discards its records. It may be called twice.
func (b *Broker) Close() { b.cluster.Close() }

package ledger

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Cluster is all that the ledger needs of Kafka. The simulation has its own.
type Cluster interface {
	// Request goes to whichever broker should serve it.
	kmsg.Requestor
	// Broker sends requests to one broker only.
	Broker(node int32) kmsg.Requestor
}

// On returns the cluster that a client is connected to.
func On(client *kgo.Client) Cluster { return clientCluster{client} }

type clientCluster struct{ *kgo.Client }

func (c clientCluster) Broker(node int32) kmsg.Requestor {
	return clientBroker{c.Client.Broker(int(node))}
}

type clientBroker struct{ *kgo.Broker }

// Request reconnects for DescribeProducers, in case the connection died while
// it was idle. The callers of other requests try again, perhaps at a new leader.
func (b clientBroker) Request(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	if req.Key() == kmsg.DescribeProducers.Int16() {
		return b.RetriableRequest(ctx, req)
	}
	return b.Broker.Request(ctx, req)
}

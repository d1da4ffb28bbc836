package ledger

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Cluster is the ledger's access to Kafka. The proxy's simulation test replaces it with a model.
type Cluster interface {
	// Requestor routes each request to the broker that should serve it.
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

// Request retries DescribeProducers on a new connection, in case the old one died while it was idle. Other
// requests are retried by their callers, perhaps at a new leader.
func (b clientBroker) Request(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	if req.Key() == kmsg.DescribeProducers.Int16() {
		return b.RetriableRequest(ctx, req)
	}
	return b.Broker.Request(ctx, req)
}

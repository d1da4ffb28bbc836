package proxy

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// brokerEndpoints is DescribeCluster's endpoint type for brokers. The other is for controllers.
const brokerEndpoints = 1

// namesBrokers reports whether an API's responses can hold a broker's address. An address that is not rewritten
// would let producers bypass the gateway. Produce responses name the new leader after a move (KIP-951).
func namesBrokers(key kmsg.Key) bool {
	switch key {
	case kmsg.Metadata, kmsg.DescribeCluster, kmsg.FindCoordinator, kmsg.Produce, kmsg.ShareFetch, kmsg.ShareAcknowledge:
		return true
	default:
		return false
	}
}

// rewriteAddresses replaces the brokers' addresses in a response with the gateway's. It reports false if the
// response is certainly unchanged.
func (c *conn) rewriteAddresses(response kmsg.Response) bool {
	switch a := response.(type) {
	case *kmsg.MetadataResponse:
		return rewriteList(c, &a.Brokers, func(b *kmsg.MetadataResponseBroker) endpoint { return endpoint{b.NodeID, &b.Host, &b.Port} })
	case *kmsg.ProduceResponse:
		return rewriteList(c, &a.Brokers, func(b *kmsg.ProduceResponseBroker) endpoint { return endpoint{b.NodeID, &b.Host, &b.Port} })
	case *kmsg.ShareFetchResponse:
		return rewriteList(c, &a.NodeEndpoints, func(b *kmsg.ShareFetchResponseNodeEndpoint) endpoint {
			return endpoint{b.NodeID, &b.Host, &b.Port}
		})
	case *kmsg.ShareAcknowledgeResponse:
		return rewriteList(c, &a.NodeEndpoints, func(b *kmsg.ShareAcknowledgeResponseNodeEndpoint) endpoint {
			return endpoint{b.NodeID, &b.Host, &b.Port}
		})
	case *kmsg.DescribeClusterResponse:
		if a.Version > 0 && a.EndpointType != brokerEndpoints {
			a.Brokers = nil
		}
		rewriteList(c, &a.Brokers, func(b *kmsg.DescribeClusterResponseBroker) endpoint { return endpoint{b.NodeID, &b.Host, &b.Port} })
	case *kmsg.FindCoordinatorResponse:
		if a.Version < 4 {
			c.rewriteCoordinator(&a.ErrorCode, &a.NodeID, &a.Host, &a.Port)
		}
		for i := range a.Coordinators {
			one := &a.Coordinators[i]
			c.rewriteCoordinator(&one.ErrorCode, &one.NodeID, &one.Host, &one.Port)
		}
	}
	return true
}

type endpoint struct {
	node int32
	host *string
	port *int32
}

// rewriteList rewrites a list of brokers. It leaves out any broker that the gateway cannot serve, as if it were down.
func rewriteList[Broker any](c *conn, brokers *[]Broker, endpointOf func(*Broker) endpoint) bool {
	listed := *brokers
	*brokers = listed[:0]
	for i := range listed {
		if c.rewrite(endpointOf(&listed[i])) {
			*brokers = append(*brokers, listed[i])
		}
	}
	return len(listed) > 0
}

func (c *conn) rewriteCoordinator(code *int16, node *int32, host *string, port *int32) {
	if *code == 0 && c.rewrite(endpoint{*node, host, port}) {
		return
	}
	if *code == 0 {
		*code = kerr.CoordinatorNotAvailable.Code
	}
	*node, *host, *port = -1, "", -1
}

func (c *conn) rewrite(e endpoint) bool {
	if e.node < 0 || *e.host == "" {
		return false
	}
	bound, err := c.proxy.directory.learn(e.node, *e.host, *e.port)
	if err != nil {
		if !c.stopping.Load() {
			c.warn("hid a broker from a client, because it cannot be served", "error", err)
		}
		return false
	}
	*e.host, *e.port = c.proxy.directory.advertise(e.node, bound, c.socket.LocalAddr())
	return true
}

package proxy

import (
	"math"

	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/transport/kafka/client"
)

// ownCorrelation marks the gateway's own requests. Clients count up from zero.
const ownCorrelation = math.MinInt32

// question is a request of the gateway's own, on a client's connection.
type question struct {
	request  kmsg.Request
	response kmsg.Response
	answered chan struct{}
}

var ownRequests = kmsg.NewRequestFormatter(kmsg.FormatterClientID(client.ClientID))

// ask puts a request of the gateway's to the broker, under the client's identity.
func ask[Response kmsg.Response](c *conn, request kmsg.Request) (Response, error) {
	var none Response
	q := &question{request, request.ResponseKind(), make(chan struct{})}
	h := head{key: kmsg.Key(request.Key()), version: request.GetVersion(), correlation: ownCorrelation}
	if err := c.submit(&exchange{head: h, question: q}); err != nil {
		return none, err
	}
	err := c.awaitMore(func() bool {
		select {
		case <-q.answered:
			return true
		default:
			return false
		}
	})
	if err != nil {
		return none, err
	}
	return q.response.(Response), nil
}

package proxy

import (
	"math"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/transport/kafka/client"
)

// ownCorrelation marks the gateway's own requests. Clients count up from zero.
const ownCorrelation = math.MinInt32

// internalRequest is a request that the gateway itself sends on a client's broker connection.
type question struct {
	request  kmsg.Request
	response kmsg.Response
	answered atomic.Bool
}

var ownRequests = kmsg.NewRequestFormatter(kmsg.FormatterClientID(client.ClientID))

// roundTrip sends a request on the client's broker connection, and so under the client's identity, and waits for
// the response.
func ask[Response kmsg.Response](c *conn, request kmsg.Request) (Response, error) {
	var none Response
	q := &question{request: request, response: request.ResponseKind()}
	h := head{key: kmsg.Key(request.Key()), version: request.GetVersion(), correlation: ownCorrelation}
	if err := c.submit(&exchange{head: h, question: q}); err != nil {
		return none, err
	}
	if err := c.awaitMore(q.answered.Load); err != nil {
		return none, err
	}
	return q.response.(Response), nil
}

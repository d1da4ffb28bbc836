//go:build e2e && linux

package bench

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/testing/e2e/rig"
	"contractgateway/internal/transport/kafka/batch"
)

// A scaleGateway is a gateway with many contracts, and one client connection for each contract.
type scaleGateway struct {
	*contender
	testbed *testbed
	server  *rig.Gateway
	topics  []string
}

func (a *testbed) startScaleGateway(size int) *scaleGateway {
	c, contracts := &scaleGateway{testbed: a}, map[string]string{}
	for i := range size {
		topic := fmt.Sprint("bench.scale.", i)
		c.topics = append(c.topics, topic)
		contracts[topic+".yaml"] = ordersContract(topic) + "  default_version: 1\n"
	}
	a.createTopics(c.topics...)
	c.contender, c.server = a.startGateway("Crowded", contracts)
	return c
}

// connect opens one connection for each topic. Each connection writes one order to its topic, and then stays idle.
func (c *scaleGateway) connect(order []byte) (disconnect func()) {
	described, err := c.testbed.admin.ListTopics(c.testbed.Context(), c.topics...)
	rig.Must(c.testbed, err)
	var sockets []net.Conn
	for _, topic := range c.topics {
		socket, err := net.Dial("tcp", c.server.BrokerAddr(described[topic].Partitions[0].Leader))
		rig.Must(c.testbed, err)
		sockets = append(sockets, socket)
		rig.Must(c.testbed, produceOne(socket, topic, order))
	}
	return func() {
		for _, socket := range sockets {
			socket.Close()
		}
	}
}

// produceOne writes one record over a plain socket. A thousand franz-go clients would burden the load generator
// with their goroutines.
func produceOne(socket net.Conn, topic string, value []byte) error {
	request := &kmsg.ProduceRequest{Version: 8, Acks: -1, TimeoutMillis: 30_000, Topics: []kmsg.ProduceRequestTopic{{
		Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch.New([][]byte{value}, time.Now())}},
	}}}
	if _, err := socket.Write(kmsg.NewRequestFormatter(kmsg.FormatterClientID("scale")).AppendRequest(nil, request, 0)); err != nil {
		return err
	}
	var head [8]byte // The length, and the correlation id.
	if _, err := io.ReadFull(socket, head[:]); err != nil {
		return err
	}
	body := make([]byte, binary.BigEndian.Uint32(head[:])-4)
	if _, err := io.ReadFull(socket, body); err != nil {
		return err
	}
	response := &kmsg.ProduceResponse{Version: request.Version}
	if err := response.ReadFrom(body); err != nil {
		return err
	}
	if p := response.Topics[0].Partitions[0]; p.ErrorCode != 0 || p.BaseOffset < 0 {
		return fmt.Errorf("an order was not written to %s: offset %d, %w", topic, p.BaseOffset, kerr.ErrorForCode(p.ErrorCode))
	}
	return nil
}

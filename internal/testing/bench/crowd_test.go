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

// A crowd is a gateway with many contracts, and a connection for each.
type crowd struct {
	*contender
	arena  *arena
	server *rig.Gateway
	topics []string
}

func (a *arena) startCrowd(size int) *crowd {
	c, contracts := &crowd{arena: a}, map[string]string{}
	for i := range size {
		topic := fmt.Sprint("bench.crowd.", i)
		c.topics = append(c.topics, topic)
		contracts[topic+".yaml"] = ordersContract(topic) + "  default_version: 1\n"
	}
	a.create(c.topics...)
	c.contender, c.server = a.startGateway("Crowded", contracts)
	return c
}

// gather opens the connections, each of which writes one order to its own topic and then idles.
func (c *crowd) gather(order []byte) (disperse func()) {
	described, err := c.arena.admin.ListTopics(c.arena.Context(), c.topics...)
	must(c.arena, err)
	var sockets []net.Conn
	for _, topic := range c.topics {
		socket, err := net.Dial("tcp", c.server.BrokerAddr(described[topic].Partitions[0].Leader))
		must(c.arena, err)
		sockets = append(sockets, socket)
		must(c.arena, produceOne(socket, topic, order))
	}
	return func() {
		for _, socket := range sockets {
			socket.Close()
		}
	}
}

// produceOne spares the load generator a thousand clients' goroutines.
func produceOne(socket net.Conn, topic string, value []byte) error {
	request := &kmsg.ProduceRequest{Version: 8, Acks: -1, TimeoutMillis: 30_000, Topics: []kmsg.ProduceRequestTopic{{
		Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch.New([][]byte{value}, time.Now())}},
	}}}
	if _, err := socket.Write(kmsg.NewRequestFormatter(kmsg.FormatterClientID("crowd")).AppendRequest(nil, request, 0)); err != nil {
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
	answer := &kmsg.ProduceResponse{Version: request.Version}
	if err := answer.ReadFrom(body); err != nil {
		return err
	}
	if p := answer.Topics[0].Partitions[0]; p.ErrorCode != 0 || p.BaseOffset < 0 {
		return fmt.Errorf("an order did not land in %s: offset %d, %w", topic, p.BaseOffset, kerr.ErrorForCode(p.ErrorCode))
	}
	return nil
}

package proxy

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"hash/crc32"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// wireClient sends exactly the requests that a test gives it.
type wireClient struct {
	*site
	socket net.Conn
	// sent holds the requests that await a response; received counts the others.
	sent     []kmsg.Request
	received int32
}

func (s *site) dial() *wireClient { return s.dialAt(s.proxy.Addr()) }

func (s *site) dialAt(address string) *wireClient {
	s.Helper()
	socket, err := net.Dial("tcp", address)
	s.must(err)
	s.must(socket.SetDeadline(time.Now().Add(testTimeout)))
	s.Cleanup(func() { socket.Close() })
	return &wireClient{site: s, socket: socket}
}

func frameOf(request kmsg.Request, correlation int32) []byte {
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID("checkout")).AppendRequest(nil, request, correlation)
}

func (c *wireClient) send(requests ...kmsg.Request) *wireClient {
	c.Helper()
	var frames []byte
	for _, request := range requests {
		frames = append(frames, frameOf(request, c.received+int32(len(c.sent)))...)
		if produce, ok := request.(*kmsg.ProduceRequest); !ok || produce.Acks != 0 {
			c.sent = append(c.sent, request)
		}
	}
	return c.sendBytes(frames)
}

func (c *wireClient) sendBytes(data []byte) *wireClient {
	c.Helper()
	_, err := c.socket.Write(data)
	c.must(err)
	return c
}

func (c *wireClient) receiveFrame() []byte {
	c.Helper()
	frame := make([]byte, lengthSize)
	_, err := io.ReadFull(c.socket, frame)
	c.must(err)
	frame = slices.Concat(frame, make([]byte, binary.BigEndian.Uint32(frame)))
	_, err = io.ReadFull(c.socket, frame[lengthSize:])
	c.must(err)
	if got := int32(binary.BigEndian.Uint32(frame[lengthSize:])); got != c.received {
		c.Fatalf("the response to request %d came in place of that to %d", got, c.received)
	}
	c.sent, c.received = c.sent[1:], c.received+1
	return frame
}

func (c *wireClient) receive() kmsg.Response {
	c.Helper()
	request := c.sent[0]
	response := request.ResponseKind()
	c.must(decodeResponse(response, request.GetVersion(), c.receiveFrame()))
	return response
}

// wantResponse takes a Produce response, and checks each partition's error.
func (c *wireClient) wantResponse(want ...*kerr.Error) (partitions []kmsg.ProduceResponseTopicPartition) {
	c.Helper()
	for _, topic := range c.receive().(*kmsg.ProduceResponse).Topics {
		partitions = append(partitions, topic.Partitions...)
	}
	if len(partitions) != len(want) {
		c.Fatalf("the response has %d partitions, want %d", len(partitions), len(want))
	}
	for i, p := range partitions {
		if got := kerr.TypedErrorForCode(p.ErrorCode); got != want[i] {
			c.Fatalf("response %d, partition %d: %v, want %v", c.received-1, p.Partition, got, want[i])
		}
	}
	return partitions
}

// wantClosed returns what came before the end.
func (c *wireClient) wantClosed() string {
	c.Helper()
	rest, err := io.ReadAll(c.socket)
	if err != nil && !hungUp(err) {
		c.Fatalf("the connection is still open: %v", err)
	}
	return string(rest)
}

// producer numbers its batches if it has an id.
type producer struct {
	id         int64
	epoch      int16
	sequence   int32
	attributes int16
	// stamp is the time of its records, in Unix milliseconds.
	stamp int64
}

func plainProducer() *producer { return &producer{id: -1, sequence: -1} }

func (c *wireClient) idempotentProducer() *producer {
	c.Helper()
	response := c.send(&kmsg.InitProducerIDRequest{Version: 2, ProducerID: -1, ProducerEpoch: -1}).receive().(*kmsg.InitProducerIDResponse)
	c.must(kerr.ErrorForCode(response.ErrorCode))
	return &producer{id: response.ProducerID}
}

// batch has a record for each key. Those with a key in capitals break the contract.
func (p *producer) batch(keys string) []byte {
	var records []kmsg.Record
	for key := range strings.FieldsSeq(keys) {
		value := `{"total":1,"extra":2}`
		if key != strings.ToLower(key) {
			value = `{"total":"secret"}`
		}
		records = append(records, kmsg.Record{Key: []byte(key), Value: []byte(value)})
	}
	return p.batchOf(records...)
}

const gzipped, transactional = 1, 0x10

func (p *producer) batchOf(records ...kmsg.Record) []byte {
	count := int32(len(records))
	b := kmsg.RecordBatch{
		PartitionLeaderEpoch: -1, Magic: 2, Attributes: p.attributes, LastOffsetDelta: count - 1,
		ProducerID: p.id, ProducerEpoch: p.epoch, FirstSequence: p.sequence, NumRecords: count,
		FirstTimestamp: p.stamp, MaxTimestamp: p.stamp,
	}
	if p.id >= 0 {
		p.sequence += count
	} else {
		b.ProducerEpoch = -1
	}
	for i, record := range records {
		record.OffsetDelta = int32(i)
		record.Length = int32(len(record.AppendTo(nil)) - 1)
		b.Records = record.AppendTo(b.Records)
	}
	if p.attributes&gzipped != 0 {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, _ = w.Write(b.Records)
		w.Close()
		b.Records = packed.Bytes()
	}
	b.Length = int32(len(b.AppendTo(nil)) - 12)
	b.CRC = int32(crc32.Checksum(b.AppendTo(nil)[21:], crc32.MakeTable(crc32.Castagnoli)))
	return b.AppendTo(nil)
}

// produceTo has one batch for each partition from 0 up.
func produceTo(topic string, batches ...[]byte) *kmsg.ProduceRequest {
	t := kmsg.ProduceRequestTopic{Topic: topic}
	for i, records := range batches {
		t.Partitions = append(t.Partitions, kmsg.ProduceRequestTopicPartition{Partition: int32(i), Records: records})
	}
	return &kmsg.ProduceRequest{Version: maxProduceVersion, Acks: -1, TimeoutMillis: 5000, Topics: []kmsg.ProduceRequestTopic{t}}
}

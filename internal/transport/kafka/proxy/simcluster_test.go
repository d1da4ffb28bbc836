package proxy

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/transport/kafka/batch"
	"contractgateway/internal/transport/kafka/ledger"
)

const (
	simTopic = "orders"
	simNodes = 2
	// brokerIdleLimit is Kafka's default for connections.max.idle.ms.
	brokerIdleLimit = 10 * time.Minute
	// simFetchWait is longer than the wait that the ledger requests, which makes idle time cheap to simulate.
	simFetchWait = 8 * time.Second
)

// modelCluster is two brokers, with one partition of orders and the ledger. It
// checks one producer's sequence numbers as Kafka does.
type modelCluster struct {
	sim *simulation

	mu     sync.Mutex
	leader int32
	// log holds the keys in the partition.
	log []string
	// producer is what the leader knows. The follower has not caught up since it stopped leading.
	producer, atFollower producerState

	ledger []ledgerBatch
	// appended is closed and replaced when the ledger grows.
	appended chan struct{}
}

type producerState struct {
	epoch int16
	// recent holds the last five batches, and is empty if the producer is unknown.
	recent []appendedBatch
}

type appendedBatch struct {
	first, count int32
	offset       int64
}

func (p producerState) next() int32 {
	last := p.recent[len(p.recent)-1]
	return last.first + last.count
}

type ledgerBatch struct {
	offset int64
	values [][]byte
	writer *simReplica
}

func (m *modelCluster) moveLeader() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.leader, m.atFollower = 1-m.leader, m.producer
	m.sim.note("broker %d leads", m.leader)
}

func (m *modelCluster) currentLeader() int32 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.leader
}

// recordsOf returns the keys and values of an uncompressed batch.
func recordsOf(data []byte) (b batch.Batch, keys []string, values [][]byte) {
	b, err := batch.Parse(data)
	if err != nil {
		panic(err)
	}
	plain, _ := b.Plain(nil)
	var r batch.Reader
	for r.Reset(b, plain); r.Next(); {
		keys, values = append(keys, string(r.Record.Key)), append(values, r.Record.Value)
	}
	return b, keys, values
}

func (m *modelCluster) appendOrders(node int32, data []byte) (offset int64, code int16) {
	b, keys, _ := recordsOf(data)
	p, first := &m.producer, b.BaseSequence()
	defer func() {
		m.sim.note("broker %d got %v at %d/%d: offset %d, error %d", node, keys, b.Epoch(), first, offset, code)
	}()
	known := len(p.recent) > 0
	switch {
	case node != m.leader:
		return -1, kerr.NotLeaderForPartition.Code
	case known && b.Epoch() < p.epoch:
		return -1, kerr.InvalidProducerEpoch.Code
	case known && b.Epoch() > p.epoch:
		if first != 0 {
			return -1, kerr.OutOfOrderSequenceNumber.Code
		}
		p.recent = nil
	case known:
		for _, earlier := range p.recent {
			if earlier.first == first && earlier.count == b.Count() {
				return earlier.offset, 0 // A duplicate, whatever its records are.
			}
		}
		if first != p.next() {
			return -1, kerr.OutOfOrderSequenceNumber.Code
		}
	}
	offset = int64(len(m.log))
	p.epoch = b.Epoch()
	p.recent = append(slices.Clone(p.recent[max(0, len(p.recent)-4):]), appendedBatch{first, b.Count(), offset})
	m.log = append(m.log, keys...)
	return offset, 0
}

func (m *modelCluster) ledgerEnd() int64 {
	if len(m.ledger) == 0 {
		return 0
	}
	last := m.ledger[len(m.ledger)-1]
	return last.offset + int64(len(last.values))
}

// serve responds to a request that has reached a broker.
func (m *modelCluster) serve(ctx context.Context, from *simReplica, node int32, request kmsg.Request) kmsg.Response {
	if fetch, ok := request.(*kmsg.FetchRequest); ok {
		return m.fetchLedger(ctx, from, fetch.Topics[0].Partitions[0].FetchOffset)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch request := request.(type) {
	case *kmsg.MetadataRequest:
		response := &kmsg.MetadataResponse{Version: request.Version, Brokers: make([]kmsg.MetadataResponseBroker, simNodes)}
		for _, t := range request.Topics {
			response.Topics = append(response.Topics, kmsg.MetadataResponseTopic{
				Topic: t.Topic, AuthorizedOperations: mayWrite, Partitions: []kmsg.MetadataResponseTopicPartition{{Leader: m.leader}},
			})
		}
		return response
	case *kmsg.ListOffsetsRequest:
		t, response := request.Topics[0], kmsg.ListOffsetsResponseTopicPartition{}
		switch {
		case t.Topic == simTopic && node != m.leader:
			response.ErrorCode = kerr.NotLeaderForPartition.Code
		case t.Topic == simTopic:
			response.Offset = int64(len(m.log))
		case t.Partitions[0].Timestamp == -1:
			response.Offset = m.ledgerEnd()
		}
		return &kmsg.ListOffsetsResponse{Version: request.Version, Topics: []kmsg.ListOffsetsResponseTopic{
			{Topic: t.Topic, Partitions: []kmsg.ListOffsetsResponseTopicPartition{response}},
		}}
	case *kmsg.DeleteRecordsRequest:
		m.sim.fault("the ledger has grown to %d records", m.ledgerEnd())
		return new(kmsg.DeleteRecordsResponse)
	case *kmsg.DescribeProducersRequest:
		p, response := m.producer, kmsg.DescribeProducersResponseTopicPartition{}
		if node != m.leader {
			p = m.atFollower
		}
		if len(p.recent) > 0 {
			response.ActiveProducers = []kmsg.DescribeProducersResponseTopicPartitionActiveProducer{
				{ProducerID: simProducerID, ProducerEpoch: int32(p.epoch), LastSequence: p.next() - 1},
			}
		}
		return &kmsg.DescribeProducersResponse{Topics: []kmsg.DescribeProducersResponseTopic{
			{Topic: simTopic, Partitions: []kmsg.DescribeProducersResponseTopicPartition{response}},
		}}
	case *kmsg.ProduceRequest:
		t, response := request.Topics[0], kmsg.NewProduceResponseTopicPartition()
		if t.Topic == ledger.Topic {
			response.BaseOffset = m.appendLedger(from, t.Partitions[0].Records)
		} else {
			response.BaseOffset, response.ErrorCode = m.appendOrders(node, t.Partitions[0].Records)
		}
		return &kmsg.ProduceResponse{Version: request.Version, Topics: []kmsg.ProduceResponseTopic{
			{Topic: t.Topic, Partitions: []kmsg.ProduceResponseTopicPartition{response}},
		}}
	}
	panic(fmt.Sprintf("the model does not serve %T", request))
}

func (m *modelCluster) appendLedger(from *simReplica, data []byte) int64 {
	_, _, values := recordsOf(data)
	offset := m.ledgerEnd()
	m.ledger = append(m.ledger, ledgerBatch{offset, values, from})
	m.sim.note("%s logged %s", from.name, values)
	close(m.appended)
	m.appended = make(chan struct{})
	return offset
}

func (m *modelCluster) fetchLedger(ctx context.Context, reader *simReplica, offset int64) kmsg.Response {
	m.mu.Lock()
	atEnd, appended := offset == m.ledgerEnd(), m.appended
	m.mu.Unlock()
	if atEnd {
		select {
		case <-appended:
		case <-ctx.Done():
		case <-time.After(simFetchWait):
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	response := kmsg.NewFetchResponseTopicPartition()
	for _, written := range m.ledger {
		if written.offset >= offset {
			b := batch.New(m.sim.asReadBy(reader, written), time.Now())
			binary.BigEndian.PutUint64(b, uint64(written.offset))
			response.RecordBatches = append(response.RecordBatches, b...)
		}
	}
	return &kmsg.FetchResponse{Topics: []kmsg.FetchResponseTopic{{Partitions: []kmsg.FetchResponseTopicPartition{response}}}}
}

// serveFrame is serve for a request on a client's connection.
func (m *modelCluster) serveFrame(from *simReplica, node int32, frame []byte) []byte {
	r := kbin.Reader{Src: frame[lengthSize:]}
	request := kmsg.RequestForKey(r.Int16())
	request.SetVersion(r.Int16())
	correlation := r.Int32()
	r.NullableString()
	if request.IsFlexible() {
		skipTags(&r)
	}
	if err := request.ReadFrom(r.Src); err != nil {
		panic(err)
	}
	return encodeResponse(m.serve(m.sim.ctx, from, node, request), correlation)
}

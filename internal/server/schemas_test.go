package server

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"contractgateway/internal/health/tally"
	"contractgateway/internal/ops"
)

const (
	avroOrders = "{topic: orders, version: %d, owner: payments, format: avro, fields: {%s}}"
	smallTotal = "total: {type: integer, max: 50}"
)

// schemaSite is a site with a Schema Registry that can be taken down. In it, id 1 is an
// Avro record with the field total, id 2 is one with cents, and id 3 is one with total and tip.
type schemaSite struct {
	*site
	registry *srfake.Registry
	down     atomic.Bool
}

func newSchemaSite(t *testing.T, policy string) *schemaSite {
	t.Parallel()
	s := &schemaSite{site: newSite(t), registry: srfake.New()}
	t.Cleanup(s.registry.Close)
	target, err := url.Parse(s.registry.URL())
	s.must(err)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.down.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	for i, fields := range []string{`{"name":"total","type":"long"}`, `{"name":"cents","type":"long"}`, `{"name":"total","type":"long"},{"name":"tip","type":"long"}`} {
		s.register(i+1, sr.TypeAvro, `{"type":"record","name":"Order","fields":[`+fields+`]}`)
	}
	s.kafka()
	s.options.Data = filepath.Join(s.dir, "data")
	s.write("gateway.yaml", tokensYAML+"schema_registry: {url: '"+front.URL+"'}\ndefaults: {"+policy+"}\n")
	s.write("contracts/orders.yaml", fmt.Sprintf(avroOrders, 1, smallTotal))
	return s
}

func (s *schemaSite) register(id int, language sr.SchemaType, text string) {
	s.registry.SeedSchema("orders-value", id, id, sr.Schema{Type: language, Schema: text})
}

func framed(id uint32, payload string) string {
	return string(binary.BigEndian.AppendUint32([]byte{0}, id)) + payload
}

func avro(id uint32, numbers ...int64) string {
	var payload []byte
	for _, n := range numbers {
		payload = binary.AppendVarint(payload, n)
	}
	return framed(id, string(payload))
}

// send produces records without any header.
func (s *schemaSite) send(client *kgo.Client, values ...string) error {
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: "orders", Value: []byte(value)})
	}
	return client.ProduceSync(s.Context(), records...).FirstErr()
}

func (s *schemaSite) wantStored(server *Server, want ...string) {
	s.Helper()
	got := s.stored(server, "orders")
	if !slices.Equal(got, want) {
		s.Errorf("the topic holds %q, want %q", got, want)
	}
}

// letters returns the version, code and message of each dead letter, oldest first.
func (s *schemaSite) letters(server *Server) (letters []string) {
	page, err := server.ops.Load().DeadLetters().List(s.Context(), "orders", ops.LetterFilter{}, ops.LetterSearch{}, "", 100)
	s.must(err)
	for _, l := range slices.Backward(page.Letters) {
		letters = append(letters, fmt.Sprintf("%s %s: %s", l.Version, l.Violations[0].Code, l.Violations[0].Message))
	}
	return letters
}

// wantLetters takes a pattern for each dead letter: its start, and after " ... " any further text that it must contain.
func (s *schemaSite) wantLetters(server *Server, want ...string) {
	s.Helper()
	got := s.letters(server)
	if !slices.EqualFunc(got, want, func(letter, pattern string) bool {
		start, part, _ := strings.Cut(pattern, " ... ")
		return strings.HasPrefix(letter, start) && strings.Contains(letter, part)
	}) {
		s.Errorf("the dead letters are %q, want %q", got, want)
	}
}

func (s *schemaSite) awaitRetry() {
	s.await("a producer is told to retry", func() bool { return strings.Contains(s.log.String(), "because a schema id cannot be looked up") })
}

func (s *schemaSite) replay(server *Server) (replay ops.Replay) {
	replays := server.ops.Load().Replays()
	replay, err := replays.Start(s.Context(), "orders", ops.NewReplay{})
	s.must(err)
	s.await("the replay ends", func() bool {
		replay, err = replays.Get(s.Context(), replay.ID)
		s.must(err)
		return replay.State != ops.ReplayRunning
	})
	return replay
}

func TestSchemaIDsChooseVersions(t *testing.T) {
	s := newSchemaSite(t, "")
	s.write("contracts/v2.yaml", fmt.Sprintf(avroOrders, 2, "cents: {type: integer, max: 5000}"))
	s.register(4, sr.TypeJSON, `{"type":"object"}`)
	server := s.start()
	client := s.client(server)
	s.must(s.send(client, avro(1, 7), avro(2, 700), avro(1, 700), avro(2, 7000), avro(1, 8),
		avro(99, 1), goodOrder, framed(0, "\x00\x00\x00\x01\x02"), framed(4, goodOrder), avro(1, 1, 1)))
	inHeader := &kgo.Record{Topic: "orders", Value: []byte{2}, Headers: []kgo.RecordHeader{{Key: "__value_schema_id", Value: []byte(avro(1))}}}
	s.must(client.ProduceSync(t.Context(), inHeader).FirstErr())
	s.must(s.produce(client, "orders", avro(2, 1))) // Its version header beats its id.
	s.wantStored(server, avro(1, 7), avro(2, 700), avro(1, 8), "\x02")
	s.wantLetters(server, "1 constraint", "2 constraint", "2 unknown_schema ... 99", "2 malformed ... plain JSON",
		"2 unknown_schema ... Apicurio", "2 malformed ... takes avro", "1 malformed", "1 required")

	for token, want := range map[string]bool{adminToken: true, readToken: false} {
		_, text := s.ask(server, http.MethodGet, "/api/v1/topics/orders/dead-letters/0:0", token, "")
		var letter ops.LetterDetail
		s.must(json.Unmarshal([]byte(text), &letter))
		if (letter.Record != nil && letter.Record.Value.JSON == `{"total":700}`) != want {
			t.Errorf("only an admin must see the record as JSON: %s", text)
		}
	}
}

func TestNewVersionDoesNotCaptureOldSchemas(t *testing.T) {
	s := newSchemaSite(t, "")
	server := s.start()
	client := s.client(server)
	inForce := func() int { return len(server.rules.catalog.Snapshot().Topic("orders").SchemaVersions) }
	s.must(s.send(client, avro(1, 40)))
	s.await("the choice is stored", func() bool { return inForce() == 1 })
	s.write("contracts/v2.yaml", fmt.Sprintf(avroOrders, 2, "total: {type: integer, max: 5}"))
	s.await("version 2 is in force", func() bool { return len(server.Contracts()) == 2 })
	s.must(s.send(client, avro(1, 41), avro(3, 42, 0), avro(3, 4, 0)))
	s.wantStored(server, avro(1, 40), avro(1, 41), avro(3, 4, 0))
	s.wantLetters(server, "2 constraint")
}

func TestSchemaRegistryOutageWithRestart(t *testing.T) {
	s := newSchemaSite(t, "")
	server := s.start()
	s.must(s.send(s.client(server), avro(1, 1)))
	server.Close()
	s.down.Store(true)
	server = s.start()
	s.must(s.send(s.client(server), avro(1, 2)))

	// Small batches put records with a known schema in flight behind the new one.
	client, done := s.client(server, kgo.ProducerBatchMaxBytes(512), kgo.ProducerLinger(0)), make(chan error, 1)
	sent := []string{avro(1, 99), avro(3, 3, 0)}
	for i := range int64(150) {
		sent = append(sent, avro(1, i%50))
	}
	go func() { done <- s.send(client, sent...) }()
	s.awaitRetry()
	got, _ := s.post(server, "orders", adminToken, avro(3, 4, 0))
	if !strings.HasPrefix(got, "503 the record's schema cannot be looked up") {
		t.Errorf("publishing gave %s", got)
	}
	status := server.ops.Load().Status().All(t.Context(), "")
	if !strings.Contains(fmt.Sprint(status.Warnings), "the Schema Registry was down") {
		t.Errorf("the status warns of %q", status.Warnings)
	}
	s.wantStored(server, avro(1, 1), avro(1, 2))

	s.down.Store(false)
	s.must(<-done)
	s.wantStored(server, append([]string{avro(1, 1), avro(1, 2)}, sent[1:]...)...)
	s.wantLetters(server, "1 constraint")
}

func TestTransactionWaitsForItsSchema(t *testing.T) {
	s := newSchemaSite(t, "")
	s.down.Store(true)
	server := s.start()
	client, done := s.client(server, kgo.TransactionalID("checkout")), make(chan error, 1)
	s.must(client.BeginTransaction())
	go func() { done <- s.send(client, avro(1, 1), avro(3, 2, 0)) }()
	s.awaitRetry()
	s.down.Store(false)
	s.must(<-done)
	s.must(client.EndTransaction(t.Context(), kgo.TryCommit))
	s.wantStored(server, avro(1, 1), avro(3, 2, 0))
}

func TestTransactionalBatchCannotOvertakeOneThatWaits(t *testing.T) {
	s := newSchemaSite(t, "")
	server := s.start()
	s.must(s.send(s.client(server), avro(1, 1)))
	s.down.Store(true)
	client := s.client(server)
	for sequence, value := range []string{avro(2, 1), avro(1, 2)} {
		record := kmsg.Record{Value: []byte(value)}
		record.Length = int32(len(record.AppendTo(nil)) - 1)
		const transactional = 0x10
		batch := kmsg.RecordBatch{Magic: 2, Attributes: transactional, ProducerID: 7, FirstSequence: int32(sequence), NumRecords: 1, Records: record.AppendTo(nil)}
		batch.Length = int32(len(batch.AppendTo(nil)) - 12)
		batch.CRC = int32(crc32.Checksum(batch.AppendTo(nil)[21:], crc32.MakeTable(crc32.Castagnoli)))
		request := kmsg.NewPtrProduceRequest()
		request.Topics = []kmsg.ProduceRequestTopic{{Topic: "orders", Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch.AppendTo(nil)}}}}
		response, err := request.RequestWith(t.Context(), client.SeedBrokers()[0])
		s.must(err)
		s.wantError(kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode), "NOT_ENOUGH_REPLICAS", "")
	}
	s.wantStored(server, avro(1, 1))
}

func TestObservedRecordsPassUncheckedDuringAnOutage(t *testing.T) {
	s := newSchemaSite(t, "mode: observe")
	s.down.Store(true)
	server := s.start()
	s.must(s.send(s.client(server), avro(1, 1), avro(1, 99)))
	s.wantStored(server, avro(1, 1), avro(1, 99))
	var status ops.TopicStatus
	s.await("the records are counted", func() bool {
		var err error
		status, err = server.ops.Load().Status().Topic(t.Context(), "orders")
		s.must(err)
		return status.LastHour == tally.Sum{Accepted: 2, Unchecked: 2} && len(status.Producers) == 1
	})
	if status.Condition != ops.ConditionUnknown || !strings.Contains(fmt.Sprint(status.NotEvaluated), "2 accepted records") || !status.Producers[0].Unchecked {
		t.Errorf("the status does not say that the records are unchecked: %+v", status)
	}
}

func TestTopicWithoutContractIsProfiledByItsSchema(t *testing.T) {
	s := newSchemaSite(t, "mode: observe")
	s.write("contracts/orders.yaml", strings.Replace(ordersContract, "orders", "other", 1))
	server := s.start()
	client := s.client(server)
	s.await("the profile has the schema's field", func() bool {
		s.must(s.send(client, avro(2, 1)))
		windows, err := server.store.Profiles(t.Context(), "orders")
		s.must(err)
		text, err := json.Marshal(windows)
		s.must(err)
		return strings.Contains(string(text), "cents")
	})
}

func TestRecordsWithoutAcksAreKeptAndReplayedAfterAnOutage(t *testing.T) {
	s := newSchemaSite(t, "")
	s.down.Store(true)
	server := s.start()
	s.must(s.send(s.client(server, kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.NoAck())), avro(1, 1)))
	s.await("the record is kept", func() bool { return len(s.letters(server)) == 1 })
	replay := s.replay(server)
	if replay.Left != 1 || !strings.Contains(fmt.Sprint(replay.Obstacles), "cannot be looked up") {
		t.Errorf("during the outage the replay gave %+v", replay)
	}
	s.down.Store(false)
	s.await("a replay publishes the record", func() bool { return s.replay(server).Published == 1 })
	s.wantStored(server, avro(1, 1))
}

func TestBatchOfInventedIDsIsRefused(t *testing.T) {
	s := newSchemaSite(t, "")
	server := s.start()
	for _, count := range []uint32{100, 2000} {
		client, failures := s.client(server, kgo.ManualFlushing()), make(chan error, count)
		for id := range count {
			client.Produce(t.Context(), &kgo.Record{Topic: "orders", Value: []byte(avro(1000+id, 1))}, func(_ *kgo.Record, err error) { failures <- err })
		}
		s.must(client.Flush(t.Context()))
		s.wantError(<-failures, "INVALID_RECORD", "")
	}
	s.must(s.send(s.client(server), avro(1, 1)))
	s.wantLetters(server)
}

func TestJSONSchemaAndProtobufIDs(t *testing.T) {
	s := newSchemaSite(t, "")
	s.write("contracts/orders.yaml", ordersContract)
	s.write("contracts/v2.yaml", "{topic: orders, version: 2, owner: payments, framing: confluent, fields: {cents: integer}}")
	s.write("contracts/v3.yaml", "{topic: orders, version: 3, owner: payments, format: protobuf, fields: {"+smallTotal+"}}")
	for i, field := range []string{"total", "cents"} {
		s.register(4+i, sr.TypeJSON, fmt.Sprintf(`{"type":"object","properties":{%q:{"type":"integer"}},"required":[%[1]q],"additionalProperties":false}`, field))
	}
	s.register(6, sr.TypeProtobuf, `syntax = "proto3"; message Order { int32 total = 1; }`)
	server := s.start()
	client := s.client(server)
	good := []string{framed(4, goodOrder), framed(5, `{"cents":1}`), framed(6, "\x00\x08\x07")}
	s.must(s.send(client, good...))
	s.must(s.send(client, framed(4, badOrder), framed(5, goodOrder), framed(6, "\x00\x08\x63"), framed(6, "\x08\x07"), goodOrder))
	s.must(s.produce(client, "orders", goodOrder))
	unframed, _ := s.post(server, "orders", adminToken, `{"cents":1}`, "Contract-Version: 2")
	if unframed != "422 1:rejected" {
		t.Errorf("JSON without the framing of its contract gave %s", unframed)
	}
	s.wantStored(server, append(good, goodOrder)...)
	s.wantLetters(server, "1 wrong_type", "2 required", "3 constraint", "3 malformed ... message indexes", " missing_version", "2 malformed")
}

func TestPublishingToABinaryTopic(t *testing.T) {
	s := newSchemaSite(t, "")
	server := s.start()
	for body, want := range map[string]string{avro(1, 5): "200 1:published", avro(1, 99): "422 1:rejected", goodOrder: "422 the body is JSON"} {
		got, _ := s.post(server, "orders", adminToken, body)
		if !strings.HasPrefix(got, want) {
			t.Errorf("%q gave %s, want %s", body, got, want)
		}
	}
	s.wantStored(server, avro(1, 5))
}

func TestFramedContractNeedsASchemaRegistry(t *testing.T) {
	s := newSchemaSite(t, "")
	s.start().Close()
	s.write("gateway.yaml", tokensYAML)
	server := s.start() // A contract that is already stored does not stop the gateway.
	s.wantLogged(1, "cannot be read without a Schema Registry")
	_, text := s.ask(server, http.MethodPost, "/api/v1/contracts", adminToken, fmt.Sprintf(`{"contracts":[{"source":%q}]}`, fmt.Sprintf(avroOrders, 3, smallTotal)))
	if !strings.Contains(text, "version 3: avro records with schema ids cannot be read") {
		t.Errorf("apply gave %s", text)
	}
	server.Close()
	s.write("contracts/v2.yaml", fmt.Sprintf(avroOrders, 2, smallTotal))
	_, err := Start(t.Context(), s.options)
	s.wantError(err, "set `schema_registry` in gateway.yaml", "")
}

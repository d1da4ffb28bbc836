// The race detector makes a sync.Pool drop what it is given, at random.
//go:build !race

package proxy

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/contract"
	"contractgateway/internal/config"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/transport/budget"
)

// This takes a batch from its bytes to the counts and the metrics, without a
// broker, whose own allocations would be counted too.
func TestGoodRecordsAllocateNothing(t *testing.T) {
	const records, warmUp, runs = 1000, 20, 20
	s := &site{T: t}
	orders, _, err := contract.Parse("orders.yaml", []byte(`
topic: orders
version: 1
owner: payments
fields:
  id: uuid
  at: timestamp
  email: {type: string, max_null: 2%}
  items: {type: array, items: {type: object, fields: {quantity: int32}}}
freshness: {every: 1h, max_age: 15m, time_field: at}
policy: {on_null_breach: enforce, on_stale: enforce}
`))
	s.must(err)
	now := time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	rules, err := catalog.New(catalog.Source{Contracts: []*contract.Contract{orders}}, catalog.Timing{}, now)
	s.must(err)
	good := kmsg.Record{
		Value:   []byte(`{"id":"0b9f6d1c-52a4-4c57-9d0e-7a3f1e2b4c68","at":"2027-01-01T11:59:00Z","email":null,"items":[{"quantity":2}],"extra":1}`),
		Headers: []kmsg.Header{{Key: "contract-version", Value: []byte("1")}, {Key: "contract-producer", Value: []byte("checkout")}},
	}
	// A decompressor may allocate for each batch.
	for attributes, perBatch := range map[int16]float64{0: 0, gzipped: 10} {
		options := Options{Limits: config.Default().Limits, Book: new(tally.Aggregator), Telemetry: startTelemetry(t)}
		proxy := &Proxy{options: options, budget: budget.New(options.Limits.Memory), ctx: context.Background()}
		proxy.meters = newMeters(proxy)
		c, r := &conn{proxy: proxy, ctx: t.Context()}, new(produceRequest)
		r.addBatch(slot{data: (&producer{id: -1, sequence: -1, attributes: attributes}).batchOf(slices.Repeat([]kmsg.Record{good}, records)...)})
		p := r.batches[0]
		p.topic, p.response = c.topic([]byte("orders"), rules.Snapshot()), new(kmsg.ProduceResponseTopicPartition)

		send := func() {
			p.counts.Reset()
			s.must(c.checkHeader(p, now))
			c.inspector.begin(r, "client", now, int(options.Limits.MaxDecompressed))
			c.inspect(p)
			_, err := c.finishBatch(p, now)
			s.must(err)
			proxy.meters.measure(r, now)
		}
		// A producer's first records are all examined for its profile.
		for range warmUp {
			send()
		}
		allocations := testing.AllocsPerRun(runs, send)
		if allocations > perBatch {
			t.Errorf("attributes %d: a batch of %d good records allocates %v times, want at most %v", attributes, records, allocations, perBatch)
		}
		if counts := options.Book.Drain(); len(counts) != 1 || counts[0].Accepted != records*(warmUp+runs+1) || counts[0].Nulls[0].Nulls != counts[0].Accepted {
			t.Errorf("attributes %d: the records were not all judged and counted: %+v", attributes, counts)
		}
	}
}

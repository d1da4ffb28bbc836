package profile

import (
	"fmt"
	"math"
	"testing"
	"time"

	"contractgateway/internal/format"
	"contractgateway/internal/format/schema"
)

func nullableInt(t *testing.T, name string) *schema.Schema {
	t.Helper()
	file, err := format.Parse(schema.Source{Format: schema.Avro, Text: `{"type":"record","name":"R","fields":[{"name":"` + name + `","type":["null","int"]}]}`})
	if err != nil {
		t.Fatal(err)
	}
	return file.Schemas[0]
}

func TestSampledBinaryRecordsHaveExactSchemaCountsAndFairNullRates(t *testing.T) {
	for _, shapes := range [][2]uint64{{0, 0}, {1, 2}} {
		var c Collector
		var s Sampler
		var b Batch
		common, rare, key := nullableInt(t, "a"), nullableInt(t, "b"), Key{Topic: "orders"}
		start, payloads := time.Unix(1e9, 0), [2][]byte{{0}, {2, 2}}
		const batches, size = 2000, 100
		now := start
		for i := range batches {
			now = start.Add(time.Duration(i) * 100 * time.Millisecond)
			s.Begin(&c, &b, Source{Key: key}, now)
			s.random.Seed(uint64(i), 1)
			for n := range size {
				s.AddWritten(common, payloads[min(n%4, 1)], true, -1, shapes[min(n%4, 1)])
			}
			if i == batches-1 {
				s.AddWritten(rare, payloads[1], true, -1, shapes[1])
			}
			c.Commit(&b, now)
			b.Reset()
		}
		p := c.Drain(now, 0)[0].Profile
		if len(p.Writers) != 2 || p.Writers[0].Records != batches*size || !p.Writers[0].First.Equal(start) || p.Writers[1].Records != 1 || p.Root.Field("b") == nil {
			t.Fatalf("the writers are %+v", p.Writers)
		}
		a := p.Root.Field("a").Counts
		if rate := float64(a.Null) / float64(a.Written()); math.Abs(rate-0.25) > 0.02 || p.Examined > p.Records/4 {
			t.Errorf("the null rate is %.3f, from %d of %d records", rate, p.Examined, p.Records)
		}
		s.Begin(&c, &b, Source{Key: key}, now)
		s.AddWritten(common, payloads[1], true, -1, shapes[1])
		b.events[len(b.events)-1].skip, b.copies = math.MaxUint64, nil
		if allocations := testing.AllocsPerRun(100, func() { s.AddWritten(common, payloads[1], true, -1, shapes[1]) }); allocations > 0 || len(b.copies) > 1 {
			t.Errorf("records that are not sampled cost %v allocations and %d copies", allocations, len(b.copies))
		}
	}
}

func TestAProfileKeepsTheSchemasThatWereUsedLast(t *testing.T) {
	var p Profile
	for i := range MaxWriters + 3 {
		p.Add(Record{Value: []byte{9}, Writer: nullableInt(t, fmt.Sprint("f", i)), Arrival: time.Unix(int64(i), 0)})
	}
	oldest, err := p.Writers[0].Parse()
	if err != nil || len(p.Writers) != MaxWriters || oldest.Root.Fields[0].Name != "f3" || p.Unreadable != p.Records {
		t.Errorf("%d writers, %d unreadable records, error %v", len(p.Writers), p.Unreadable, err)
	}
}

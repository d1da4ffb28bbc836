package gate_test

import (
	"strings"
	"testing"
	"time"

	"contractgateway/internal/gate"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/testing/eventgen"
)

// BenchmarkEvents judges, counts and samples batches of orders with 15 interleaved event types. x-plain is
// the ratio of its fastest pass over the records to the fastest under a contract without event types.
func BenchmarkEvents(b *testing.B) {
	const batchSize = 100
	for i, place := range []string{"first", "last"} {
		b.Run(place, func(b *testing.B) {
			var records []gate.Record
			for _, value := range eventgen.Records(2000, i == 1) {
				records = append(records, record("1", string(value)))
			}
			judgeOf := func(text string) func(int) {
				rules := rulesOf(b, enforced, strings.Replace(text, "topic: orders\n", "", 1))
				book, counts := new(tally.Aggregator), new(tally.Batch)
				g, clock := gate.Gate{Profiles: &book.Profiles}, now
				return func(n int) {
					if n%batchSize == 0 {
						clock = clock.Add(batchSize * time.Microsecond)
						book.Commit(counts, tally.Filtered, clock)
						counts.Reset()
						g.Begin(rules, "client", clock, counts)
					}
					if g.Judge(&records[n%len(records)]).Action != gate.Pass {
						b.Fatal("a good record was blocked")
					}
				}
			}
			pass := func(judge func(int)) time.Duration {
				start := time.Now()
				for n := range records {
					judge(n)
				}
				return time.Since(start)
			}
			plainText, eventsText := eventgen.Contracts(i == 1)
			plain, events := judgeOf(plainText), judgeOf(eventsText)
			// The first records of each event type are all sampled.
			for range 200 {
				pass(plain)
				pass(events)
			}
			fastestPlain, fastestEvents := time.Hour, time.Hour
			for range 100 {
				fastestPlain, fastestEvents = min(fastestPlain, pass(plain)), min(fastestEvents, pass(events))
			}
			b.ReportAllocs()
			for n := 0; b.Loop(); n++ {
				events(n)
			}
			b.ReportMetric(float64(fastestEvents)/float64(fastestPlain), "x-plain")
		})
	}
}

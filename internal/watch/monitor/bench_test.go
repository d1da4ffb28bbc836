package monitor

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/store"
	"contractgateway/internal/state/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

func topicNames(n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint("topic-", i))
	}
	return names
}

// BenchmarkRound is three replicas' flushes and the pass that takes them, with
// 1,000 topics of three null SLAs each. Under the tag e2e it uses PostgreSQL.
func BenchmarkRound(b *testing.B) {
	for _, busy := range []int{0, 1000} {
		b.Run(fmt.Sprint("busy=", busy), func(b *testing.B) {
			topics := topicNames(1000)
			rules := newCatalog(b, "fields: {a: &n {type: string, max_null: 5%}, b: *n, c: *n}\nfreshness: {every: 1h}", topics...)
			s, interval := storetest.Open(b), Options{Catalog: rules}.interval()
			m := New(Options{
				Store: s, Catalog: rules, Replica: "0", Log: slog.New(slog.DiscardHandler),
				EndOffsets: func(context.Context, []string) (map[string]incident.EndOffsets, error) { return nil, nil },
			})
			started := time.Now()
			now, share := started, tally.Share{Nulls: 1, Total: 1000}
			round := func() {
				now = now.Add(interval)
				var entries []tally.Entry
				for _, topic := range topics[:busy] {
					entries = append(entries, tally.Entry{
						Key: tally.Key{Topic: topic, Version: "1", Producer: "web"}, Sum: tally.Sum{Accepted: 1000},
						Nulls: tally.Shares{"a": share, "b": share, "c": share}, LastSeen: now, LastLanded: now,
					})
				}
				for _, id := range []string{"0", "1", "2"} {
					must(b, s.Flush(b.Context(), store.Replica{ID: id, Started: started, Counted: now}, entries))
				}
				must(b, m.round(b.Context()))
			}
			for range 10 * time.Minute / interval { // Fill the windows.
				round()
			}
			for b.Loop() {
				round()
			}
			b.ReportMetric(100*b.Elapsed().Seconds()/float64(b.N)/interval.Seconds(), "%-of-interval")
		})
	}
}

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

func TestAPassCatchesUpWithALargeFamily(t *testing.T) {
	s := storetest.Open(t)
	m := New(Options{
		Store: s, Catalog: newCatalog(t, "fields: {id: integer}", "topic-*"), Replica: "0", Log: slog.New(slog.DiscardHandler),
		EndOffsets: func(context.Context, []string) (map[string]incident.EndOffsets, error) { return nil, nil },
	})
	// Three replicas flush this many entries for 500 topics of 15 event types.
	var entries []tally.Entry
	for _, topic := range topicNames(500) {
		for n := range 3 * 15 {
			entries = append(entries, tally.Entry{Key: tally.Key{Topic: topic, Version: "1", Event: fmt.Sprint("t", n)}})
		}
	}
	started := time.Now().Truncate(time.Second)
	last := started.Add(2 * time.Second)
	for _, counted := range []time.Time{started, last} {
		must(t, s.Flush(t.Context(), store.Replica{ID: "0", Started: started, Counted: counted}, entries))
	}
	must(t, m.round(t.Context()))
	if !m.state.coverage.Horizon.Equal(last) {
		t.Error("a pass takes only one interval's counts, so a lease holder that falls behind stays behind")
	}
}

//go:build e2e

package chaos

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"contractgateway/internal/testing/e2e/audit"
	"contractgateway/internal/testing/e2e/clients"
	"contractgateway/internal/testing/e2e/rig"
)

// Java goes on at a new leader while a batch is unanswered at the old one. Six
// batches later the broker no longer recognises it, and after twelve nor does the ledger.
func testOvertakenBatches(t *testing.T, kafka *rig.Cluster) {
	const metadataAge, overtaken = 200 * time.Millisecond, "later ones had overtaken"
	s := newSite(t, site{kafka: kafka, logEveryBatch: true}, 1)
	records, java := make(chan audit.Record, 1), &producer{name: "Java", done: make(chan struct{})}
	go func() {
		defer close(java.done)
		java.outcome, java.err = clients.Java.Produce(t.Context(), clients.ProduceJob{
			Connection: clients.Connection{Bootstrap: s.bootstrap()},
			Topic:      s.topic, Headers: versionOne, Idempotent: true, Codec: "none",
			Properties: map[string]string{"metadata.max.age.ms": fmt.Sprint(metadataAge.Milliseconds()), "request.timeout.ms": "10000"},
			Records: func(yield func(audit.Record) bool) {
				for record := range records {
					if !yield(record) {
						return
					}
				}
			},
		})
	}()
	finish := sync.OnceFunc(func() { close(records) })
	defer finish()
	landed := 0
	land := func(batches int) {
		for want := landed + batches; landed < want; {
			record := reading(s.random, 0, len(java.sent), 0)
			java.sent = append(java.sent, record)
			records <- record
			if record.Fate == audit.Lands {
				landed = kafka.AwaitRecords(t, s.topic, landed+1)
			}
		}
	}
	for _, later := range []int{6, 12} {
		// An attempt fails if Java's request for metadata goes unanswered too.
		for attempt, before := 0, s.logged(overtaken); s.logged(overtaken) == before; attempt++ {
			if attempt == 25 {
				t.Fatalf("no batch was overtaken by %d", later)
			}
			land(1)
			leader := kafka.Leaders(t, s.topic)[0]
			for _, l := range s.balancer.open() {
				l.deaf.Store(l.port == int(leader))
			}
			land(1)
			kafka.MoveLeaders(t, s.topic)
			s.linger(20 * metadataAge)
			land(later)
			s.balancer.cut(deafLink)
			s.linger(20 * metadataAge)
			t.Logf("attempt %d with %d later batches", attempt+1, later)
		}
	}
	finish()
	java.await(t)
	must(t, java.err)
	r := s.audit(t, java.sent)
	r.failures = java.outcome.Failures
	must(t, r.flawless())
}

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

// The Java client continues at a new leader while a batch is still unacknowledged at the old leader, and retries
// that batch later. After six newer batches, the broker no longer recognises the retry as a duplicate. After
// twelve, the ledger does not remember the batch either.
func testOvertakenBatches(t *testing.T, kafka *rig.Cluster) {
	const metadataAge, overtaken = 200 * time.Millisecond, "later ones had overtaken"
	s := newDeployment(t, deployment{kafka: kafka, logEveryBatch: true}, 1)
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
	written := 0
	write := func(batches int) {
		for want := written + batches; written < want; {
			record := reading(s.random, 0, len(java.sent), 0)
			java.sent = append(java.sent, record)
			records <- record
			if record.Want == audit.InTopic {
				written = kafka.AwaitRecords(t, s.topic, written+1)
			}
		}
	}
	for _, later := range []int{6, 12} {
		// Several attempts may be needed, because the Java client does not find the new leader if its Metadata
		// response is discarded too.
		for attempt, before := 0, s.logged(overtaken); s.logged(overtaken) == before; attempt++ {
			if attempt == 25 {
				t.Fatalf("no batch was overtaken by %d", later)
			}
			write(1)
			leader := kafka.Leaders(t, s.topic)[0]
			for _, l := range s.balancer.open() {
				l.dropResponses.Store(l.port == int(leader))
			}
			write(1)
			kafka.MoveLeaders(t, s.topic)
			s.sleepUpTo(20 * metadataAge)
			write(later)
			s.balancer.cut(dropsResponses)
			s.sleepUpTo(20 * metadataAge)
			t.Logf("attempt %d with %d later batches", attempt+1, later)
		}
	}
	finish()
	java.await(t)
	rig.Must(t, java.err)
	r := s.audit(t, java.sent)
	r.failures = java.outcome.Failures
	rig.Must(t, r.check())
}

//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"contractgateway/internal/server/demo/orders"
	"contractgateway/internal/testing/e2e/audit"
	"contractgateway/internal/testing/e2e/clients"
	"contractgateway/internal/testing/e2e/rig"
)

// A Kafka Streams job reads, writes, keeps its changelog and commits only through the gateway. The gateway is
// killed while the job runs, and later a bad record stops the job.
func TestStreamsIsExactlyOnce(t *testing.T) {
	t.Parallel()
	const chunk = 1000
	r, input := newFixture(t, orders.Contract, 1), rig.Name("unchecked")
	r.kafka.CreateTopic(t, input, 1, nil)
	good := newOrders(2*chunk, 0)
	bad := audit.Record{Key: []byte("bad"), Value: newOrders(1, 1)[0].Value}
	feed := func(records ...audit.Record) {
		direct := r.job(records)
		direct.Bootstrap, direct.Topic = r.kafka.Bootstrap(rig.Plaintext), input
		produce(t, clients.FranzGo, direct)
	}
	application := rig.Name("numbering")
	settings := map[string]string{
		"application.id": application, "processing.guarantee": "exactly_once_v2", "state.dir": t.TempDir(),
		"transaction.timeout.ms": fmt.Sprint(rig.Timeout.Milliseconds()),
	}

	ctx, stop := context.WithTimeout(t.Context(), 3*rig.Timeout)
	var outcome clients.Outcome
	var job errgroup.Group
	job.Go(func() (err error) {
		outcome, err = clients.JavaStreams(ctx, r.connection(), input, r.topic, settings)
		return err
	})
	defer func() {
		stop()
		if err := job.Wait(); t.Failed() {
			t.Logf("the job ended with %v, and reported %+v", err, outcome.Failures)
		}
	}()

	feed(good[:chunk]...)
	r.kafka.AwaitRecords(t, application+"-count-changelog", 0)
	r.kafka.AwaitRecords(t, r.topic, 1)
	r.gateway.Kill(t)
	feed(good[chunk:]...)
	r.gateway.Start(t)
	rig.Eventually(t, "the job to commit its input", func(ctx context.Context) error {
		offsets, err := r.kafka.Admin.FetchOffsets(ctx, application)
		if offset, _ := offsets.Lookup(input, 0); err == nil && offset.At < int64(len(good)) {
			return fmt.Errorf("it is at %d", offset.At)
		}
		return err
	})
	feed(bad)
	rig.Must(t, job.Wait())

	output := r.kafka.Read(t, r.topic, kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	checkKeys(t, output, good)
	for i, record := range output {
		if got := header(record, "number"); got != strconv.Itoa(i+1) {
			t.Fatalf("record %d has the number %s", i+1, got)
		}
	}
	checkKeys(t, r.kafka.Read(t, r.deadLetterTopic()), []audit.Record{bad})
	if !slices.ContainsFunc(outcome.Failures, func(f clients.Failure) bool {
		return strings.Contains(f.Message, "payments") && strings.Contains(f.Message, "total")
	}) {
		t.Errorf("the job reported %+v, want a death that names the owner and the field", outcome.Failures)
	}
	for _, addr := range outcome.Dialled {
		if !r.gateway.Serves(addr) {
			t.Errorf("the job dialled %s, which is not the gateway", addr)
		}
	}
}

//go:build e2e

package chaos

import (
	"cmp"
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/testing/e2e/audit"
	"contractgateway/internal/testing/e2e/clients"
	"contractgateway/internal/testing/e2e/rig"
)

// One producer keeps sending bad records to a fixed number of partitions. Checkpoints must stop the ledger from
// growing, and a restarted replica must be able to continue from the ledger that remains.
func testCheckpoints(t *testing.T, kafka *rig.Cluster) {
	const (
		streams = 40
		// A checkpoint is written after about 10,000 ledger entries, and each batch adds one entry.
		batchesPerRound = 10_000 / streams
	)
	s := newDeployment(t, deployment{kafka: kafka}, streams)
	client, err := clients.NewFranz(clients.Connection{Bootstrap: s.bootstrap()}, append(franzOptions(s.topic),
		kgo.ManualFlushing(), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.StopProducerOnDataLossDetected())...)
	rig.Must(t, err)
	defer client.Close()
	var sent []audit.Record
	sendBatches := func() {
		ctx, cancel := context.WithTimeout(t.Context(), rig.Timeout)
		defer cancel()
		var acks kgo.FirstErrPromise
		for i := range int32(2 * streams) {
			record := audit.Record{Key: fmt.Append(nil, len(sent)), Value: []byte(`{"number":1,"watts":1}`)}
			if i < streams {
				record.Value, record.Want = []byte(`{"number":1,"watts":-1}`), audit.DeadLettered
			}
			sent = append(sent, record)
			client.Produce(ctx, &kgo.Record{Partition: i % streams, Key: record.Key, Value: record.Value, Headers: versionOne}, acks.Promise())
		}
		rig.Must(t, client.Flush(ctx))
		rig.Must(t, acks.Err())
	}

	for range scaled(1, 3) {
		before, _ := s.ledgerBounds(t)
		// Stop sending as soon as a checkpoint has truncated the ledger, so that few entries follow the
		// checkpoint.
		for start, end := s.ledgerBounds(t); start == before; start, end = s.ledgerBounds(t) {
			if end-start > 5*streams*batchesPerRound {
				t.Fatalf("the ledger has grown to %d records without a checkpoint", end-start)
			}
			for range 5 {
				sendBatches()
			}
		}
		records, size := kafka.Read(t, ledgerTopic), 0
		for _, record := range records {
			size += len(record.Value)
		}
		for _, replica := range s.replicas {
			replica.Kill(t)
		}
		started := time.Now()
		s.replicas[0].Start(t)
		t.Logf("%d records dropped: the ledger has %d records and %d KiB, and a replica starts in %s",
			len(sent)/2, len(records), size>>10, time.Since(started).Round(time.Millisecond))
		s.replicas[1].Start(t)
		if len(records) > streams*batchesPerRound/4 || size > 1<<20 {
			t.Error("the checkpoint has not replaced the entries before it")
		}
		sendBatches()
	}
	rig.Must(t, s.audit(t, sent).Err())
}

func (s *deployment) ledgerBounds(t *testing.T) (start, end int64) {
	t.Helper()
	rig.Eventually(t, "the ledger's offsets", func(ctx context.Context) error {
		starts, startErr := s.kafka.Admin.ListStartOffsets(ctx, ledgerTopic)
		ends, endErr := s.kafka.Admin.ListEndOffsets(ctx, ledgerTopic)
		start, end = starts[ledgerTopic][0].Offset, ends[ledgerTopic][0].Offset
		return cmp.Or(startErr, endErr, starts.Error(), ends.Error())
	})
	return start, end
}

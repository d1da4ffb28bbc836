//go:build e2e

package e2e

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/testing/e2e/audit"
	"contractgateway/internal/testing/e2e/clients"
	"contractgateway/internal/testing/e2e/rig"
)

// TestClientMatrix waits for each response before it sends the next batch. This test covers batches that are
// already queued behind a rejected batch.
func TestClientMatrixQueuedBehindARefusal(t *testing.T) {
	t.Parallel()
	const batchBytes, badIndex = 2048, 100
	fixtures := newFixtures(t, rig.Shared(t), ordersContract("on_violation: reject"), 1, 2)
	sent := newOrders(200, 0)
	sent[badIndex] = newOrders(200, 1)[badIndex]

	t.Run("Java sends them again", func(t *testing.T) {
		r := fixtures[0]
		job := r.job(sent)
		job.BatchBytes = batchBytes
		outcome, err := clients.Java.Produce(rig.Context(t), job)
		rig.Must(t, err)
		var failedBytes int
		want := slices.DeleteFunc(slices.Clone(sent), func(record audit.Record) bool {
			failed := slices.ContainsFunc(outcome.Failures, func(f clients.Failure) bool { return f.Key == string(record.Key) })
			if failed {
				failedBytes += len(record.Value)
			}
			return failed && record.Want == audit.InTopic
		})
		if failedBytes == 0 || failedBytes > batchBytes {
			t.Errorf("%d records of %d bytes failed, want one batch", len(outcome.Failures), failedBytes)
		}
		r.audit(t, want)
	})

	t.Run("franz-go fails them", func(t *testing.T) {
		r := fixtures[1]
		client := r.franz(t, kgo.ProducerBatchMaxBytes(batchBytes))
		if sendBatch(t, client, sent[badIndex:], versionOne...) == nil {
			t.Error("no record failed")
		}
		r.audit(t, sent[badIndex:][:1])
	})
}

package deadletter

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/transport/kafka/batch"
)

// A small compressed request can hold many large records, and a connection many requests.
func TestLargeLettersDoNotPileUp(t *testing.T) {
	c, large := newCluster(t, nil), strings.Repeat("x", sharedBatchSize)
	d := c.start(t.Context(), originOf(large, large))
	if written := c.PartitionInfo(letters, 0).HighWatermark; written != 2 {
		t.Errorf("%d of 2 letters were written while their request's memory was still held", written)
	}
	must(t, d.Wait())
}

func TestEmptyHeadersCountTowardsTheBuffer(t *testing.T) {
	c := newCluster(t, nil)
	must(t, c.deliver(originOf("first")))
	c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotEnoughReplicas, Count: -1})
	const fit = bufferSize / (batch.MaxHeaders * headerCost)
	origin := originOf()
	origin.Batch = batchOf(-1, -1, -1, slices.Repeat([]kmsg.Record{{Headers: make([]kmsg.Header, batch.MaxHeaders)}}, 3*fit)...)
	d := c.writer.Begin(t.Context(), origin)
	timeout, cancel := context.WithTimeout(d.ctx, time.Second)
	defer cancel()
	d.ctx = timeout
	var most int64
	eachRecord(origin.Batch, func(r *batch.Record) {
		d.Add(r, &verdict)
		most = max(most, d.shared.BufferedProduceRecords())
	})
	if err := d.Wait(); err == nil || most > fit+1 {
		t.Errorf("%d letters were buffered where %d fit, and the delivery ended with %v", most, fit, err)
	}
}

//go:build e2e && linux

package bench

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sys/unix"
)

var versionOne = []kgo.RecordHeader{{Key: "contract-version", Value: []byte("1")}}

// producer is an idempotent client for a workload.
func (w *workload) producer(route []kgo.Opt, topic string) (*kgo.Client, error) {
	return kgo.NewClient(append([]kgo.Opt{
		kgo.DefaultProduceTopic(topic), kgo.ProducerLinger(0), kgo.ProducerBatchMaxBytes(w.batchSize),
		kgo.ProducerBatchCompression(w.codec), kgo.MaxBufferedRecords(10_000), kgo.StopProducerOnDataLossDetected(),
	}, route...)...)
}

// produce returns once every record is acknowledged. With a rate, it keeps to
// that whatever the answers do, and returns each record's wait in milliseconds.
func produce(ctx context.Context, client *kgo.Client, records []record, rate int) (waits Series, err error) {
	// The client makes these calls one at a time, and Flush waits for them.
	acknowledged := func(_ *kgo.Record, failure error) {
		if err == nil {
			err = failure
		}
	}
	start := time.Now()
	for i, r := range records {
		promise := acknowledged
		if rate > 0 {
			// The runtime's timers are no finer than a millisecond.
			due := start.Add(time.Duration(i) * time.Second / time.Duration(rate))
			for time.Until(due) > 0 {
				_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(time.Until(due)))), nil) // An early end is slept again.
			}
			sent := time.Now()
			promise = func(r *kgo.Record, failure error) {
				waits = append(waits, float64(time.Since(sent))/float64(time.Millisecond))
				acknowledged(r, failure)
			}
		}
		client.Produce(ctx, &kgo.Record{Value: r.value, Headers: versionOne}, promise)
	}
	if flushed := client.Flush(ctx); flushed != nil {
		return nil, flushed
	}
	return waits, err
}

// extent is the offsets of a topic's one partition from start up to end.
type extent struct {
	topic      string
	start, end int64
}

// expect reads an extent, and fails unless it holds exactly these values in this order.
func expect(ctx context.Context, route []kgo.Opt, in extent, want [][]byte) error {
	if got := in.end - in.start; got != int64(len(want)) {
		return fmt.Errorf("%s got %d records, want %d", in.topic, got, len(want))
	}
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{in.topic: {0: kgo.NewOffset().At(in.start)}}),
	}, route...)...)
	if err != nil {
		return err
	}
	defer client.Close()
	for read := 0; read < len(want); {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("read %s: %w", in.topic, err)
		}
		for r := range fetches.RecordsAll() {
			if read == len(want) || r.Offset != in.start+int64(read) || !bytes.Equal(r.Value, want[read]) {
				return fmt.Errorf("offset %d of %s is not the record that was sent", r.Offset, in.topic)
			}
			read++
		}
	}
	return nil
}

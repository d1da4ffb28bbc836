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

// producer returns an idempotent producer with the workload's codec and batch size.
func (w *workload) producer(options []kgo.Opt, topic string) (*kgo.Client, error) {
	return kgo.NewClient(append([]kgo.Opt{
		kgo.DefaultProduceTopic(topic), kgo.ProducerLinger(0), kgo.ProducerBatchMaxBytes(w.batchSize),
		kgo.ProducerBatchCompression(w.codec), kgo.MaxBufferedRecords(10_000), kgo.StopProducerOnDataLossDetected(),
	}, options...)...)
}

// produce sends the records and waits until all are acknowledged. If rate is positive, it sends that many records
// per second however slow the responses are, and returns each record's latency in milliseconds.
func produce(ctx context.Context, client *kgo.Client, records []record, rate int) (latencies Series, err error) {
	// No lock is needed: franz-go runs these callbacks one at a time, and Flush waits for them.
	acknowledged := func(_ *kgo.Record, failure error) {
		if err == nil {
			err = failure
		}
	}
	start := time.Now()
	for i, r := range records {
		promise := acknowledged
		if rate > 0 {
			// Nanosleep is used because Go's timers have a resolution of about a millisecond.
			due := start.Add(time.Duration(i) * time.Second / time.Duration(rate))
			for time.Until(due) > 0 {
				_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(time.Until(due)))), nil) // The loop sleeps again after an interruption.
			}
			sent := time.Now()
			promise = func(r *kgo.Record, failure error) {
				latencies = append(latencies, float64(time.Since(sent))/float64(time.Millisecond))
				acknowledged(r, failure)
			}
		}
		client.Produce(ctx, &kgo.Record{Value: r.value, Headers: versionOne}, promise)
	}
	if flushed := client.Flush(ctx); flushed != nil {
		return nil, flushed
	}
	return latencies, err
}

// An offsetRange is the offsets from start up to but excluding end, in a topic with one partition.
type offsetRange struct {
	topic      string
	start, end int64
}

// expect reads a range of offsets, and returns an error unless the records have exactly the wanted values, in
// order.
func expect(ctx context.Context, options []kgo.Opt, in offsetRange, want [][]byte) error {
	if got := in.end - in.start; got != int64(len(want)) {
		return fmt.Errorf("%s got %d records, want %d", in.topic, got, len(want))
	}
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{in.topic: {0: kgo.NewOffset().At(in.start)}}),
	}, options...)...)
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

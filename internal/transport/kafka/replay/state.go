package replay

import (
	"context"
	"errors"
	"time"

	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport/kafka/client"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// At most this much of a topic's newest records is searched for signs of state.
const (
	sampleOffsets = 100_000
	sampleBytes   = 256 << 20
)

// findState looks for evidence, unless some has been found.
func (r *run) findState(ctx context.Context, w *window) (err error) {
	switch evidence := &r.report.TopicOfState; {
	case *evidence != "":
	case r.target.Compacted:
		*evidence = dlq.Compacted
	case w.changeEvents:
		*evidence = dlq.ChangeEvents
	case r.CarriedTombstones:
		*evidence = dlq.Tombstones
	case !r.sampled:
		r.sampled = true
		*evidence, err = r.office.sampleState(ctx, r.Topic)
	}
	return err
}

// sampleState covers the records that the gateway has not counted. Without the
// right to read the topic it finds nothing, and the counts must do.
func (o Office) sampleState(ctx context.Context, name string) (evidence dlq.StateEvidence, _ error) {
	topic, err := o.Reader.Open(ctx, name, time.Time{})
	if err != nil {
		return "", err
	}
	size := 0
	err = topic.Newest(sampleOffsets).Read(ctx, func(r *kgo.Record) error {
		switch {
		case r.Key == nil:
		case r.Value == nil:
			evidence = dlq.Tombstones
		case dlq.IsChangeEvent(client.Message(r)):
			evidence = dlq.ChangeEvents
		}
		size += len(r.Value)
		if evidence != "" || size > sampleBytes {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) || errors.Is(err, kerr.TopicAuthorizationFailed) {
		return evidence, nil
	}
	return evidence, err
}

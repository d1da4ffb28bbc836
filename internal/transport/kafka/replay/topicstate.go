package replay

import (
	"context"
	"errors"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport/kafka/client"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// These limits bound the search of a topic's newest records for tombstones and change events.
const (
	sampleOffsets = 100_000
	sampleBytes   = 256 << 20
)

// findState sets report.TopicOfState if the target is a topic of state, in which a key's latest record is its value.
func (r *run) findState(ctx context.Context, w *window) (err error) {
	evidence := &r.report.TopicOfState
	switch {
	case *evidence != "":
	case r.target.Compacted:
		*evidence = dlq.Compacted
	case w.changeEvents:
		*evidence = dlq.ChangeEvents
	case r.CarriedTombstones:
		*evidence = dlq.Tombstones
	case !r.sampled:
		r.sampled = true
		*evidence, err = r.searchState(ctx)
	}
	return err
}

// searchState reads the topic only if no contract says that it holds change events.
func (r *run) searchState(ctx context.Context) (dlq.StateEvidence, error) {
	rules, _, err := r.Rules(ctx)
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(rules.Contracts(), func(c *contract.Contract) bool { return c.Envelope == contract.EnvelopeDebezium }) {
		return dlq.ChangeEvents, nil
	}
	return r.service.sampleState(ctx, r.Topic)
}

// sampleState searches a topic's newest records for tombstones and change events, because the gateway's own counts
// miss records that bypassed it. If the gateway may not read the topic, it finds nothing and returns no error.
func (svc Service) sampleState(ctx context.Context, name string) (evidence dlq.StateEvidence, _ error) {
	topic, err := svc.Reader.Open(ctx, name, time.Time{})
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

package ops

import (
	"context"
	"errors"
	"fmt"

	"contractgateway/internal/base/text"
	"contractgateway/internal/transport"
)

// consumerGroups returns each topic's consumer groups. After an error, the result has the groups that could be read.
func consumerGroups(ctx context.Context, broker transport.Transport) (map[string][]string, error) {
	ctx, cancel := context.WithTimeout(ctx, outageTimeout)
	defer cancel()
	return broker.Consumers(ctx)
}

func listStreams(ctx context.Context, broker transport.Transport) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, outageTimeout)
	defer cancel()
	return broker.Streams(ctx)
}

// isMissing is true only if the broker confirms that the topic does not exist.
func isMissing(ctx context.Context, broker transport.Transport, topic string) bool {
	ctx, cancel := context.WithTimeout(ctx, outageTimeout)
	defer cancel()
	return errors.Is(broker.Lookup(ctx, topic), transport.ErrNoStream)
}

const aclHint = "grant the gateway's Kafka user what the page on security lists for this; its log has the commands"

// kafkaRefusal turns an error from reading or writing a topic into a Refusal. It returns nil for nil.
func kafkaRefusal(topic string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, transport.ErrNoStream):
		return Refuse(NotFound, fmt.Errorf("there is no topic %s in Kafka", text.Quote(topic)), "check its spelling, or create it")
	case errors.Is(err, transport.ErrDenied):
		return Refuse(Unavailable, err, aclHint)
	}
	return Refuse(Unavailable, err, "try again once Kafka answers")
}

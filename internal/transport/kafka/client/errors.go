package client

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"

	"contractgateway/internal/transport"
)

// Classify makes an error of Kafka's match [transport.ErrNoStream] or
// [transport.ErrDenied] if it means that. The error's text stays the same.
func Classify(err error) error {
	switch {
	case errors.Is(err, kerr.UnknownTopicOrPartition), errors.Is(err, kerr.InvalidTopicException):
		return classified{err, transport.ErrNoStream}
	case errors.Is(err, kerr.TopicAuthorizationFailed), errors.Is(err, kerr.TransactionalIDAuthorizationFailed):
		return classified{err, transport.ErrDenied}
	}
	return err
}

type classified struct {
	error
	class error
}

func (c classified) Unwrap() []error { return []error{c.error, c.class} }

package client

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/twmb/franz-go/pkg/kerr"

	"contractgateway/internal/transport"
)

// Classify wraps a Kafka error so that it matches [transport.ErrNoStream] or
// [transport.ErrDenied], if either applies. The error's text stays the same.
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

// IsDeleted reports whether a write failed because its topic has been deleted.
func IsDeleted(err error) bool {
	return errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.UnknownTopicID)
}

// Retry repeats a call with backoff, for up to timeout. It stops early at a Kafka error that is not retriable,
// or at a backoff.Permanent error. It returns the last error that the timeout itself did not cause.
func Retry(ctx context.Context, timeout time.Duration, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var last error
	attempt := func() error {
		err := call(ctx)
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if code, ok := errors.AsType[*kerr.Error](err); ok && !code.Retriable {
			return backoff.Permanent(err)
		}
		return err
	}
	intervals := backoff.NewExponentialBackOff(backoff.WithInitialInterval(20*time.Millisecond), backoff.WithMaxInterval(500*time.Millisecond))
	if backoff.Retry(attempt, backoff.WithContext(intervals, ctx)) != nil {
		return Classify(last)
	}
	return nil
}

// retryRead is Retry with callTimeout. If the caller's context has ended, it returns the context's error.
func retryRead(ctx context.Context, call func(context.Context) error) error {
	if err := Retry(ctx, callTimeout, call); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}

package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
)

// connError is a reason to close a connection that is worth logging for the operator.
type fault struct {
	// message must be a constant, because the log is throttled by message.
	message string
	cause   error
}

func (f *fault) Error() string { return f.message + ": " + f.cause.Error() }
func (f *fault) Unwrap() error { return f.cause }

func badRequest(format string, arguments ...any) error {
	return &fault{"closed a connection after a request that cannot be served", fmt.Errorf(format, arguments...)}
}

func badAnswer(format string, arguments ...any) error {
	return &fault{"closed a connection after a response from the broker that cannot be read", fmt.Errorf(format, arguments...)}
}

func internalError(cause error) error {
	return &fault{"closed a connection after an internal error; please report it", cause}
}

// report logs why a connection ends, if the reason is a connError.
func (c *conn) report(err error) {
	if f, ok := errors.AsType[*fault](err); ok && !errors.Is(err, context.Canceled) {
		c.warn(f.message, "error", f.cause)
	}
}

func (c *conn) warn(message string, attributes ...any) {
	c.proxy.warnings.warn(message, append(attributes, "client", c.socket.RemoteAddr().String())...)
}

// hungUp reports whether err means that the peer closed the connection.
func hungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET)
}

func timedOut(err error) bool { return errors.Is(err, os.ErrDeadlineExceeded) }

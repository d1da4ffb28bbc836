package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"syscall"
	"time"
)

// connError is a reason to close a connection that is worth logging for the operator.
type connError struct {
	// message must be a constant, because the log is throttled by message.
	message string
	cause   error
}

func (f *connError) Error() string { return f.message + ": " + f.cause.Error() }
func (f *connError) Unwrap() error { return f.cause }

func badRequest(format string, arguments ...any) error {
	return &connError{"closed a connection after a request that cannot be served", fmt.Errorf(format, arguments...)}
}

func badResponse(format string, arguments ...any) error {
	return &connError{"closed a connection after a response from the broker that cannot be read", fmt.Errorf(format, arguments...)}
}

func internalError(cause error) error {
	return &connError{"closed a connection after an internal error; please report it", cause}
}

// report logs why a connection ends, if the reason is a connError.
func (c *conn) report(err error) {
	if f, ok := errors.AsType[*connError](err); ok && !errors.Is(err, context.Canceled) {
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

const (
	throttleBurst  = 5
	throttlePeriod = time.Minute
)

// throttle limits the warnings that clients can cause at will to a few lines a minute for each message. Messages
// must be constants, which bounds its memory.
type throttle struct {
	log *slog.Logger

	mu      sync.Mutex
	periods map[string]period
}

type period struct {
	began          time.Time
	logged, missed int
}

func (t *throttle) warn(message string, attributes ...any) {
	t.mu.Lock()
	p := t.periods[message]
	if time.Since(p.began) >= throttlePeriod {
		if p.missed > 0 {
			attributes = append(attributes, "earlier_not_logged", p.missed)
		}
		p = period{began: time.Now()}
	}
	allowed := p.logged < throttleBurst
	if allowed {
		p.logged++
	} else {
		p.missed++
	}
	if t.periods == nil {
		t.periods = map[string]period{}
	}
	t.periods[message] = p
	t.mu.Unlock()
	if allowed {
		t.log.Warn(message, attributes...)
	}
}

// Package transport defines how the rest of the gateway uses a message broker. Each kind of broker implements
// Transport in its own folder, which also holds the proxy for its wire protocol. Package transporttest is the
// conformance suite for every implementation. A stream is what a contract's `topic` names: in Kafka, a topic.
package transport

import (
	"context"
	"errors"
	"time"

	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/state/catalog"
	"contractgateway/validate"
)

// Callers test for these errors with errors.Is. Any other error may mean that the broker is unreachable.
var (
	ErrNoStream = errors.New("the stream does not exist")
	ErrDenied   = errors.New("the gateway's own identity lacks a permission")
)

// Transport acts on a broker under the gateway's own identity.
type Transport interface {
	// Streams lists the streams that exist now.
	Streams(ctx context.Context) ([]string, error)
	// Lookup returns nil if the stream exists.
	Lookup(ctx context.Context, stream string) error
	// Consumers returns each stream's consumer groups. With an error, it still returns the groups that it could read.
	Consumers(ctx context.Context) (map[string][]string, error)
	// Ends returns the end position of each stream. Callers take an error to mean that the broker is unreachable.
	Ends(ctx context.Context, streams []string) (map[string]incident.EndOffsets, error)
	// ReadRecent calls each for roughly the newest limit records that are no older than since,
	// without consuming them. A message is valid only during the call.
	ReadRecent(ctx context.Context, stream string, since time.Time, limit int64, each func(*gate.Message) error) error
	// Publish passes messages through the gate, writes the good messages, and stores the blocked
	// messages as rejected dead letters. It returns a Result for each message. An error means
	// that no message was written. sender names the producer if no header does.
	Publish(ctx context.Context, rules *gate.Rules, sender string, messages []*gate.Message) ([]Result, error)
	DeadLetters
}

// DeadLetters is the part of a Transport that keeps dead letters.
type DeadLetters interface {
	// Reserves reports whether only the gateway may write to a stream.
	Reserves(ctx context.Context, rules *catalog.Snapshot, stream string) (bool, error)
	// CheckRoutes corrects the settings of dead-letter streams where it may, and reports the remaining problems.
	CheckRoutes(ctx context.Context, routes []dlq.Route) []RouteStatus
	// CheckNames returns an error if a route's stream could never take dead letters. It changes nothing.
	CheckNames(ctx context.Context, routes []dlq.Route) error

	// List returns up to limit dead letters from before a page's cursor, or the newest if the cursor is empty.
	List(ctx context.Context, s dlq.Selection, cursor string, limit int) (dlq.Page, error)
	// Find returns one dead letter. name is its place or its ID.
	Find(ctx context.Context, s dlq.Selection, name string) (dlq.Summary, *dlq.Letter, error)
	// Waiting counts the dead letters that a replay would take. more says that older dead letters were not searched.
	Waiting(ctx context.Context, s dlq.Selection) (count int64, more bool, err error)
	// Expiring counts the waiting dead letters that the broker will soon delete. first is the earliest expiry.
	Expiring(ctx context.Context, s dlq.Selection, now time.Time) (count int64, first time.Time, err error)
	// Replay publishes each dead letter that now meets its contract, exactly once. After an
	// error, the report still says what was published, and a further replay publishes the rest.
	Replay(ctx context.Context, request dlq.Request) (dlq.Report, error)
}

// Result is the outcome for one published message.
type Result struct {
	// Written says that the broker has acknowledged the message, at Partition and Offset.
	Written   bool
	Partition int32
	Offset    int64
	Owner     string
	// Violations can be set even for a message that was written, if its stream is in observe mode.
	Violations []validate.Violation
	// Err is the error from writing to the broker. The message may have been written despite the error.
	Err error
}

// UnfitError is Publish's error for a message that the broker would refuse, such as one that is too large.
type UnfitError struct {
	Index int
	Cause string
}

func (e *UnfitError) Error() string { return e.Cause }

// RouteStatus says whether a route can take dead letters.
type RouteStatus struct {
	Route    dlq.Route
	Problems []Problem
	// Err says why the check is incomplete.
	Err error
	// ACLsHidden says that the source's ACLs could not be compared with those of the dead-letter stream.
	ACLsHidden bool
	// Retention is how long the stream keeps dead letters: zero if it does not exist yet, negative if unlimited.
	Retention time.Duration
}

// Problem is something wrong in the broker's set-up that the gateway cannot correct by itself.
type Problem struct {
	Severity Severity
	// Cause says what is wrong, and Effect what fails because of it.
	Cause, Effect string
	// Remedy is a shell command if one can fix the problem, and otherwise advice.
	Remedy string
}

// Severity says how serious a Problem is.
type Severity int

const (
	// Blocking means that dead letters, or some producers' records, cannot be written at all.
	Blocking Severity = iota
	// MissingPermission means that the gateway's identity needs a further ACL.
	MissingPermission
	// Harmful means that some of the gateway's own writes fail, or are deleted too early.
	Harmful
	// Advisory means that producers are not affected, and that an administrator may have intended the set-up.
	Advisory
)

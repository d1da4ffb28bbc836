// Package transport is a broker as the rest of the gateway sees it. Each kind of
// broker implements Transport in a folder of its own, together with the proxy for
// its wire protocol. Package transporttest holds the promises that all must keep.
//
// A stream is what a contract's `topic` names: in Kafka, a topic.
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

// The failures that callers tell apart, with errors.Is. After any other, the broker may be unreachable.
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
	// Consumers returns each stream's consumer groups. With an error, it still returns those that it could read.
	Consumers(ctx context.Context) (map[string][]string, error)
	// Ends says how far the streams have grown. The watch takes an error to mean that the broker is unreachable.
	Ends(ctx context.Context, streams []string) (map[string]incident.End, error)
	// ReadRecent calls each for about the newest limit records from since on, without consuming
	// them. A message is valid only during the call.
	ReadRecent(ctx context.Context, stream string, since time.Time, limit int64, each func(*gate.Message) error) error
	// Publish passes messages through the gate, writes the good ones, and keeps the blocked ones as
	// rejected dead letters. It returns a Result for each. An error means that none was written.
	// sender names the producer if no header does.
	Publish(ctx context.Context, rules *gate.Rules, sender string, messages []*gate.Message) ([]Result, error)
	DeadLetters
}

// DeadLetters is the part of a Transport that keeps dead letters.
type DeadLetters interface {
	// Reserves reports whether only the gateway may write to a stream.
	Reserves(ctx context.Context, rules *catalog.Snapshot, stream string) (bool, error)
	// CheckRoutes corrects the settings of the routes' streams where it may, and reports what is still wrong.
	CheckRoutes(ctx context.Context, routes []dlq.Route) []RouteStatus
	// CheckNames returns an error if a route's stream could never take dead letters. It changes nothing.
	CheckNames(ctx context.Context, routes []dlq.Route) error

	// List returns up to limit dead letters from before a page's cursor, or the newest if the cursor is empty.
	List(ctx context.Context, s dlq.Selection, cursor string, limit int) (dlq.Page, error)
	// Find returns the dead letter that has a place or an id.
	Find(ctx context.Context, s dlq.Selection, name string) (dlq.Summary, *dlq.Letter, error)
	// Waiting counts the dead letters that a replay would take. If more is set, it has searched only the newest.
	Waiting(ctx context.Context, s dlq.Selection) (count int64, more bool, err error)
	// Expiring counts the waiting dead letters that the broker will soon delete, and says when it may delete the first.
	Expiring(ctx context.Context, s dlq.Selection, now time.Time) (count int64, first time.Time, err error)
	// Replay publishes the dead letters that now meet their contract, each one once. With an
	// error, the report still says what was published, and another replay does the rest.
	Replay(ctx context.Context, request dlq.Request) (dlq.Report, error)
}

// Result is what became of one published message.
type Result struct {
	// Written says that the broker has acknowledged the message, at Partition and Offset.
	Written   bool
	Partition int32
	Offset    int64
	Owner     string
	// Violations may be set for a message that was written, if its stream is only observed.
	Violations []validate.Violation
	// Err is the broker's failure, after which the message may have been written all the same.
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
	// Kept is how long the stream keeps dead letters. It is zero if the stream does not exist yet, and negative for ever.
	Kept time.Duration
}

// Problem is something wrong in the broker's set-up that the gateway cannot correct by itself.
type Problem struct {
	Severity Severity
	// Cause says what is wrong, and Effect what fails because of it.
	Cause, Effect string
	// Remedy is a shell command if one can fix the problem, and otherwise advice.
	Remedy string
}

// Severity is how much a Problem matters.
type Severity int

const (
	// Blocking keeps any dead letter from being written.
	Blocking Severity = iota
	// MissingPermission is an ACL that the gateway needs and lacks.
	MissingPermission
	// Harmful makes some dead letters fail, or expire early.
	Harmful
	// Advisory is a difference from the policy that an administrator may have intended.
	Advisory
)

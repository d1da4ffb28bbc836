package proxy

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/gate"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/transport/kafka/batch"
	"contractgateway/internal/transport/kafka/ledger"
)

// partitionBatch is one partition's batch in a Produce request. Its state is in four fields, whose first value is
// on the left. Each arrow names the step of conn.plan that makes the change.
//
//	handling    lenient --+-- checkHeader -----------------> enforced
//	                      +-- checkHeader or reconcile ----> tracked
//
//	stage       noCursor -- checkHeader --> claimed or unclaimed -- begin --+--> skipped
//	               ^                          |    |                        +--> outstanding
//	               +------- authorize --------+    +-- inspect --> needsEntry -- begin --^
//
//	constraint  unconstrained -- inspect --> mustPass or mustDivert
//
//	content     unchanged -- inspect --> rebuilt or allDropped
//
// Only a batch with a cursor is tracked, and only a tracked batch gets a constraint or needs an entry. Any step
// may also set refusal. A batch is forwarded unless it has a refusal or all its records were dropped.
type partitionBatch struct {
	// slot.data is replaced when the batch is rebuilt. Neither it nor batch is valid once the request is forwarded.
	slot
	topic *topic
	rules *gate.Rules
	// batch is what the client sent, or nil if it is forwarded without inspection. count is its number of records.
	batch batch.Batch
	count int32

	handling   handling
	stage      stage
	constraint constraint
	content    content

	// cursor and span are set for an idempotent producer outside a transaction.
	cursor *ledger.Cursor
	span   ledger.Span
	// entry is the batch's ledger entry, if it has or needs one.
	entry *ledger.Entry
	// contested says that the batch is undecided, and that an older claim's connection may hold a copy of it.
	contested bool

	dropped ledger.Drops
	letters letterWriter
	counts  tally.Batch
	outcome tally.Outcome

	refusal *refusal
	// denied says that the client may not write to the partition, or that the partition does not exist. It is
	// set before any batch is inspected, so unlike refusal it may be read while dead letters are being written.
	denied bool
	// failure is set together with refusal if a request to Kafka failed, or if lacksSchema is set.
	failure     error
	lacksSchema bool
	response    *kmsg.ProduceResponseTopicPartition
}

// handling is how far the gateway may interfere with a batch.
type handling uint8

const (
	lenient  handling = iota // The topic is not enforced, and the ledger is not needed.
	enforced                 // The topic is enforced, and the batch has no cursor.
	tracked                  // The ledger numbers the batch: its topic is enforced, or its stream needs the ledger.
)

// stage is how far a batch has come with its ledger cursor.
type stage uint8

const (
	noCursor    stage = iota // The producer is not idempotent or is in a transaction, or the ACL check failed.
	unclaimed                // The connection's claim on the stream did not cover the batch when it arrived.
	claimed                  // The claim covered the batch.
	needsEntry               // The batch's entry is yet to be written to the ledger.
	outstanding              // The cursor counts the batch until its response.
	skipped                  // The batch was refused before it became outstanding.
)

// constraint limits the action on a batch of which another copy may be written, or already has been.
type constraint uint8

const (
	unconstrained constraint = iota
	mustPass                 // No record may be dropped, except those that its ledger entry already lists.
	mustDivert               // It must not be rejected, because another replica may forward its good records.
)

// content is what inspection did to a batch's records.
type content uint8

const (
	unchanged  content = iota
	rebuilt            // Some records were dropped or rewritten.
	allDropped         // Nothing is left to forward.
)

// letterWriter writes the dead letters of one batch.
type letterWriter interface {
	Add(*batch.Record, *gate.Verdict)
	Wait() error
}

// refusal is an error that the gateway itself returns for a batch.
type refusal struct {
	code    *kerr.Error
	message string
	records []kmsg.ProduceResponseTopicPartitionErrorRecord
}

// refuse fails the whole batch. For INVALID_RECORD it repeats the message as a per-record error (KIP-467),
// because Java and kafka-python show only those.
func (p *partitionBatch) refuse(code *kerr.Error, message string) {
	p.refusal = &refusal{code: code, message: "contract gateway: " + message}
	if code == kerr.InvalidRecord {
		p.refusal.records = []kmsg.ProduceResponseTopicPartitionErrorRecord{{ErrorMessage: &p.refusal.message}}
	}
}

// fail refuses the batch with a retriable error. The other batches of its request go on.
func (p *partitionBatch) fail(cause error) {
	p.failure = cause
	if p.refusal == nil {
		p.refuse(kerr.NotEnoughReplicas, "the dead-letter topic or the ledger is unavailable")
	}
}

// handleLedgerError refuses the batch if err, which comes from its cursor, is not nil.
func (p *partitionBatch) handleLedgerError(err error) {
	if refused, isRefusal := errors.AsType[*ledger.Refusal](err); isRefusal {
		p.refuse(refused.Code, refused.Cause)
	} else if err != nil {
		p.fail(err)
	}
}

func (p *partitionBatch) forwarded() bool { return p.refusal == nil && p.content != allDropped }

// duplicate reports whether the gateway's own response says that the batch was written before.
func (p *partitionBatch) duplicate() bool {
	return p.refusal != nil && p.refusal.code == kerr.DuplicateSequenceNumber
}

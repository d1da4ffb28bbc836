// Package ledger lets the gateway drop records from an idempotent producer's
// batches without breaking Kafka's exactly-once delivery.
//
// A broker refuses a gap in a producer's sequence numbers, and takes a batch
// that repeats recent numbers for a duplicate without comparing its content.
// So every replica must renumber a batch alike, whenever it sees it: the
// upstream sequence is the client's, less the records dropped before it. Each
// drop is written to the topic _gateway.ledger and read back before the batch
// is forwarded. Every replica folds that log into the same state, in which the
// first entry for a batch wins. Producer id and epoch never change, so the
// broker still deduplicates and fences.
//
// A Cursor is one connection's place in one stream. It anchors, by asking the
// broker what it holds and only then reading the ledger to its end, whenever it
// cannot be sure that a batch follows the last. Between anchors a clean batch
// costs no request.
//
// A clean batch is not logged, so a replica that freezes may hold one that nobody
// else knows of. If its retry lost records under other rules, the frozen copy
// could still land, and the broker would take the next batch for a duplicate. No
// timeout prevents that, so both copies must be the same. A cursor therefore logs
// a claim before its first batch, which names its rules, and releases it when all
// its batches are answered. The rules of the claim that finds a stream unclaimed
// are its precedent, until it has no claims again. A cursor whose rules differ
// from that, or from an older claim's, logs every batch, and passes or rejects it
// if the precedent would. A client has at most five batches in flight, so after
// five the cursor replaces the older claims, and its own rules apply.
package ledger

// Topic is the Kafka topic that holds the ledger.
const Topic = "_gateway.ledger"

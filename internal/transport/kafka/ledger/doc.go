// Package ledger lets the gateway drop records from an idempotent producer's batches without losing,
// repeating or reordering any other record.
//
// # The problem
//
// An idempotent producer numbers its records (KIP-98). The numbers count up within a stream: one topic,
// partition, producer id and epoch. A broker refuses a gap in them. It also acknowledges a batch that repeats
// the numbers of one of the last five as a duplicate, without comparing the records. So after dropping a
// record, the gateway must renumber the stream's later batches, and every replica must give a retry the same
// numbers. The upstream sequence number, which the broker sees, is the client's less the records dropped so far:
//
//	client sends   0-2   3-5 (4 is bad)   6-8
//	broker gets    0-2   3-4              5-7
//
// Producer id and epoch are never changed, so the broker still removes duplicates and fences old epochs.
//
// # Entries
//
// The ledger is a topic with one partition, which every replica reads into the same state. An entry says which
// records were dropped from one batch. For a batch with bad records, the proxy writes the dead letters, appends
// the entry, reads it back, and only then forwards the batch. If two replicas write entries for the same batch,
// the first in the log wins. A clean batch normally needs no entry. A void cancels entries whose batches were
// never written, so that the client can reuse their numbers. A checkpoint holds the whole state, so that older
// records can be deleted.
//
// # Cursors
//
// A Cursor follows one stream on one connection. On a new connection, after an error, and whenever a batch does
// not continue the previous one, the cursor reconciles: it gets the producer's last sequence number from the
// broker (DescribeProducers, KIP-664), and then reads the ledger to its end. Together they show whether the batch
// is next, already written, or too early. Otherwise a clean batch costs no request.
//
// # Claims
//
// A replica can judge a batch clean and then freeze before forwarding it. Suppose that the rules tighten, and
// another replica drops records from the client's retry. The frozen copy could still be written whole, and the
// broker would then discard a later batch as a duplicate. No timeout prevents this, so both copies must be equal.
//
// Before its first batch, a cursor therefore writes a claim that names its rules. It releases the claim when it
// closes with no batch in flight. The claim that finds a stream unclaimed sets the stream's binding rules, which
// stay until the stream has no claims. If a cursor's rules differ from the binding rules or from an older claim's,
// it writes an entry for every batch, and passes or rejects a batch if the binding rules would. A client has at
// most five batches in flight, so after five new batches the cursor replaces the older claims, and its own rules
// apply. A replica renews a lease on its claims, so that they expire if it dies.
//
// Equal rules can still give different verdicts, because one replica may know a schema id that another does not. So
// while a cursor has older claims, the proxy logs every batch with schema ids, in case an older claim's connection
// drops records from its copy. It also tells the client to retry a batch with an unknown id, in case that connection
// found the batch clean. A batch that may pass because a schema is missing is always logged.
package ledger

// Topic is the Kafka topic that holds the ledger.
const Topic = "_gateway.ledger"

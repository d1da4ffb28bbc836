package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"contractgateway/internal/gate"
	"contractgateway/internal/ops"
	"contractgateway/internal/web/auth"
)

const (
	publishPath = "/topics/{topic}/records"
	// maxPublication limits the size of a body of records, both before and after decompression.
	maxPublication = 4 << 20
)

// PublishRequest holds records for one topic. RawBody has already been decompressed.
type PublishRequest struct {
	Topic    string   `path:"topic"`
	Version  string   `header:"contract-version" maxLength:"128" doc:"The contract's version. It may be left out if the topic has a default_version"`
	Producer string   `header:"contract-producer" maxLength:"128" doc:"The producer's name. The default is the token's name"`
	Encoding string   `header:"Content-Encoding" doc:"gzip, if the body is compressed"`
	Key      string   `query:"key" maxLength:"4096" doc:"The key of every record"`
	KeyField string   `query:"key_field" doc:"The top-level field that holds each record's key"`
	Header   []string `query:"header,explode" doc:"A header of every record, as NAME:VALUE. It may be repeated"`
	RawBody  []byte   `contentType:"*/*"`

	// headers are those of every record. binaryEvent says that the request is a CloudEvent in binary mode.
	headers     []gate.Header
	binaryEvent bool
}

// This route has no name, because only other programs call it.
var _ = define(operation{
	id: "publishRecords", method: http.MethodPost, path: publishPath, role: auth.Publish, maxBody: maxPublication,
	summary: "Publish records through the topic's contract",
	description: "The body is one JSON record, JSON Lines or a JSON array, whatever its Content-Type: at most 4 MiB and 10,000 records. " +
		"For an Avro, Protobuf or opaque contract, or if it starts with a schema id, the body is exactly one record. " +
		"So is the body of a CloudEvent in binary mode, unless its contract names no ce_ header. Its ce- headers become the record's ce_ headers. " +
		"The response is sent after Kafka has acknowledged the records. Its status is 422 if any record is rejected, and 503 if Kafka fails to write any record. " +
		"In both cases other records may have been published, so the records member gives the result for each.",
}, func(ctx context.Context, o *ops.Ops, in PublishRequest) (ops.Receipt, error) {
	receipt, err := o.Publishing().Publish(ctx, ops.Publication{
		Topic: in.Topic, Version: in.Version, Producer: in.Producer, Key: in.Key, KeyField: in.KeyField, Body: in.RawBody,
		Headers: in.headers, BinaryEvent: in.binaryEvent,
	})
	if err != nil || receipt.Published == len(receipt.Records) {
		return receipt, err
	}
	return receipt, publishProblem(receipt)
})

// publishProblem describes the first record that failed or, if none failed, the first record that was rejected.
func publishProblem(receipt ops.Receipt) *Problem {
	first := func(state ops.RecordState) int {
		return slices.IndexFunc(receipt.Records, func(r ops.RecordResult) bool { return r.State == state })
	}
	var problem *Problem
	at := first(ops.RecordFailed)
	if at >= 0 {
		problem = newProblem(http.StatusServiceUnavailable, "Kafka did not acknowledge every record: "+receipt.Records[at].Cause,
			"send the failed records again; one that timed out may still have been written")
	} else {
		r := receipt.Records[first(ops.RecordRejected)]
		subject, hint := "the record", "fix it, and send it again"
		if len(receipt.Records) > 1 {
			subject = fmt.Sprintf("the record on line %d", r.Line)
			hint = fmt.Sprintf("%d of the %d records were published; fix the rejected ones, and send again only those that were not", receipt.Published, len(receipt.Records))
		}
		problem = newProblem(http.StatusUnprocessableEntity,
			fmt.Sprintf("%s breaks the contract of topic %s (owner: %s): %s", subject, receipt.Topic, r.Owner, r.Violations[0].Message), hint)
		problem.Owner = r.Owner
	}
	problem.Records = receipt.Records
	return problem
}

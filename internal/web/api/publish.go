package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"contractgateway/internal/ops"
	"contractgateway/internal/web/auth"
)

const (
	publishPath = "/topics/{topic}/records"
	// maxPublication bounds a body of records, also after decompression.
	maxPublication = 4 << 20
)

// PublishRequest is records for one topic. The upload has undone Encoding by the time that RawBody is set.
type PublishRequest struct {
	Topic    string `path:"topic"`
	Version  string `header:"contract-version" maxLength:"128" doc:"The contract's version, unless the topic has a default_version"`
	Producer string `header:"contract-producer" maxLength:"128" doc:"The producer's name. Without it, the token's"`
	Encoding string `header:"Content-Encoding" doc:"gzip, if the body is compressed"`
	Key      string `query:"key" maxLength:"4096" doc:"The key of every record"`
	KeyField string `query:"key_field" doc:"The top-level field that holds each record's key"`
	RawBody  []byte `contentType:"*/*"`
}

// The client has no call for this route, which is for other programs.
var _ = define(operation{
	id: "publishRecords", method: http.MethodPost, path: publishPath, role: auth.Publish, maxBody: maxPublication,
	summary: "Publish records through the topic's contract",
	description: "The body is one JSON record, JSON Lines or a JSON array, whatever its Content-Type: at most 4 MiB and 10,000 records. " +
		"The answer comes once Kafka has acknowledged. It is 422 if any record is rejected, and 503 if Kafka failed any. " +
		"Both say in records what became of each, since others may have been published.",
}, func(ctx context.Context, o *ops.Ops, in PublishRequest) (ops.Receipt, error) {
	receipt, err := o.Publishing().Publish(ctx, ops.Publication{
		Topic: in.Topic, Version: in.Version, Producer: in.Producer, Key: in.Key, KeyField: in.KeyField, Body: in.RawBody,
	})
	if err != nil || receipt.Published == len(receipt.Records) {
		return receipt, err
	}
	return receipt, unpublished(receipt)
})

// unpublished explains the first record that failed, or else the first that was rejected.
func unpublished(receipt ops.Receipt) *Problem {
	first := func(state ops.RecordState) int {
		return slices.IndexFunc(receipt.Records, func(r ops.RecordResult) bool { return r.State == state })
	}
	var problem *Problem
	if at := first(ops.RecordFailed); at >= 0 {
		problem = newProblem(http.StatusServiceUnavailable, "Kafka did not acknowledge every record: "+receipt.Records[at].Cause,
			"send the failed records again; one that timed out may have landed all the same")
	} else {
		r, subject, hint := receipt.Records[first(ops.RecordRejected)], "the record", "mend it, and send it again"
		if len(receipt.Records) > 1 {
			subject = fmt.Sprintf("the record on line %d", r.Line)
			hint = fmt.Sprintf("%d of the %d records were published; mend the rejected ones, and send again only those that were not", receipt.Published, len(receipt.Records))
		}
		problem = newProblem(http.StatusUnprocessableEntity,
			fmt.Sprintf("%s breaks the contract of topic %s (owner: %s): %s", subject, receipt.Topic, r.Owner, r.Violations[0].Message), hint)
		problem.Owner = r.Owner
	}
	problem.Records = receipt.Records
	return problem
}

package preflight

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/transport/kafka/deadletter"
	"contractgateway/internal/transport/kafka/replay"
)

const noReplay = "dead letters cannot be replayed"

// CheckReplay returns what the gateway lacks, beyond what Check asks for, to
// read and replay dead letters. Producers' traffic needs none of it.
func (c Cluster) CheckReplay(ctx context.Context, rules *catalog.Snapshot) ([]Lack, error) {
	guarded, err := c.guarded(ctx, rules)
	if err != nil || len(guarded) == 0 {
		return nil, err
	}
	always := func(effect string) func(rights) string { return func(rights) string { return effect } }
	needs := []need{{deadletter.MarkerTopic, read | write | create, always(noReplay)}}
	listed, transactions := map[string]bool{}, kmsg.NewPtrDescribeTransactionsRequest()
	for _, r := range guarded {
		needs = append(needs, need{r.Topic, write, always(noReplay + ", nor records published over HTTP")})
		for _, route := range dlq.Routes(r) {
			if !listed[route.Topic] {
				listed[route.Topic] = true
				needs = append(needs, need{route.Topic, read, always("dead letters cannot be read or replayed, and expire without a warning")})
			}
		}
		transactions.TransactionalIDs = append(transactions.TransactionalIDs, replay.TransactionPrefix+r.Topic)
	}
	topics, err := c.describe(ctx, needs)
	if err == nil {
		err = c.tryCreating(ctx, needs, topics)
	}
	if err != nil {
		return nil, err
	}
	lacks := c.missingRights(needs, topics)
	if c.hidden(ctx, transactions) {
		lacks = append(lacks, Lack{
			c.Principal + " lacks Write on the transactional ids that start with " + replay.TransactionPrefix, noReplay,
			c.Shell.Command("kafka-acls.sh", "--add", "--allow-principal", c.Principal, "--operation", "Write",
				"--transactional-id", replay.TransactionPrefix, "--resource-pattern-type", "prefixed"),
		})
	}
	return lacks, nil
}

// hidden reports whether Kafka refuses to describe any of the ids, which the
// right to write them would allow. To try that right itself would end a running replay.
func (c Cluster) hidden(ctx context.Context, request *kmsg.DescribeTransactionsRequest) bool {
	answer, err := request.RequestWith(ctx, c.Client)
	return errors.Is(err, kerr.TransactionalIDAuthorizationFailed) || answer != nil &&
		slices.ContainsFunc(answer.TransactionStates, func(s kmsg.DescribeTransactionsResponseTransactionState) bool {
			return s.ErrorCode == kerr.TransactionalIDAuthorizationFailed.Code
		})
}

package preflight

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/transport"
	"contractgateway/internal/transport/kafka/deadletter"
	"contractgateway/internal/transport/kafka/replay"
)

// CheckDeadLetters corrects the settings of the dead-letter topics where the gateway may, and returns the
// remaining problems. With an error, it still returns the problems of the topics that it could check.
func (c Cluster) CheckDeadLetters(ctx context.Context, rules *catalog.Snapshot, topics *deadletter.Topics) (problems []transport.Problem, err error) {
	checked, err := c.topicsToCheck(ctx, rules)
	if err != nil {
		return nil, err
	}
	for _, conflict := range rules.DeadLetterConflicts() {
		problems = append(problems, advisory("topic "+conflict.Topic+": "+conflict.Text, "a dead-letter setting is not followed", "edit the contract and apply it"))
	}
	aclsHidden := advisory(c.Principal+" lacks Describe on the cluster, which shows the ACLs",
		"a user who is denied a topic may be able to read its dead letters unnoticed", c.Shell.Grant(c.Principal, []string{"Describe"}, "--cluster"))
	for _, status := range topics.CheckRoutes(ctx, dlq.Routes(checked...)) {
		for _, p := range status.Problems {
			// Check reports missing permissions, and names the exact ACL.
			if p.Severity != transport.MissingPermission && !slices.Contains(problems, p) {
				problems = append(problems, p)
			}
		}
		if status.ACLsHidden && !slices.Contains(problems, aclsHidden) {
			problems = append(problems, aclsHidden)
		}
		if err == nil && !errors.Is(status.Err, kerr.TopicAuthorizationFailed) {
			err = status.Err
		}
	}
	return problems, err
}

func advisory(cause, effect, remedy string) transport.Problem {
	return transport.Problem{Severity: transport.Advisory, Cause: cause, Effect: effect, Remedy: remedy}
}

const noReplay = "dead letters cannot be replayed"

// CheckReplay returns the further ACLs that the gateway needs to read and replay dead
// letters. Producers do not depend on these ACLs, so the problems are all advisory.
func (c Cluster) CheckReplay(ctx context.Context, rules *catalog.Snapshot) ([]transport.Problem, error) {
	checked, err := c.topicsToCheck(ctx, rules)
	if err != nil || len(checked) == 0 {
		return nil, err
	}
	always := func(effect string) func(permissions) string { return func(permissions) string { return effect } }
	needs := []need{{deadletter.MarkerTopic, read | write | create, always(noReplay)}}
	listed, transactions := map[string]bool{}, kmsg.NewPtrDescribeTransactionsRequest()
	for _, r := range checked {
		needs = append(needs, need{r.Topic, write, always(noReplay + ", nor records published over HTTP")})
		for _, route := range dlq.Routes(r) {
			if !listed[route.Topic] {
				listed[route.Topic] = true
				needs = append(needs, need{route.Topic, read, always("dead letters cannot be read or replayed, and expire without a warning")})
			}
		}
		transactions.TransactionalIDs = append(transactions.TransactionalIDs, replay.TransactionPrefix+r.Topic)
	}
	problems, _, err := c.checkPermissions(ctx, needs)
	if err != nil {
		return nil, err
	}
	for i := range problems {
		problems[i].Severity = transport.Advisory
	}
	if c.deniesTransactions(ctx, transactions) {
		problems = append(problems, advisory(
			c.Principal+" lacks Write on the transactional ids that start with "+replay.TransactionPrefix, noReplay,
			c.Shell.Grant(c.Principal, []string{"Write"}, "--transactional-id", replay.TransactionPrefix, "--resource-pattern-type", "prefixed")))
	}
	return problems, nil
}

// deniesTransactions reports whether Kafka refuses to describe any of the transactional IDs. Write permission
// implies Describe, and testing Write itself with InitProducerId would fence a running replay (KIP-98).
func (c Cluster) deniesTransactions(ctx context.Context, request *kmsg.DescribeTransactionsRequest) bool {
	response, err := request.RequestWith(ctx, c.Client)
	return errors.Is(err, kerr.TransactionalIDAuthorizationFailed) || response != nil &&
		slices.ContainsFunc(response.TransactionStates, func(s kmsg.DescribeTransactionsResponseTransactionState) bool {
			return s.ErrorCode == kerr.TransactionalIDAuthorizationFailed.Code
		})
}

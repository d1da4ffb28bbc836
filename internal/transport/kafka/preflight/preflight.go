// Package preflight finds the Kafka permissions and settings that the gateway
// lacks, and words the command that supplies each. It changes no ACL, and no
// settings but those that package deadletter corrects on its own topics.
package preflight

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/gate"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/deadletter"
	"contractgateway/internal/transport/kafka/ledger"
	"contractgateway/internal/transport/kafka/tools"
)

// Lack is one thing that is missing.
type Lack struct {
	// Problem says what is missing, and Effect what fails without it.
	Problem, Effect string
	// Remedy is a shell command, wherever one can do it.
	Remedy string
}

// Cluster is Kafka as the gateway reaches it.
type Cluster struct {
	// Client has the gateway's own identity, which Kafka knows as Principal.
	Client    kmsg.Requestor
	Principal string
	Shell     tools.Shell
}

// Check returns what the gateway lacks to serve the rules, in a stable order.
// The ledger's settings are checked only once the gateway may read them.
func (c Cluster) Check(ctx context.Context, rules *catalog.Snapshot) ([]Lack, error) {
	if lacks, err := c.checkVersion(ctx); err != nil || lacks != nil {
		return lacks, err
	}
	guarded, err := c.guarded(ctx, rules)
	if err != nil {
		return nil, err
	}
	needs := needsOf(guarded)
	topics, err := c.describe(ctx, needs)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(c.tryCreating(ctx, needs, topics), c.readLedgerSettings(ctx, topics[ledger.Topic])); err != nil {
		return nil, err
	}
	return slices.Concat(c.missingRights(needs, topics), c.ledgerSettings(topics[ledger.Topic])), nil
}

func (c Cluster) checkVersion(ctx context.Context) ([]Lack, error) {
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = "contract-gateway", "1"
	versions, err := request.RequestWith(ctx, c.Client)
	if err == nil {
		err = kerr.ErrorForCode(versions.ErrorCode)
	}
	if err != nil {
		return nil, fmt.Errorf("ask for the broker's versions: %w", err)
	}
	if slices.ContainsFunc(versions.ApiKeys, func(api kmsg.ApiVersionsResponseApiKey) bool { return api.ApiKey == kmsg.DescribeProducers.Int16() }) {
		return nil, nil
	}
	return []Lack{{"the brokers do not serve DescribeProducers", stalledProducers, "upgrade the brokers to Kafka 2.8 or later"}}, nil
}

// guarded returns the rules of the topics that have a contract, and of the
// visible ones that are enforced without one, by name.
func (c Cluster) guarded(ctx context.Context, rules *catalog.Snapshot) ([]*gate.Rules, error) {
	names, err := client.ListTopics(ctx, c.Client)
	if err != nil {
		return nil, fmt.Errorf("list the topics: %w", err)
	}
	byName := map[string]*gate.Rules{}
	for _, name := range names {
		if r := rules.Topic(name); r.Enforced() && deadletter.ReservationOf(rules, name) == deadletter.Open {
			byName[r.Topic] = r
		}
	}
	for _, r := range rules.Governed() {
		if r.Inspected() {
			byName[r.Topic] = r
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *gate.Rules) int { return strings.Compare(a.Topic, b.Topic) }), nil
}

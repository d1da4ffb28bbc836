// Package preflight finds the Kafka ACLs and settings that the gateway is missing, and writes the commands
// that add them. It changes no ACLs. The only settings that it changes are those of dead-letter topics.
package preflight

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/gate"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/transport"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/deadletter"
	"contractgateway/internal/transport/kafka/ledger"
	"contractgateway/internal/transport/kafka/tools"
)

// Cluster is the Kafka cluster to check.
type Cluster struct {
	// Client authenticates as the gateway, whose name in ACLs is Principal.
	Client    kmsg.Requestor
	Principal string
	Shell     tools.Shell
}

// Check returns the problems that keep the gateway from enforcing the rules, in a stable
// order. It checks the ledger's settings only if the gateway may read them.
func (c Cluster) Check(ctx context.Context, rules *catalog.Snapshot) ([]transport.Problem, error) {
	if problems, err := c.checkVersion(ctx); err != nil || problems != nil {
		return problems, err
	}
	checked, err := c.topicsToCheck(ctx, rules)
	if err != nil {
		return nil, err
	}
	problems, topics, err := c.checkPermissions(ctx, needsOf(checked))
	if err != nil {
		return nil, err
	}
	harmful, err := c.checkLedger(ctx, topics[ledger.Topic])
	if err != nil {
		return nil, err
	}
	return append(problems, harmful...), nil
}

// ledgerSettings are the topic settings that keep Kafka from discarding ledger entries.
var ledgerSettings = []struct{ key, value string }{
	{"cleanup.policy", "delete"}, {"retention.ms", "-1"}, {"retention.bytes", "-1"}, {"unclean.leader.election.enable", "false"},
}

func (c Cluster) checkLedger(ctx context.Context, t *client.Topic) ([]transport.Problem, error) {
	if !client.Allows(t.Operations, kmsg.ACLOperationDescribeConfigs) {
		return nil, nil
	}
	var keys, found, wanted []string
	for _, setting := range ledgerSettings {
		keys = append(keys, setting.key)
	}
	if err := client.ReadSettings(ctx, c.Client, map[string]*client.Topic{t.Name: t}, keys...); err != nil {
		return nil, fmt.Errorf("read the ledger's settings: %w", err)
	}
	for _, setting := range ledgerSettings {
		if actual, known := t.Settings[setting.key]; known && actual.Value != setting.value {
			found = append(found, setting.key+"="+actual.Value)
			wanted = append(wanted, setting.key+"="+setting.value)
		}
	}
	if t.Err != nil || found == nil {
		return nil, nil
	}
	return []transport.Problem{{
		Severity: transport.Harmful, Cause: fmt.Sprintf("topic %s has %s", t.Name, strings.Join(found, " and ")),
		Effect: "Kafka may discard entries that live producers depend on", Remedy: c.Shell.AlterTopic(t.Name, wanted...),
	}}, nil
}

// checkVersion requires DescribeProducers (KIP-664), with which the ledger looks up idempotent producers.
func (c Cluster) checkVersion(ctx context.Context) ([]transport.Problem, error) {
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = "contract-gateway", "1"
	versions, err := request.RequestWith(ctx, c.Client)
	if err == nil {
		err = kerr.ErrorForCode(versions.ErrorCode)
	}
	if err != nil {
		return nil, fmt.Errorf("read the broker's API versions: %w", err)
	}
	if slices.ContainsFunc(versions.ApiKeys, func(api kmsg.ApiVersionsResponseApiKey) bool { return api.ApiKey == kmsg.DescribeProducers.Int16() }) {
		return nil, nil
	}
	return []transport.Problem{{
		Severity: transport.Blocking, Cause: "the brokers do not serve DescribeProducers",
		Effect: stalledProducers, Remedy: "upgrade the brokers to Kafka 2.8 or later",
	}}, nil
}

// topicsToCheck returns the rules of the inspected topics that have a contract, and of the existing
// topics that belong to a family or are enforced without a contract. They are sorted by topic name.
func (c Cluster) topicsToCheck(ctx context.Context, rules *catalog.Snapshot) ([]*gate.Rules, error) {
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
	for _, r := range slices.Concat(rules.WithContracts(), rules.Members(names)) {
		if r.Inspected() {
			byName[r.Topic] = r
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *gate.Rules) int { return strings.Compare(a.Topic, b.Topic) }), nil
}

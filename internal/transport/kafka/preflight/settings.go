package preflight

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/transport/kafka/ledger"
)

type setting struct{ name, value string }

// ledgerWants keeps Kafka from discarding entries.
var ledgerWants = []setting{
	{"cleanup.policy", "delete"}, {"retention.ms", "-1"}, {"retention.bytes", "-1"}, {"unclean.leader.election.enable", "false"},
}

func (c Cluster) readLedgerSettings(ctx context.Context, t *topic) error {
	if !t.exists || t.granted&describeConfigs == 0 {
		return nil
	}
	var names []string
	for _, want := range ledgerWants {
		names = append(names, want.name)
	}
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: ledger.Topic, ConfigNames: names}}
	answer, err := request.RequestWith(ctx, c.Client)
	if err != nil {
		return fmt.Errorf("read the ledger's settings: %w", err)
	}
	for _, resource := range answer.Resources {
		if resource.ErrorCode != 0 {
			continue
		}
		t.settings = map[string]string{}
		for _, found := range resource.Configs {
			if found.Value != nil {
				t.settings[found.Name] = *found.Value
			}
		}
	}
	return nil
}

func (c Cluster) ledgerSettings(t *topic) []Lack {
	wrong := slices.DeleteFunc(slices.Clone(ledgerWants), func(want setting) bool {
		value, known := t.settings[want.name]
		return !known || value == want.value
	})
	if len(wrong) == 0 {
		return nil
	}
	return []Lack{c.alter(ledger.Topic, t, "Kafka may discard entries that live producers depend on", wrong...)}
}

func (c Cluster) alter(name string, t *topic, effect string, wants ...setting) Lack {
	var found, wanted []string
	for _, want := range wants {
		found, wanted = append(found, want.name+"="+t.settings[want.name]), append(wanted, want.name+"="+want.value)
	}
	return Lack{
		fmt.Sprintf("topic %s has %s", name, strings.Join(found, " and ")), effect,
		c.Shell.AlterTopic(name, wanted...),
	}
}

package preflight

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/gate"
	"contractgateway/internal/kafka/deadletter"
	"contractgateway/internal/kafka/ledger"
)

const (
	cleanupPolicy = "cleanup.policy"
	maxBatch      = "max.message.bytes"
)

type setting struct{ name, value string }

// ledgerWants keeps Kafka from discarding entries.
var ledgerWants = []setting{
	{cleanupPolicy, "delete"}, {"retention.ms", "-1"}, {"retention.bytes", "-1"}, {"unclean.leader.election.enable", "false"},
}

func (c Cluster) readSettings(ctx context.Context, topics map[string]*topic) error {
	names := []string{maxBatch}
	for _, want := range ledgerWants {
		names = append(names, want.name)
	}
	request := kmsg.NewPtrDescribeConfigsRequest()
	for name, t := range topics {
		if t.exists && t.granted&describeConfigs != 0 {
			request.Resources = append(request.Resources,
				kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name, ConfigNames: names})
		}
	}
	if request.Resources == nil {
		return nil
	}
	answer, err := request.RequestWith(ctx, c.Client)
	if err != nil {
		return fmt.Errorf("read the topics' settings: %w", err)
	}
	for _, resource := range answer.Resources {
		t := topics[resource.ResourceName]
		if t == nil || resource.ErrorCode != 0 {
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

func (c Cluster) deadLetterSettings(guarded []*gate.Rules, topics map[string]*topic) []Lack {
	var names []string
	largest := map[string]int{} // Of the batches that its sources take.
	for _, r := range guarded {
		name := r.Policy.DeadLetterTopic
		if _, listed := largest[name]; !listed {
			names = append(names, name)
		}
		size, _ := strconv.Atoi(topics[r.Topic].settings[maxBatch])
		largest[name] = max(largest[name], size)
	}
	var lacks []Lack
	for _, name := range names {
		t := topics[name]
		if strings.Contains(t.settings[cleanupPolicy], "compact") {
			lacks = append(lacks, c.alter(name, t, "a batch with a bad record is rejected whole", setting{cleanupPolicy, "delete"}))
		}
		if size, err := strconv.Atoi(t.settings[maxBatch]); err == nil && size < min(largest[name], deadletter.RoomFor(largest[name])) {
			lacks = append(lacks, c.alter(name, t, "a batch with a large bad record is rejected whole",
				setting{maxBatch, strconv.Itoa(deadletter.RoomFor(largest[name]))}))
		}
	}
	return lacks
}

func (c Cluster) alter(name string, t *topic, effect string, wants ...setting) Lack {
	var found, wanted []string
	for _, want := range wants {
		found, wanted = append(found, want.name+"="+t.settings[want.name]), append(wanted, want.name+"="+want.value)
	}
	return Lack{
		fmt.Sprintf("topic %s has %s", name, strings.Join(found, " and ")), effect,
		c.command("kafka-configs.sh", "--alter", "--entity-type", "topics", "--entity-name", name, "--add-config", strings.Join(wanted, ",")),
	}
}

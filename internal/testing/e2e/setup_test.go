//go:build e2e

package e2e

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/server/demo/orders"
	"contractgateway/internal/testing/e2e/audit"
	"contractgateway/internal/testing/e2e/clients"
	"contractgateway/internal/testing/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

var versionOne = []kgo.RecordHeader{{Key: "contract-version", Value: []byte("1")}}

// A fixture is a test topic together with its Kafka cluster and the gateway in front of that cluster.
type fixture struct {
	kafka   *rig.Cluster
	gateway *rig.Gateway
	topic   string
}

// newFixture creates a topic on the shared cluster, and starts a gateway with the contract. The topic name in the
// contract is replaced with the new topic's name.
func newFixture(t *testing.T, contract string, partitions int32) fixture {
	t.Helper()
	return newFixtures(t, rig.Shared(t), contract, partitions, 1)[0]
}

// newFixtures is like newFixture, but creates count topics that share one gateway.
func newFixtures(t *testing.T, kafka *rig.Cluster, contract string, partitions int32, count int) []fixture {
	t.Helper()
	fixtures, contracts := make([]fixture, count), map[string]string{}
	for i := range fixtures {
		topic := rig.Name("events")
		kafka.CreateTopic(t, topic, partitions, nil)
		contracts[topic+".yaml"] = topicLine.ReplaceAllString(contract, "topic: "+topic)
		fixtures[i] = fixture{kafka: kafka, topic: topic}
	}
	gateway := kafka.StartGateway(t, rig.GatewayOptions{Contracts: contracts})
	for i := range fixtures {
		fixtures[i].gateway = gateway
	}
	return fixtures
}

var topicLine = regexp.MustCompile(`(?m)^topic: .*$`)

// ordersContract returns the demo's orders contract, with its policy replaced by the given "key: value" entries.
func ordersContract(policy ...string) string {
	rules, _, _ := strings.Cut(orders.Contract, "\npolicy:")
	return rules + "\npolicy: {" + strings.Join(policy, ", ") + "}\n"
}

// newOrders returns orders that are keyed by their order_id.
func newOrders(count int, badShare float64) []audit.Record {
	generator := orders.New(1, badShare)
	records := make([]audit.Record, count)
	for i := range records {
		value, bad := generator.Next()
		records[i] = audit.Record{Key: []byte(strconv.Itoa(orders.FirstID + i)), Value: value}
		if bad {
			records[i].Want = audit.DeadLettered
		}
	}
	return records
}

// allInTopic returns a copy of the records in which every record is expected in the topic, as it is when no
// contract is enforced.
func allInTopic(records []audit.Record) []audit.Record {
	records = slices.Clone(records)
	for i := range records {
		records[i].Want = audit.InTopic
	}
	return records
}

func countWanted(records []audit.Record, want audit.Destination) (count int) {
	for _, record := range records {
		if record.Want == want {
			count++
		}
	}
	return count
}

func (r fixture) deadLetterTopic() string { return "dead-letter." + r.topic }

func (r fixture) connection() clients.Connection {
	return clients.Connection{Bootstrap: r.gateway.Addr}
}

// job returns a job that sends the records under contract version 1, with the client's default settings.
func (r fixture) job(records []audit.Record) clients.ProduceJob {
	return clients.ProduceJob{Connection: r.connection(), Topic: r.topic, Records: slices.Values(records), Headers: versionOne}
}

// franz returns a franz-go client that produces to the fixture's topic through the gateway. It sends one batch for
// each call of sendBatch.
func (r fixture) franz(t *testing.T, options ...kgo.Opt) *clients.Franz {
	t.Helper()
	client, err := clients.NewFranz(r.connection(), append(options, kgo.DefaultProduceTopic(r.topic), kgo.ManualFlushing())...)
	rig.Must(t, err)
	t.Cleanup(client.Close)
	return client
}

// sendBatch sends the records together, and returns the first error.
func sendBatch(t *testing.T, client *clients.Franz, records []audit.Record, headers ...kgo.RecordHeader) error {
	t.Helper()
	ctx := rig.Context(t)
	var result kgo.FirstErrPromise
	for _, record := range records {
		client.Produce(ctx, &kgo.Record{Key: record.Key, Value: record.Value, Headers: headers}, result.Promise())
	}
	rig.Must(t, client.Flush(ctx))
	return result.Err()
}

// produce runs a job in which every record must be acknowledged.
func produce(t *testing.T, client clients.Client, job clients.ProduceJob) clients.Outcome {
	t.Helper()
	outcome, err := client.Produce(rig.Context(t), job)
	rig.Must(t, err)
	if len(outcome.Failures) > 0 {
		t.Fatalf("%d records failed, first %+v", len(outcome.Failures), outcome.Failures[0])
	}
	return outcome
}

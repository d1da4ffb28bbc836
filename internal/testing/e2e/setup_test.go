//go:build e2e

package e2e

import (
	"context"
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

// A route is a topic and the gateway that guards it.
type route struct {
	kafka   *rig.Cluster
	gateway *rig.Gateway
	topic   string
}

// newRoute puts a gateway before a new topic of the shared cluster. The
// contract is for that topic, whichever its text names.
func newRoute(t *testing.T, contract string, partitions int32) route {
	t.Helper()
	return newRoutes(t, rig.Shared(t), contract, partitions, 1)[0]
}

// newRoutes puts one gateway before several new topics.
func newRoutes(t *testing.T, kafka *rig.Cluster, contract string, partitions int32, count int) []route {
	t.Helper()
	routes, contracts := make([]route, count), map[string]string{}
	for i := range routes {
		topic := rig.Name("events")
		kafka.CreateTopic(t, topic, partitions, nil)
		contracts[topic+".yaml"] = topicLine.ReplaceAllString(contract, "topic: "+topic)
		routes[i] = route{kafka: kafka, topic: topic}
	}
	gateway := kafka.StartGateway(t, rig.GatewayOptions{Contracts: contracts})
	for i := range routes {
		routes[i].gateway = gateway
	}
	return routes
}

var topicLine = regexp.MustCompile(`(?m)^topic: .*$`)

// ordersContract returns the contract for orders with these lines as its policy.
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
			records[i].Fate = audit.DeadLettered
		}
	}
	return records
}

// allLanding returns the records as they must fare where nothing is enforced.
func allLanding(records []audit.Record) []audit.Record {
	records = slices.Clone(records)
	for i := range records {
		records[i].Fate = audit.Lands
	}
	return records
}

func countFate(records []audit.Record, fate audit.Fate) (count int) {
	for _, record := range records {
		if record.Fate == fate {
			count++
		}
	}
	return count
}

func (r route) deadLetterTopic() string { return "dead-letter." + r.topic }

func (r route) connection() clients.Connection { return clients.Connection{Bootstrap: r.gateway.Addr} }

// job sends records under version 1, with the client's default settings.
func (r route) job(records []audit.Record) clients.ProduceJob {
	return clients.ProduceJob{Connection: r.connection(), Topic: r.topic, Records: slices.Values(records), Headers: versionOne}
}

// franz returns a client of the gateway that produces to the route's topic, one
// batch for each call of sendBatch.
func (r route) franz(t *testing.T, options ...kgo.Opt) *clients.Franz {
	t.Helper()
	client, err := clients.NewFranz(r.connection(), append(options, kgo.DefaultProduceTopic(r.topic), kgo.ManualFlushing())...)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

// sendBatch sends the records together, and returns the first error.
func sendBatch(t *testing.T, client *clients.Franz, records []audit.Record, headers ...kgo.RecordHeader) error {
	t.Helper()
	ctx := patient(t)
	var result kgo.FirstErrPromise
	for _, record := range records {
		client.Produce(ctx, &kgo.Record{Key: record.Key, Value: record.Value, Headers: headers}, result.Promise())
	}
	must(t, client.Flush(ctx))
	return result.Err()
}

// produce runs a job in which every record must be acknowledged.
func produce(t *testing.T, client clients.Client, job clients.ProduceJob) clients.Outcome {
	t.Helper()
	outcome, err := client.Produce(patient(t), job)
	must(t, err)
	if len(outcome.Failures) > 0 {
		t.Fatalf("%d records failed, first %+v", len(outcome.Failures), outcome.Failures[0])
	}
	return outcome
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	t.Cleanup(cancel)
	return ctx
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

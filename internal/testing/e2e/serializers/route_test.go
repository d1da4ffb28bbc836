//go:build e2e

package serializers

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/testing/e2e/rig"
)

const partitions = 3

// A route is a subject's topic behind a gateway, and the orders that were sent to it.
type route struct {
	subject
	kafka   *rig.Cluster
	gateway *rig.Gateway
	job     job

	producers [2]*producer
	sent      []sentOrder
}

// startRoutes creates a topic for each subject, and starts one gateway with their contracts. The contracts have no
// default_version, so only a schema id can give a record its version.
func startRoutes(t *testing.T, kafka *rig.Cluster, registryURL string, subjects ...subject) (routes []*route) {
	t.Helper()
	files := map[string]string{}
	for _, s := range subjects {
		topic := rig.Name(s.name)
		kafka.CreateTopic(t, topic, partitions, nil)
		for i, keys := range s.contracts {
			version := i + 1
			schema, err := os.ReadFile(s.schemaFile(version))
			rig.Must(t, err)
			files[filepath.Base(s.schemaFile(version))] = string(schema)
			files[fmt.Sprintf("%s-v%d.yaml", topic, version)] = fmt.Sprintf("topic: %s\nversion: %d\nowner: payments\n%s\n", topic, version, keys)
		}
		routes = append(routes, &route{subject: s, kafka: kafka, job: job{Registry: registryURL, Topic: topic, Partitions: partitions}})
	}
	gateway := kafka.StartGateway(t, rig.GatewayOptions{Contracts: files, Config: fmt.Sprintf("schema_registry: {url: %q}\n", registryURL)})
	for _, r := range routes {
		r.gateway, r.job.Bootstrap = gateway, gateway.Addr
	}
	return routes
}

// startProducers starts a producer for each schema. With headers, some of their orders use header framing.
func (r *route) startProducers(t *testing.T, headers bool) {
	t.Helper()
	r.job.Headers = headers
	for i := range r.producers {
		j := r.job
		j.SchemaFile, j.Sample = r.schemaFile(i+1), newOrder(1, i+1, false).order
		r.producers[i] = j.startProducer(t)
	}
}

// send hands count orders to the producers of the versions in turn. Every hundredth order of a producer is bad.
func (r *route) send(t *testing.T, count int, versions ...int) {
	t.Helper()
	for i := range count {
		version := versions[i%len(versions)]
		p := r.producers[version-1]
		s := newOrder(len(r.sent)+1, version, p.sent%100 == 99)
		s.inHeader = r.job.Headers && p.sent%7 == 1 // seven does not divide 100, so some of these are bad
		p.send(t, s)
		r.sent = append(r.sent, s)
	}
}

func (r *route) flush(t *testing.T) {
	t.Helper()
	for _, p := range r.producers {
		p.flush(t)
	}
}

// checkTopic requires that the deserializer reads each good order once, and nothing else.
func (r *route) checkTopic(t *testing.T) {
	t.Helper()
	var want []order
	for _, s := range r.sent {
		if !s.bad {
			want = append(want, s.order)
		}
	}
	j := r.job
	j.SchemaFile = r.schemaFile(2)
	got := j.consume(t)
	slices.SortFunc(got, func(a, b order) int { return cmp.Compare(a.ID, b.ID) })
	requireEqual(t, "orders in "+r.job.Topic, got, want)
}

// A verdict is what a dead letter says about an order.
type verdict struct {
	id                   int
	version, code, field string
	inHeader             bool
}

// checkDeadLetters requires that the dead letters are exactly the bad orders, with the right verdicts.
func (r *route) checkDeadLetters(t *testing.T) {
	t.Helper()
	var got, want []verdict
	for _, s := range r.sent {
		if s.bad {
			want = append(want, verdict{s.ID, strconv.Itoa(s.version), r.code, r.fields[s.version-1], s.inHeader})
		}
	}
	for _, letter := range r.deadLetters(t) {
		var violations []struct{ Field string }
		rig.Must(t, json.Unmarshal([]byte(header(letter, "gateway.violations")), &violations))
		if len(violations) != 1 {
			t.Fatalf("order %s has the violations %s, want one", letter.Key, header(letter, "gateway.violations"))
		}
		got = append(got, verdict{
			orderID(t, letter), header(letter, "gateway.version"), header(letter, "gateway.code"), violations[0].Field,
			header(letter, "__value_schema_id") != "",
		})
	}
	slices.SortFunc(got, func(a, b verdict) int { return cmp.Compare(a.id, b.id) })
	requireEqual(t, "dead letters of "+r.job.Topic, got, want)
}

// checkShown requires that gateway dlq show prints a dead letter's value as JSON.
func (r *route) checkShown(t *testing.T) {
	t.Helper()
	letter := r.deadLetters(t)[0]
	binary, err := rig.GatewayBinary()
	rig.Must(t, err)
	place := fmt.Sprintf("%d:%d", letter.Partition, letter.Offset)
	output, err := rig.Command(rig.Context(t), binary, "dlq", "show", r.job.Topic, place, "--server", r.gateway.URL).CombinedOutput()
	if err != nil {
		t.Fatalf("dlq show: %v\n%s", err, output)
	}
	o := r.sent[orderID(t, letter)-1]
	pattern := fmt.Sprintf(`(?s)\{\s*"id": ?%d,.*"amount": ?%d,.*"cart": ?%q,.*"payment": ?%q`, o.ID, o.Amount, o.Cart, o.Payment)
	if !regexp.MustCompile(pattern).Match(output) {
		t.Errorf("dlq show does not print %+v as JSON:\n%s", o.order, output)
	}
}

// deadLetters reads the dead letters directly from Kafka. A retried batch can repeat a dead letter under the same
// gateway.id, and such repeats are left out.
func (r *route) deadLetters(t *testing.T) []*kgo.Record {
	t.Helper()
	seen := map[string]bool{}
	return slices.DeleteFunc(r.kafka.Read(t, "dead-letter."+r.job.Topic), func(letter *kgo.Record) bool {
		id := header(letter, "gateway.id")
		repeated := seen[id]
		seen[id] = true
		return repeated
	})
}

func orderID(t *testing.T, record *kgo.Record) int {
	t.Helper()
	id, err := strconv.Atoi(string(record.Key))
	rig.Must(t, err)
	return id
}

func header(record *kgo.Record, key string) string {
	for _, h := range record.Headers {
		if h.Key == key {
			return string(h.Value)
		}
	}
	return ""
}

// requireEqual reports only the first difference, because the lists are long.
func requireEqual[T comparable](t *testing.T, what string, got, want []T) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("there are %d %s, want %d; the first difference is %+v, want %+v", len(got), what, len(want), got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("there are %d %s, want %d", len(got), what, len(want))
	}
}

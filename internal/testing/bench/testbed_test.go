//go:build e2e && linux

package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/server/demo/orders"
	"contractgateway/internal/testing/e2e/rig"
)

// The names of the contenders in the report.
const (
	noProxy = "No proxy"
	haProxy = "HAProxy"
	gateway = "Gateway"
	other   = "Other"
)

// A contender is one of the ways to reach Kafka that the benchmark compares: directly, or through a proxy.
type contender struct {
	name    string
	options []kgo.Opt
	// pid is the proxy's process id, or 0 for the direct connection.
	pid int
	// diverts is true if the proxy sends bad records to a dead-letter topic.
	diverts bool
}

func (c *contender) topic(dataset string) string {
	return "bench." + dataset + "." + strings.ToLower(strings.ReplaceAll(c.name, " ", "-"))
}

func (c *contender) cpu() (time.Duration, error) {
	if c.pid == 0 {
		return 0, nil
	}
	return cpuTime(c.pid)
}

// A testbed is the Kafka cluster on which the contenders are measured, one at a time.
type testbed struct {
	testing.TB
	brokers string
	direct  *contender
	admin   *kadm.Client
	// githubSchema is the JSON Schema of the GitHub workload, or empty if that workload is skipped.
	githubSchema string
}

// newTestbed uses the cluster at brokers. If brokers is empty, it starts a single broker.
func newTestbed(t testing.TB, brokers, githubSchema string) *testbed {
	if brokers == "" {
		brokers = rig.StartCluster(t, rig.ClusterOptions{FullSpeed: true, Properties: map[string]string{
			// These settings make Kafka free the disk space of deleted records soon after each run.
			"log.segment.bytes": "134217728", "log.retention.check.interval.ms": "1000", "log.initial.task.delay.ms": "0", "log.segment.delete.delay.ms": "0",
		}}).Bootstrap(rig.Plaintext)
	}
	a := &testbed{TB: t, brokers: brokers, githubSchema: githubSchema}
	a.direct = &contender{name: noProxy, options: []kgo.Opt{kgo.SeedBrokers(strings.Split(brokers, ",")...)}}
	client, err := kgo.NewClient(append(a.direct.options, kgo.MetadataMinAge(10*time.Millisecond))...)
	rig.Must(t, err)
	t.Cleanup(client.Close)
	a.admin = kadm.NewClient(client)
	a.addContender(a.direct)
	return a
}

// addContender creates the topics that a contender needs.
func (a *testbed) addContender(c *contender) *contender {
	topics := []string{c.topic("orders"), c.topic("github")}
	if c.diverts {
		topics = append(topics, "dead-letter."+topics[0], "dead-letter."+topics[1])
	}
	a.createTopics(topics...)
	return c
}

// createTopics creates topics with one partition each, and deletes them when the benchmark ends.
func (a *testbed) createTopics(topics ...string) {
	created, err := a.admin.CreateTopics(a.Context(), 1, -1, nil, topics...)
	err = cmp.Or(err, created.Error())
	if errors.Is(err, kerr.TopicAlreadyExists) {
		a.Fatalf("the cluster already has %s or another benchmark topic; delete the topics of the earlier run", topics[0])
	}
	rig.Must(a, err)
	a.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), rig.Timeout)
		defer cancel()
		_, err := a.admin.DeleteTopics(ctx, topics...)
		rig.Must(a, err)
	})
	a.endOffset(topics[len(topics)-1])
}

// startHAProxy puts an HAProxy port in front of each broker. HAProxy does not rewrite the broker addresses in
// Metadata responses, so the client's dialer maps each broker address to its HAProxy port.
func (a *testbed) startHAProxy() *contender {
	brokers, err := a.admin.ListBrokers(a.Context())
	rig.Must(a, err)
	var addrs []string
	for _, b := range brokers {
		addrs = append(addrs, net.JoinHostPort(b.Host, fmt.Sprint(b.Port)))
	}
	proxy := rig.StartHAProxy(a, addrs)
	dial := func(ctx context.Context, network, addr string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, proxy.Frontends[addr])
	}
	return a.addContender(&contender{name: haProxy, pid: proxy.PID(), options: []kgo.Opt{kgo.SeedBrokers(addrs...), kgo.Dialer(dial)}})
}

func ordersContract(topic string) string {
	return strings.Replace(orders.Contract, "topic: orders", "topic: "+topic, 1)
}

// startGateway starts a gateway with default settings. The gateway loads the workloads' contracts in addition to
// the given contracts.
func (a *testbed) startGateway(name string, contracts map[string]string) (*contender, *rig.Gateway) {
	c := a.addContender(&contender{name: name, diverts: true})
	contracts["orders.yaml"] = ordersContract(c.topic("orders"))
	datasets := []string{"orders"}
	if a.githubSchema != "" {
		datasets = append(datasets, "github")
		contracts["github.json"] = fmt.Sprintf(`{"topic": %q, "version": 1, "owner": "platform", "freshness": {"every": "1h"}, "schema": %s}`, c.topic("github"), a.githubSchema)
	}
	g := rig.StartGateway(a, a.brokers, rig.GatewayOptions{Contracts: contracts})
	c.pid, c.options = g.PID(), []kgo.Opt{kgo.SeedBrokers(g.Addr)}
	// Send one bad record to prove that the gateway validates. A workload of good records would also succeed
	// without validation.
	for _, dataset := range datasets {
		_, err := a.run(&workload{dataset: dataset, records: []record{{value: []byte("{}"), bad: true}}, batchSize: batchSize}, c)
		rig.Must(a, err)
	}
	return c, g
}

func (a *testbed) endOffset(topic string) (offset int64) {
	rig.Eventually(a, "the end of "+topic, func(ctx context.Context) error {
		ends, err := a.admin.ListEndOffsets(ctx, topic)
		offset = ends[topic][0].Offset
		return cmp.Or(err, ends.Error())
	})
	return offset
}

// A result holds the measurements of one run of a workload.
type result struct {
	elapsed, cpu time.Duration
	latencies    Series
}

// run measures a workload once, and then reads Kafka directly to verify the records that the workload wrote.
func (a *testbed) run(w *workload, c *contender) (r result, err error) {
	ctx, cancel := context.WithTimeout(a.Context(), 5*rig.Timeout)
	defer cancel()
	var good, bad [][]byte
	for _, record := range w.records {
		if record.bad {
			bad = append(bad, record.value)
		} else {
			good = append(good, record.value)
		}
	}
	written, letters := offsetRange{topic: c.topic(w.dataset)}, offsetRange{topic: "dead-letter." + c.topic(w.dataset)}
	written.start = a.endOffset(written.topic)
	if bad != nil && c.diverts {
		letters.start = a.endOffset(letters.topic)
	}
	writer := c
	if w.consumed {
		writer = a.direct
	}
	client, err := w.producer(writer.options, written.topic)
	if err != nil {
		return r, err
	}
	defer client.Close()
	// The first record is not timed, because sending it includes opening the connection.
	if _, err := produce(ctx, client, w.records[:1], 0); err != nil {
		return r, err
	}
	r, err = timed(writer, func() (Series, error) { return produce(ctx, client, w.records[1:], w.rate) })
	if err != nil {
		return r, err
	}

	written.end = a.endOffset(written.topic)
	defer a.deleteRecords(written)
	if w.consumed {
		return timed(c, func() (Series, error) { return nil, expect(ctx, c.options, written, good) })
	}
	if err := expect(ctx, a.direct.options, written, good); err != nil || bad == nil {
		return r, err
	}
	letters.end = a.endOffset(letters.topic)
	return r, expect(ctx, a.direct.options, letters, bad)
}

func timed(c *contender, work func() (Series, error)) (r result, err error) {
	runtime.GC()
	before, err := c.cpu()
	if err != nil {
		return r, err
	}
	start := time.Now()
	if r.latencies, err = work(); err != nil {
		return r, err
	}
	r.elapsed = time.Since(start)
	after, err := c.cpu()
	r.cpu = after - before
	return r, err
}

func (a *testbed) deleteRecords(e offsetRange) {
	var upTo kadm.Offsets
	upTo.AddOffset(e.topic, 0, e.end, -1)
	deleted, err := a.admin.DeleteRecords(a.Context(), upTo)
	rig.Must(a, cmp.Or(err, deleted.Error()))
}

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

// The contenders, as the report names them.
const (
	noProxy = "No proxy"
	haProxy = "HAProxy"
	gateway = "Gateway"
	other   = "Other"
)

// A contender is one way to the broker.
type contender struct {
	name  string
	route []kgo.Opt
	// pid is 0 without a proxy.
	pid int
	// diverts says that bad records go to a dead-letter topic.
	diverts bool
}

func (c *contender) topic(feed string) string {
	return "bench." + feed + "." + strings.ToLower(strings.ReplaceAll(c.name, " ", "-"))
}

func (c *contender) cpu() (time.Duration, error) {
	if c.pid == 0 {
		return 0, nil
	}
	return cpuTime(c.pid)
}

// An arena is a Kafka cluster that contenders take turns at.
type arena struct {
	testing.TB
	brokers string
	direct  *contender
	admin   *kadm.Client
	// githubSchema is the GitHub issues' schema, or empty.
	githubSchema string
}

// newArena starts one broker, unless it is given a cluster's addresses.
func newArena(t testing.TB, brokers, githubSchema string) *arena {
	if brokers == "" {
		brokers = rig.StartCluster(t, rig.ClusterOptions{FullSpeed: true, Properties: map[string]string{
			// Disk is freed soon after each run.
			"log.segment.bytes": "134217728", "log.retention.check.interval.ms": "1000", "log.initial.task.delay.ms": "0", "log.segment.delete.delay.ms": "0",
		}}).Bootstrap(rig.Plaintext)
	}
	a := &arena{TB: t, brokers: brokers, githubSchema: githubSchema}
	a.direct = &contender{name: noProxy, route: []kgo.Opt{kgo.SeedBrokers(strings.Split(brokers, ",")...)}}
	client, err := kgo.NewClient(append(a.direct.route, kgo.MetadataMinAge(10*time.Millisecond))...)
	must(t, err)
	t.Cleanup(client.Close)
	a.admin = kadm.NewClient(client)
	a.enter(a.direct)
	return a
}

// enter gives a contender its topics.
func (a *arena) enter(c *contender) *contender {
	topics := []string{c.topic("orders"), c.topic("github")}
	if c.diverts {
		topics = append(topics, "dead-letter."+topics[0], "dead-letter."+topics[1])
	}
	a.create(topics...)
	return c
}

// create makes topics of one partition, until the end of the run.
func (a *arena) create(topics ...string) {
	created, err := a.admin.CreateTopics(a.Context(), 1, -1, nil, topics...)
	err = cmp.Or(err, created.Error())
	if errors.Is(err, kerr.TopicAlreadyExists) {
		a.Fatalf("the cluster already has one of %s and its like; delete the topics of the earlier run", topics[0])
	}
	must(a, err)
	a.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
		defer cancel()
		_, err := a.admin.DeleteTopics(ctx, topics...)
		must(a, err)
	})
	a.end(topics[len(topics)-1])
}

// startHAProxy puts a port before each broker. Brokers still name themselves, so the client's dialer does the rewriting.
func (a *arena) startHAProxy() *contender {
	brokers, err := a.admin.ListBrokers(a.Context())
	must(a, err)
	var addrs []string
	for _, b := range brokers {
		addrs = append(addrs, net.JoinHostPort(b.Host, fmt.Sprint(b.Port)))
	}
	proxy := rig.StartHAProxy(a, addrs)
	dial := func(ctx context.Context, network, addr string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, proxy.Fronts[addr])
	}
	return a.enter(&contender{name: haProxy, pid: proxy.PID(), route: []kgo.Opt{kgo.SeedBrokers(addrs...), kgo.Dialer(dial)}})
}

func ordersContract(topic string) string {
	return strings.Replace(orders.Contract, "topic: orders", "topic: "+topic, 1)
}

// startGateway serves the workloads' contracts and some more, with every setting at its default.
func (a *arena) startGateway(name string, contracts map[string]string) (*contender, *rig.Gateway) {
	c := a.enter(&contender{name: name, diverts: true})
	contracts["orders.yaml"] = ordersContract(c.topic("orders"))
	feeds := []string{"orders"}
	if a.githubSchema != "" {
		feeds = append(feeds, "github")
		contracts["github.json"] = fmt.Sprintf(`{"topic": %q, "version": 1, "owner": "platform", "freshness": {"every": "1h"}, "schema": %s}`, c.topic("github"), a.githubSchema)
	}
	g := rig.StartGateway(a, a.brokers, rig.GatewayOptions{Contracts: contracts})
	c.pid, c.route = g.PID(), []kgo.Opt{kgo.SeedBrokers(g.Addr)}
	// Clean runs would pass a gateway that checks nothing.
	for _, feed := range feeds {
		_, err := a.run(&workload{feed: feed, records: []record{{value: []byte("{}"), bad: true}}, batchSize: batchSize}, c)
		must(a, err)
	}
	return c, g
}

func (a *arena) end(topic string) (offset int64) {
	rig.Eventually(a, "the end of "+topic, func(ctx context.Context) error {
		ends, err := a.admin.ListEndOffsets(ctx, topic)
		offset = ends[topic][0].Offset
		return cmp.Or(err, ends.Error())
	})
	return offset
}

// A result is one run's.
type result struct {
	elapsed, cpu time.Duration
	waits        Series
}

// run measures a workload once, and then reads directly what it left in Kafka.
func (a *arena) run(w *workload, c *contender) (r result, err error) {
	ctx, cancel := context.WithTimeout(a.Context(), 5*rig.Patience)
	defer cancel()
	var good, bad [][]byte
	for _, record := range w.records {
		if record.bad {
			bad = append(bad, record.value)
		} else {
			good = append(good, record.value)
		}
	}
	landed, letters := extent{topic: c.topic(w.feed)}, extent{topic: "dead-letter." + c.topic(w.feed)}
	landed.start = a.end(landed.topic)
	if bad != nil && c.diverts {
		letters.start = a.end(letters.topic)
	}
	writer := c
	if w.consumed {
		writer = a.direct
	}
	client, err := w.producer(writer.route, landed.topic)
	if err != nil {
		return r, err
	}
	defer client.Close()
	// The first record pays for connecting.
	if _, err := produce(ctx, client, w.records[:1], 0); err != nil {
		return r, err
	}
	r, err = timed(writer, func() (Series, error) { return produce(ctx, client, w.records[1:], w.rate) })
	if err != nil {
		return r, err
	}

	landed.end = a.end(landed.topic)
	defer a.discard(landed)
	if w.consumed {
		return timed(c, func() (Series, error) { return nil, expect(ctx, c.route, landed, good) })
	}
	if err := expect(ctx, a.direct.route, landed, good); err != nil || bad == nil {
		return r, err
	}
	letters.end = a.end(letters.topic)
	return r, expect(ctx, a.direct.route, letters, bad)
}

func timed(c *contender, work func() (Series, error)) (r result, err error) {
	runtime.GC()
	before, err := c.cpu()
	if err != nil {
		return r, err
	}
	start := time.Now()
	if r.waits, err = work(); err != nil {
		return r, err
	}
	r.elapsed = time.Since(start)
	after, err := c.cpu()
	r.cpu = after - before
	return r, err
}

func (a *arena) discard(e extent) {
	var upTo kadm.Offsets
	upTo.AddOffset(e.topic, 0, e.end, -1)
	deleted, err := a.admin.DeleteRecords(a.Context(), upTo)
	must(a, cmp.Or(err, deleted.Error()))
}

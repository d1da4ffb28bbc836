//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/server/demo/orders"
	"contractgateway/internal/state/store/storetest"
	"contractgateway/internal/testing/e2e/audit"
	"contractgateway/internal/testing/e2e/clients"
	"contractgateway/internal/testing/e2e/rig"
)

// adminPort is the index of HAProxy's admin socket in the block of ports. It comes after the HTTP, bootstrap and
// broker ports.
const adminPort = 110

func TestRollingRestart(t *testing.T) {
	t.Parallel()
	r := fixture{kafka: rig.Shared(t), topic: rig.Name("rolling")}
	r.kafka.CreateTopic(t, r.topic, 3, nil)
	front := rig.ReservePorts(t)
	options := rig.GatewayOptions{Args: []string{"--contracts="}, Config: fmt.Sprintf(
		"registry: %s\nproxy: {advertised_host: 127.0.0.1, advertised_port: \"%d+{node}\"}\n", storetest.StartPostgres(t).Database(t), front.Number(2))}
	replicas := []*rig.Gateway{r.kafka.StartGateway(t, options), r.kafka.StartGateway(t, options)}
	contract := filepath.Join(t.TempDir(), "orders.yaml")
	rig.Must(t, os.WriteFile(contract, []byte(topicLine.ReplaceAllString(orders.Contract, "topic: "+r.topic)), 0o600))
	rig.Must(t, checkCommand(t.Context(), replicas[0], 0, r.topic, "apply", contract))
	for _, replica := range replicas {
		awaitMetric(t, replica, `gateway_contracts 1`)
	}
	startShippedBalancer(t, front, replicas)

	load := startRollingLoad(t, r, front.Addr(1), clients.Java, clients.Kcat, clients.FranzGo, shortLivedFranz)
	load.awaitEach(t)
	for i, replica := range replicas {
		// Stopping an idle replica would prove nothing.
		awaitMetric(t, replica, `gateway_produce_batches_total\{result="ok"\} [1-9]`)
		// In the drain state, the replica keeps its existing connections but gets no new connections.
		setServerState(t, front, i, "drain")
		load.awaitEach(t)
		signalled := time.Now()
		if status := replica.Stop(t); status != 0 {
			t.Fatalf("a replica exited with status %d on SIGTERM", status)
		}
		exited := time.Since(signalled)
		load.awaitEach(t)
		t.Logf("after SIGTERM, the replica had exited in %.1f s, and every producer had moved on in %.1f s", exited.Seconds(), time.Since(signalled).Seconds())
		replica.Start(t)
		setServerState(t, front, i, "ready")
	}
	load.awaitEach(t)
	load.stop()

	var sent []audit.Record
	balanced := []string{front.Addr(1)}
	for _, broker := range r.kafka.Brokers {
		balanced = append(balanced, front.Addr(2+int(broker.ID)))
	}
	for _, p := range load.producers {
		sent = append(sent, p.sent...)
		if p.err != nil {
			t.Errorf("%s has died: %v", p.name, p.err)
		}
		if n := len(p.outcome.Failures); n > 0 {
			t.Errorf("%d of the records from %s failed, first %+v", n, p.name, p.outcome.Failures[0])
		}
		if dialled := p.outcome.Dialled; len(dialled) < 2 || slices.ContainsFunc(dialled, func(addr string) bool { return !slices.Contains(balanced, addr) }) {
			t.Errorf("%s dialled %v, and the balancer has %v", p.name, dialled, balanced)
		}
	}
	stored := r.audit(t, sent)
	t.Logf("%d records sent, %d in the topic, %d dead-lettered, %d repeated dead letters",
		len(sent), len(stored.records), len(stored.deadLetters)-stored.repeats, stored.repeats)
}

func awaitMetric(t *testing.T, replica *rig.Gateway, pattern string) {
	t.Helper()
	sample := regexp.MustCompile("(?m)^" + pattern)
	rig.Eventually(t, "the metric "+pattern, func(ctx context.Context) error {
		metrics, err := rig.Get(ctx, replica.URL+"/metrics")
		if err == nil && !sample.MatchString(metrics) {
			err = errors.New("no sample matches")
		}
		return err
	})
}

// startShippedBalancer runs HAProxy with deploy/compose/haproxy.cfg, after replacing the file's host names and
// ports with loopback addresses.
func startShippedBalancer(t *testing.T, front *rig.Ports, replicas []*rig.Gateway) {
	t.Helper()
	shipped, err := os.ReadFile(filepath.Join(rig.Root(t), "deploy/compose/haproxy.cfg"))
	rig.Must(t, err)
	changes := map[string]string{
		"resolvers names\n    parse-resolv-conf\n": "",
		" resolvers names init-addr none":          "",
		"127.0.0.1:9179":                           front.Addr(adminPort),
		"bind :9180":                               "bind " + front.Addr(0),
		"bind :9192-9292":                          fmt.Sprintf("bind %s-%d", front.Addr(1), front.Number(101)),
	}
	for i, replica := range replicas {
		web := netip.MustParseAddrPort(strings.TrimPrefix(replica.URL, "http://"))
		offset := int(netip.MustParseAddrPort(replica.Addr).Port()) - front.Number(1)
		changes[fmt.Sprintf("gateway-%d:9180", i+1)] = web.String()
		changes[fmt.Sprintf("gateway-%d port 9180", i+1)] = fmt.Sprintf("127.0.0.1:%+d port %d", offset, web.Port())
	}
	config := string(shipped)
	for old, with := range changes {
		if !strings.Contains(config, old) {
			t.Fatalf("haproxy.cfg no longer has %q", old)
		}
		config = strings.Replace(config, old, with, 1)
	}
	path := filepath.Join(t.TempDir(), "haproxy.cfg")
	rig.Must(t, os.WriteFile(path, []byte(config), 0o600))
	rig.StartProgram(t, "HAProxy", "http://"+front.Addr(0)+"/readyz", func() *exec.Cmd {
		return rig.Command(context.Background(), "haproxy", "-db", "-f", path)
	})
}

// setServerState tells HAProxy whether to send new connections to a replica.
func setServerState(t *testing.T, front *rig.Ports, replica int, state string) {
	t.Helper()
	socket, err := net.Dial("tcp", front.Addr(adminPort))
	rig.Must(t, err)
	defer socket.Close()
	_, err = fmt.Fprintf(socket, "set server kafka/gateway-%d state %s\n", replica+1, state)
	rig.Must(t, err)
	response, err := io.ReadAll(socket)
	if err != nil || strings.TrimSpace(string(response)) != "" {
		t.Fatalf("HAProxy responds with %q: %v", response, err)
	}
}

// shortLivedFranz creates a new client for every few records, so that connections are being opened throughout a
// restart.
var shortLivedFranz = clients.Client{Name: "short-lived franz-go", Produce: func(ctx context.Context, job clients.ProduceJob) (all clients.Outcome, err error) {
	next, stop := iter.Pull(job.Records)
	defer stop()
	for more := true; more && err == nil; {
		var few []audit.Record
		for more && len(few) < rollingBurst {
			var record audit.Record
			record, more = next()
			if more {
				few = append(few, record)
			}
		}
		job.Records = slices.Values(few)
		var one clients.Outcome
		one, err = clients.FranzGo.Produce(ctx, job)
		all.Failures = append(all.Failures, one.Failures...)
		all.Dialled = slices.Compact(slices.Sorted(slices.Values(append(all.Dialled, one.Dialled...))))
	}
	return all, err
}}

// Each producer sends at most rollingBurst records in every rollingPause.
const (
	rollingBurst = 20
	rollingPause = 20 * time.Millisecond
)

// A rollingLoad is a set of idempotent producers with default retry settings. They run until stop is called.
type rollingLoad struct {
	producers []*rollingProducer
	// reader consumes the topic directly from the brokers.
	reader *clients.Franz
	stop   func()
}

type rollingProducer struct {
	name  string
	count atomic.Int64
	// The fields below are safe to read only after the load's stop function has returned.
	sent    []audit.Record
	outcome clients.Outcome
	err     error
}

func startRollingLoad(t *testing.T, r fixture, bootstrap string, libraries ...clients.Client) *rollingLoad {
	t.Helper()
	reader, err := clients.NewFranz(clients.Connection{Bootstrap: r.kafka.Bootstrap(rig.Plaintext)}, kgo.ConsumeTopics(r.topic))
	rig.Must(t, err)
	t.Cleanup(reader.Close)
	sending, end := context.WithCancel(t.Context())
	flushing, abandon := context.WithCancel(t.Context())
	var running sync.WaitGroup
	load := &rollingLoad{reader: reader, stop: func() {
		end()
		defer time.AfterFunc(rig.Timeout, abandon).Stop()
		running.Wait()
	}}
	t.Cleanup(load.stop)
	for id, library := range libraries {
		p := &rollingProducer{name: library.Name}
		load.producers = append(load.producers, p)
		running.Go(func() {
			p.outcome, p.err = library.Produce(flushing, clients.ProduceJob{
				Connection: clients.Connection{Bootstrap: bootstrap},
				Topic:      r.topic, Headers: versionOne, Idempotent: true, Records: p.records(sending, id),
			})
		})
	}
	return load
}

// records yields orders, 5% of them bad, until ctx ends.
func (p *rollingProducer) records(ctx context.Context, id int) iter.Seq[audit.Record] {
	return func(yield func(audit.Record) bool) {
		generator, ticker := orders.New(uint64(id), 0.05), time.NewTicker(rollingPause)
		defer ticker.Stop()
		for ctx.Err() == nil {
			value, bad := generator.Next()
			record := audit.Record{Key: fmt.Appendf(nil, "%d-%d", id, len(p.sent)), Value: value, Producer: id}
			if bad {
				record.Want = audit.DeadLettered
			}
			p.sent = append(p.sent, record)
			if !yield(record) {
				return
			}
			if p.count.Add(1)%rollingBurst == 0 {
				<-ticker.C
			}
		}
	}
}

// awaitEach waits until every producer has written a new record to the topic. Records that were sent before the
// call do not count.
func (l *rollingLoad) awaitEach(t *testing.T) {
	t.Helper()
	awaited := map[int]int64{}
	for id, p := range l.producers {
		awaited[id] = p.count.Load()
	}
	for ctx := rig.Context(t); len(awaited) > 0 && ctx.Err() == nil; {
		for _, record := range l.reader.PollFetches(ctx).Records() {
			var id int
			var number int64
			_, err := fmt.Sscanf(string(record.Key), "%d-%d", &id, &number)
			rig.Must(t, err)
			if number >= awaited[id] {
				delete(awaited, id)
			}
		}
	}
	for id := range awaited {
		l.stop()
		p := l.producers[id]
		t.Fatalf("%s has stalled, with %d failed records and the error %v", p.name, len(p.outcome.Failures), p.err)
	}
}

//go:build e2e

package safety

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"contractgateway/internal/config"
	"contractgateway/internal/testing/e2e/rig"
)

const (
	idleConnections = 5000
	// The slow consumers together, and the flooders together, each request more than twice the gateway's memory
	// budget.
	slowConsumers = 48
	fetchSize     = 24 << 20
	flooders      = 11
)

func TestLimits(t *testing.T) {
	kafka := rig.StartCluster(t, rig.ClusterOptions{Properties: map[string]string{
		"socket.listen.backlog.size": "1024",
		"num.network.threads":        "1", // Each thread keeps a buffer the size of its largest request.
	}})
	t.Run("memory", func(t *testing.T) { testMemory(t, kafka) })
	t.Run("drain", func(t *testing.T) { testDrain(t, kafka) })
}

// testMemory checks peak memory under the default limits. It adds idle connections, slow consumers and a flood of
// large requests, and keeps each load running while it adds the next.
func testMemory(t *testing.T, kafka *rig.Cluster) {
	limits := config.Default().Limits
	for _, topic := range []string{"steady", "flooded", "backlog"} {
		kafka.CreateTopic(t, topic, 1, nil)
	}
	gateway := kafka.StartGateway(t, rig.GatewayOptions{Contracts: contracts("steady", "flooded")})
	steady := keepProducing(t, franz(t, gateway.Addr), "steady")
	step := func(load string) {
		t.Helper()
		steady.awaitProgress(t)
		peak := peakMemory(t, gateway)
		t.Logf("peak resident memory with %s: %d MiB", load, peak>>20)
		if peak > limits.Memory {
			t.Errorf("that is over the budget of %d MiB", limits.Memory>>20)
		}
	}
	step("one producer")

	idle := openIdle(t, gateway)
	step("idle connections")

	fetch, slow := stallFetches(t, kafka, gateway)
	step("slow consumers too")

	before := steady.sent.Load()
	flood(t, gateway, limits.MaxRequest)
	if during := steady.sent.Load() - before; during < flooders {
		t.Errorf("the steady producer finished %d rounds during the flood, as if it had queued behind the large requests", during)
	}
	step("a flood too")

	// Check that the gateway closed no connection to free memory.
	response, err := slow[0].receive(fetch)
	rig.Must(t, err)
	if size := len(response.(*kmsg.FetchResponse).Topics[0].Partitions[0].RecordBatches); size < fetchSize*9/10 {
		t.Errorf("a slow consumer got %d bytes, want about %d", size, fetchSize)
	}
	var pinging errgroup.Group
	for _, w := range idle {
		pinging.Go(w.ping)
	}
	rig.Must(t, pinging.Wait())
	sent := steady.stop(t)
	wantStored(t, kafka, "steady", sent, sent)
}

// A steadyProducer is a well-behaved producer. In each round it sends one good record and one bad record.
type steadyProducer struct {
	sent     atomic.Int64
	stopping atomic.Bool
	running  errgroup.Group
}

func keepProducing(t *testing.T, client *kgo.Client, topic string) *steadyProducer {
	p := new(steadyProducer)
	p.running.Go(func() error {
		for tick := time.Tick(20 * time.Millisecond); !p.stopping.Load(); <-tick {
			if err := sendBoth(t.Context(), client, topic); err != nil {
				return err
			}
			p.sent.Add(1)
		}
		return nil
	})
	return p
}

func (p *steadyProducer) awaitProgress(t *testing.T) {
	t.Helper()
	want := p.sent.Load() + 5
	rig.Eventually(t, "the steady producer", func(context.Context) error {
		if sent := p.sent.Load(); sent < want {
			return fmt.Errorf("it is stuck after %d rounds", sent)
		}
		return nil
	})
}

func (p *steadyProducer) stop(t *testing.T) (rounds int) {
	t.Helper()
	p.stopping.Store(true)
	rig.Must(t, p.running.Wait())
	return int(p.sent.Load())
}

var highWater = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

func peakMemory(t *testing.T, gateway *rig.Gateway) int64 {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", gateway.PID()))
	if err != nil {
		t.Fatalf("this test needs Linux: %v", err)
	}
	kibibytes, err := strconv.ParseInt(string(highWater.FindSubmatch(status)[1]), 10, 64)
	rig.Must(t, err)
	return kibibytes << 10
}

// openIdle opens idle connections through the gateway. Each connection makes one request, so that it also has a
// connection to the broker.
func openIdle(t *testing.T, gateway *rig.Gateway) []rawConn {
	idle := make([]rawConn, idleConnections)
	var opening errgroup.Group
	opening.SetLimit(500)
	for i := range idle {
		opening.Go(func() (err error) {
			if idle[i], err = connect(gateway.Addr, nil); err != nil {
				return err
			}
			t.Cleanup(func() { idle[i].Close() })
			return idle[i].ping()
		})
	}
	rig.Must(t, opening.Wait())
	return idle
}

func fetchRequest(topic string, wait time.Duration) *kmsg.FetchRequest {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.PartitionMaxBytes = fetchSize
	fetch := kmsg.NewPtrFetchRequest()
	fetch.Version, fetch.MinBytes, fetch.MaxWaitMillis = 11, 1, int32(wait.Milliseconds())
	fetch.Topics = []kmsg.FetchRequestTopic{{Topic: topic, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	return fetch
}

// stallFetches returns a Fetch request for a large response, and connections that have sent the request but do not
// read the response.
func stallFetches(t *testing.T, kafka *rig.Cluster, gateway *rig.Gateway) (kmsg.Request, []rawConn) {
	direct := dial(t, kafka.Brokers[0].Addr(rig.Plaintext), nil)
	const recordSize = 512 << 10
	for range fetchSize / recordSize {
		rig.Must(t, direct.produce("backlog", strings.Repeat("x", recordSize)))
	}
	fetch, slow := fetchRequest("backlog", 0), make([]rawConn, slowConsumers)
	for i := range slow {
		slow[i] = dial(t, gateway.Addr, nil)
		_, err := slow[i].Write(frame(fetch))
		rig.Must(t, err)
	}
	for _, w := range slow[1:] { // Wait until each response has started to arrive.
		_, err := w.Read(make([]byte, 1))
		rig.Must(t, err)
	}
	return fetch, slow
}

// flood sends concurrent Produce requests of exactly the maximum size. The records are valid, so the gateway
// forwards each request, and the broker responds with MESSAGE_TOO_LARGE.
func flood(t *testing.T, gateway *rig.Gateway, limit int64) {
	padded := func(size int) string { return `{"total":1,"note":"` + strings.Repeat("x", size) + `"}` }
	const recordSize = 1 << 20
	values := slices.Repeat([]string{padded(recordSize)}, int(limit/recordSize)-1)
	request := produceRequest("flooded", append(values, padded(recordSize/2))...)
	// Pad the request to the exact limit: mostly with the last record, and then with the client id.
	spare := int(limit) + 4 - len(frame(request))
	request = produceRequest("flooded", append(values, padded(recordSize/2+spare-recordSize/64))...)
	id := strings.Repeat("w", int(limit)+4-len(frame(request))+len("wire"))
	largest := kmsg.NewRequestFormatter(kmsg.FormatterClientID(id)).AppendRequest(nil, request, 0)

	var flooding errgroup.Group
	for range flooders {
		w := dial(t, gateway.Addr, nil)
		flooding.Go(func() error {
			if _, err := w.Write(largest); err != nil {
				return err
			}
			if err := produceError(w.receive(request)); !errors.Is(err, kerr.MessageTooLarge) {
				return fmt.Errorf("a request of the largest size did not get the broker's refusal: %w", err)
			}
			return nil
		})
	}
	rig.Must(t, flooding.Wait())

	largest[3]++ // Make the length prefix one byte over the limit.
	w := dial(t, gateway.Addr, nil)
	_, err := w.Write(largest[:1024])
	rig.Must(t, err)
	wantError(t, "a request over the limit", produceError(w.receive(request)), errClosed)
	awaitLog(t, gateway, "raise limits.max_request")
}

// testDrain checks that a stopping gateway completes a Produce request that is in flight. The request is held up
// behind a Fetch that waits for a record, because a broker responds to a connection's requests in order.
func testDrain(t *testing.T, kafka *rig.Cluster) {
	kafka.CreateTopic(t, "draining", 1, nil)
	kafka.CreateTopic(t, "signal", 1, nil)
	gateway := kafka.StartGateway(t, rig.GatewayOptions{Contracts: contracts("draining"), Config: "limits: {drain_timeout: 2m}"})
	busy, idle := dial(t, gateway.Addr, nil), dial(t, gateway.Addr, nil)
	rig.Must(t, busy.produce("draining", good))
	rig.Must(t, idle.ping())
	fetch, write := fetchRequest("signal", rig.Timeout), produceRequest("draining", good, bad)
	_, err := busy.Write(slices.Concat(frame(fetch), frame(write)))
	rig.Must(t, err)
	kafka.AwaitRecords(t, deadLetters("draining"), 1)

	gateway.Terminate(t)
	_, err = idle.receive(fetch)
	wantError(t, "an idle connection", produceError(nil, err), errClosed)
	if late, err := connect(gateway.Addr, nil); err == nil {
		late.Close()
		t.Error("a new connection was accepted")
	}
	readiness, err := http.Get(gateway.URL + "/readyz")
	rig.Must(t, err)
	readiness.Body.Close()
	if readiness.StatusCode != http.StatusServiceUnavailable {
		t.Errorf("/readyz responds with %s while requests drain", readiness.Status)
	}

	rig.Must(t, dial(t, kafka.Brokers[0].Addr(rig.Plaintext), nil).produce("signal", good))
	_, err = busy.receive(fetch)
	rig.Must(t, err)
	rig.Must(t, produceError(busy.receive(write)))
	if status := gateway.Wait(t); status != 0 {
		t.Errorf("the gateway exited with status %d", status)
	}
	wantStored(t, kafka, "draining", 2, 1)
}

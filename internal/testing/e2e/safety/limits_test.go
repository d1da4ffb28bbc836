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
	// Each of these groups asks the gateway for more than twice its memory budget.
	slowConsumers = 48
	fetchSize     = 24 << 20
	flooders      = 11
)

func TestLimits(t *testing.T) {
	kafka := rig.StartCluster(t, rig.ClusterOptions{Properties: map[string]string{
		"socket.listen.backlog.size": "1024",
		"num.network.threads":        "1", // Each keeps a buffer of its largest request.
	}})
	t.Run("memory", func(t *testing.T) { testMemory(t, kafka) })
	t.Run("drain", func(t *testing.T) { testDrain(t, kafka) })
}

// testMemory puts three loads on the default limits, one on top of the other.
func testMemory(t *testing.T, kafka *rig.Cluster) {
	limits := config.Default().Limits
	for _, topic := range []string{"steady", "flooded", "backlog"} {
		kafka.CreateTopic(t, topic, 1, nil)
	}
	gateway := kafka.StartGateway(t, rig.GatewayOptions{Contracts: contracts("steady", "flooded")})
	steady := keepProducing(t, franz(t, gateway.Addr), "steady")
	step := func(load string) {
		t.Helper()
		steady.carriesOn(t)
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

	// Nobody was dropped to make room.
	answer, err := slow[0].receive(fetch)
	must(t, err)
	if size := len(answer.(*kmsg.FetchResponse).Topics[0].Partitions[0].RecordBatches); size < fetchSize*9/10 {
		t.Errorf("a slow consumer got %d bytes, want about %d", size, fetchSize)
	}
	var pinging errgroup.Group
	for _, w := range idle {
		pinging.Go(w.ping)
	}
	must(t, pinging.Wait())
	sent := steady.stop(t)
	wantStored(t, kafka, "steady", sent, sent)
}

// A pacer is a well-behaved producer. Each round is a good record and a bad one.
type pacer struct {
	sent     atomic.Int64
	stopping atomic.Bool
	running  errgroup.Group
}

func keepProducing(t *testing.T, client *kgo.Client, topic string) *pacer {
	p := new(pacer)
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

func (p *pacer) carriesOn(t *testing.T) {
	t.Helper()
	want := p.sent.Load() + 5
	rig.Eventually(t, "the steady producer", func(context.Context) error {
		if sent := p.sent.Load(); sent < want {
			return fmt.Errorf("it is stuck after %d rounds", sent)
		}
		return nil
	})
}

func (p *pacer) stop(t *testing.T) (rounds int) {
	t.Helper()
	p.stopping.Store(true)
	must(t, p.running.Wait())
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
	must(t, err)
	return kibibytes << 10
}

// openIdle returns connections that have each reached the broker once.
func openIdle(t *testing.T, gateway *rig.Gateway) []wire {
	idle := make([]wire, idleConnections)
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
	must(t, opening.Wait())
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

// stallFetches returns consumers that have asked for a large answer, and stopped reading.
func stallFetches(t *testing.T, kafka *rig.Cluster, gateway *rig.Gateway) (kmsg.Request, []wire) {
	direct := dial(t, kafka.Brokers[0].Addr(rig.Plaintext), nil)
	const recordSize = 512 << 10
	for range fetchSize / recordSize {
		must(t, direct.produce("backlog", strings.Repeat("x", recordSize)))
	}
	fetch, slow := fetchRequest("backlog", 0), make([]wire, slowConsumers)
	for i := range slow {
		slow[i] = dial(t, gateway.Addr, nil)
		_, err := slow[i].Write(frame(fetch))
		must(t, err)
	}
	for _, w := range slow[1:] { // Their answers have begun.
		_, err := w.Read(make([]byte, 1))
		must(t, err)
	}
	return fetch, slow
}

// flood sends requests of exactly the largest size, all at once. They are valid,
// so the gateway forwards each, and it is the broker that finds the batch too large.
func flood(t *testing.T, gateway *rig.Gateway, limit int64) {
	padded := func(size int) string { return `{"total":1,"note":"` + strings.Repeat("x", size) + `"}` }
	const recordSize = 1 << 20
	values := slices.Repeat([]string{padded(recordSize)}, int(limit/recordSize)-1)
	request := produceRequest("flooded", append(values, padded(recordSize/2))...)
	// The last record takes most of the spare room, and the client id the rest.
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
			if err := produced(w.receive(request)); !errors.Is(err, kerr.MessageTooLarge) {
				return fmt.Errorf("a request of the largest size did not get the broker's refusal: %w", err)
			}
			return nil
		})
	}
	must(t, flooding.Wait())

	largest[3]++ // One byte more.
	w := dial(t, gateway.Addr, nil)
	_, err := w.Write(largest[:1024])
	must(t, err)
	wantError(t, "a request over the limit", produced(w.receive(request)), errClosed)
	awaitLog(t, gateway, "raise limits.max_request")
}

// testDrain holds a write in flight behind a Fetch that waits for a record,
// since a broker answers a connection's requests in order.
func testDrain(t *testing.T, kafka *rig.Cluster) {
	kafka.CreateTopic(t, "draining", 1, nil)
	kafka.CreateTopic(t, "signal", 1, nil)
	gateway := kafka.StartGateway(t, rig.GatewayOptions{Contracts: contracts("draining"), Config: "limits: {drain_timeout: 2m}"})
	busy, idle := dial(t, gateway.Addr, nil), dial(t, gateway.Addr, nil)
	must(t, busy.produce("draining", good))
	must(t, idle.ping())
	fetch, write := fetchRequest("signal", rig.Patience), produceRequest("draining", good, bad)
	_, err := busy.Write(slices.Concat(frame(fetch), frame(write)))
	must(t, err)
	kafka.AwaitRecords(t, deadLetters("draining"), 1)

	gateway.Terminate(t)
	_, err = idle.receive(fetch)
	wantError(t, "an idle connection", produced(nil, err), errClosed)
	if late, err := connect(gateway.Addr, nil); err == nil {
		late.Close()
		t.Error("a new connection was accepted")
	}
	readiness, err := http.Get(gateway.URL + "/readyz")
	must(t, err)
	readiness.Body.Close()
	if readiness.StatusCode != http.StatusServiceUnavailable {
		t.Errorf("/readyz answers %s while requests drain", readiness.Status)
	}

	must(t, dial(t, kafka.Brokers[0].Addr(rig.Plaintext), nil).produce("signal", good))
	_, err = busy.receive(fetch)
	must(t, err)
	must(t, produced(busy.receive(write)))
	if status := gateway.Wait(t); status != 0 {
		t.Errorf("the gateway exited with status %d", status)
	}
	wantStored(t, kafka, "draining", 2, 1)
}

package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"runtime/debug"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/health/tally"
	"contractgateway/internal/transport/kafka/ledger"
)

func TestRecordsAreJudgedAndCounted(t *testing.T) {
	s := newSite(t)
	cluster := s.kafka()
	var accepted, diverted int64
	s.options.onCounts = func(counts []tally.Counts) {
		for _, c := range counts {
			accepted, diverted = accepted+c.Accepted, diverted+c.Diverted
		}
	}
	server := s.start()
	if health, ready := probe(server.HTTPAddr(), "/healthz"), probe(server.HTTPAddr(), "/readyz"); health != "200 ok" || ready != "200 ready" {
		t.Errorf("/healthz answers %q and /readyz %q", health, ready)
	}
	client := s.client(server)
	for _, order := range []string{goodOrder, badOrder, goodOrder} {
		s.must(s.produce(client, "orders", order))
	}
	server.Close()

	if landed, letters := records(cluster, "orders"), records(cluster, "dead-letter.orders"); landed != 2 || letters != 1 {
		t.Errorf("%d records landed and %d were dead-lettered, want 2 and 1", landed, letters)
	}
	if accepted != 2 || diverted != 1 {
		t.Errorf("counted %d accepted and %d diverted, want 2 and 1", accepted, diverted)
	}
	s.wantLogged(1, "topic=orders version=1 owner=payments producer=checkout records=1 code=wrong_type field=total")
	s.wantLogged(0, "4111-1111")
	s.wantLogged(0, "level=ERROR")
}

func TestFilesAreFollowed(t *testing.T) {
	s := newSite(t)
	s.options.Embedded = true
	s.write("gateway.yaml", "kafka: {tls: {ca_file: missing.pem}}") // Embedded brokers replace this section.
	server := s.start()
	s.write("contracts/refunds.yaml", strings.Replace(ordersContract, "orders", "refunds", 1)+"policy: {on_violation: reject}")
	s.await("the contract is in force", func() bool { return strings.Contains(s.log.String(), `in force" contracts=2`) })
	if err := s.produce(s.client(server), "refunds", badOrder); !errors.Is(err, kerr.InvalidRecord) {
		t.Errorf("a bad refund got %v, want INVALID_RECORD", err)
	}
}

func TestMistakesStopStartUp(t *testing.T) {
	for _, test := range []struct{ name, file, text, want, hint string }{
		{"contract", "contracts/orders.yaml", ordersContract + "freshnes: {}", "orders.yaml:6:1: unknown key `freshnes`", ""},
		{"configuration", "gateway.yaml", "kafak: {}", "gateway.yaml:1:1: unknown key `kafak`", ""},
		{"rules", "contracts/orders.yaml", ordersContract + "policy: {default_version: 2}", "default_version is 2", ""},
		{"no brokers", "gateway.yaml", "", "no Kafka brokers", "--embedded"},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newSite(t)
			s.write(test.file, test.text)
			s.options.Embedded = test.name != "no brokers"
			_, err := Start(t.Context(), s.options)
			s.wantError(err, test.want, test.hint)
		})
	}
}

// freeAddr returns an address that was just listened on.
func (s *site) freeAddr() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	defer listener.Close()
	return listener.Addr().String()
}

// mute points the options at a port that takes connections and never answers.
func (s *site) mute() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	s.Cleanup(func() { _ = listener.Close() })
	s.options.Brokers = []string{listener.Addr().String()}
	return listener.Addr().String()
}

func TestSilentKafkaIsNamed(t *testing.T) {
	s := newSite(t)
	addr := s.mute()
	s.options.pace.kafka = 200 * time.Millisecond
	_, err := Start(t.Context(), s.options)
	s.wantError(err, "no response from Kafka at "+addr, "kafka.tls")
}

func TestStartUpIsUnreadyAndCanBeCancelled(t *testing.T) {
	s := newSite(t)
	s.mute()
	s.options.HTTP = s.freeAddr()
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() {
		_, err := Start(ctx, s.options)
		result <- err
	}()
	s.await("it says that it is starting", func() bool { return probe(s.options.HTTP, "/readyz") == "503 starting" })
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("Start gave %v, want the cancellation", err)
	}
	if got := probe(s.options.HTTP, "/healthz"); got == "200 ok" {
		t.Error("the HTTP port is still open")
	}
}

func TestLateKafkaIsAwaited(t *testing.T) {
	s := newSite(t)
	cluster := s.kafka()
	cluster.ControlKey(int16(kmsg.ApiVersions), func(kmsg.Request) (kmsg.Response, error, bool) {
		if strings.Contains(s.log.String(), "waiting for Kafka") {
			return nil, nil, false
		}
		cluster.KeepControl()
		return nil, errors.New("not up yet"), true
	})
	s.start()
	s.wantLogged(1, "waiting for Kafka")
}

func TestWrongPasswordIsNamed(t *testing.T) {
	s := newSite(t)
	cluster := s.kafka(kfake.EnableSASL(), kfake.Superuser("PLAIN", "gateway", "right"))
	// Real brokers answer so, where kfake hangs up.
	cluster.ControlKey(int16(kmsg.SASLAuthenticate), func(req kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		return &kmsg.SASLAuthenticateResponse{Version: req.GetVersion(), ErrorCode: kerr.SaslAuthenticationFailed.Code}, nil, true
	})
	s.write("gateway.yaml", "kafka: {sasl: {mechanism: PLAIN, username: gateway, password: wrong}}")
	_, err := Start(t.Context(), s.options)
	s.wantError(err, "SASL_AUTHENTICATION_FAILED", "kafka.sasl.password")
	s.wantLogged(0, "waiting for Kafka")
}

func TestBusyPortsAreNamed(t *testing.T) {
	s := newSite(t)
	busy := s.mute()
	s.kafka()
	s.options.HTTP = busy
	_, err := Start(t.Context(), s.options)
	s.wantError(err, busy, "--http")

	s.options.HTTP, s.options.Listen = "127.0.0.1:0", busy
	_, err = Start(t.Context(), s.options)
	if err == nil || !strings.Contains(err.Error(), busy) {
		t.Errorf("error %v does not name %s", err, busy)
	}
}

func TestStartsWithoutTheLedger(t *testing.T) {
	s := newSite(t)
	cluster := s.kafka()
	cluster.ControlKey(int16(kmsg.CreateTopics), func(req kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		denied := kmsg.CreateTopicsResponseTopic{Topic: ledger.Topic, ErrorCode: kerr.TopicAuthorizationFailed.Code}
		return &kmsg.CreateTopicsResponse{Version: req.GetVersion(), Topics: []kmsg.CreateTopicsResponseTopic{denied}}, nil, true
	})
	s.options.pace.ledger = 100 * time.Millisecond
	server := s.start()
	s.wantLogged(1, "starting without the ledger")
	s.must(s.produce(s.client(server, kgo.DisableIdempotentWrite()), "orders", goodOrder))
}

// holdProduce sends one order, and returns once the broker is holding it back.
func (s *site) holdProduce(server *Server, cluster *kfake.Cluster) (release func(), result <-chan error) {
	held, released, answered := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	cluster.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.DropControl()
		close(held)
		cluster.SleepControl(func() { <-released })
		return nil, nil, false
	})
	client := s.client(server, kgo.DisableIdempotentWrite())
	go func() { answered <- s.produce(client, "orders", goodOrder) }()
	<-held
	release = sync.OnceFunc(func() { close(released) })
	s.Cleanup(release)
	return release, answered
}

func TestCloseAnswersRequestsInFlight(t *testing.T) {
	s := newSite(t)
	cluster := s.kafka()
	server := s.start()
	release, result := s.holdProduce(server, cluster)
	go server.Close()
	s.await("it says that it is draining", func() bool { return probe(server.HTTPAddr(), "/readyz") == "503 draining" })
	release()
	s.must(<-result)
}

func TestCloseGivesUpAtTheDrainTimeout(t *testing.T) {
	s := newSite(t)
	s.write("gateway.yaml", "limits: {drain_timeout: 100ms}")
	cluster := s.kafka()
	server := s.start()
	s.holdProduce(server, cluster)
	closed := make(chan struct{})
	go func() {
		server.Close()
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(9 * time.Second): // The client would hang up after 10.
		t.Fatal("Close still waits for the broker")
	}
}

func TestMemoryLimit(t *testing.T) {
	const before = 64 << 30
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	for variable, want := range map[string]int64{"": 1<<30 + 128<<20 + memoryOverhead, "64GiB": before} {
		t.Setenv("GOMEMLIMIT", variable)
		debug.SetMemoryLimit(before)
		s := newSite(t)
		s.write("gateway.yaml", "limits: {memory: 1GiB}")
		s.kafka()
		s.start()
		if got := debug.SetMemoryLimit(-1); got != want {
			t.Errorf("with GOMEMLIMIT=%q the limit is %d, want %d", variable, got, want)
		}
	}
}

func TestSummaryNamesTheWorstProducers(t *testing.T) {
	s := newSite(t)
	var counts []tally.Counts
	for i := range int64(maxOffenders + 2) {
		counts = append(counts, tally.Counts{
			Key: tally.Key{Producer: fmt.Sprint("p", i)}, Sum: tally.Sum{Accepted: 1, Diverted: i + 1},
			Causes: []tally.Cause{{Field: "rare", Records: 1}, {Field: "common", Records: 2}},
		})
	}
	summarise(slog.New(slog.NewTextHandler(&s.log, nil)), append(counts, counts[6]))
	s.wantLogged(1, "accepted=8 flagged=0 diverted=35 rejected=0")
	s.wantLogged(maxOffenders, "field=common")
	s.wantLogged(1, "producer=p6 records=14 ")
	s.wantLogged(0, "producer=p1 ")
	s.wantLogged(1, "producers=2")
}

package server

import (
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/testing/logtest"
	"contractgateway/internal/transport/kafka/embedded"
)

const (
	ordersContract = "topic: orders\nversion: 1\nowner: payments\nfields: {total: number}\nfreshness: {every: 1h}\n"
	goodOrder      = `{"total":1}`
	badOrder       = `{"total":"4111-1111"}`
)

// site is a folder with gateway.yaml and one contract, and quick options for it.
type site struct {
	*testing.T
	dir     string
	options Options
	log     logtest.Buffer
}

func newSite(t *testing.T) *site {
	s := &site{T: t, dir: t.TempDir()}
	s.write("gateway.yaml", "")
	s.write("contracts/orders.yaml", ordersContract)
	s.options = Options{
		ConfigFile: filepath.Join(s.dir, "gateway.yaml"), Contracts: filepath.Join(s.dir, "contracts"),
		Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0",
		Timing: catalog.Timing{Delay: time.Millisecond},
		Log:    slog.New(slog.NewTextHandler(&s.log, nil)),
		pace:   defaultPace, WatchPace: 250 * time.Millisecond,
	}
	s.options.pace.poll, s.options.pace.quiet = 50*time.Millisecond, time.Millisecond
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(s.log.String())
		}
	})
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) write(name, text string) {
	path := filepath.Join(s.dir, name)
	s.must(os.MkdirAll(filepath.Dir(path), 0o700))
	s.must(os.WriteFile(path, []byte(text), 0o600))
}

func (s *site) wantLogged(times int, text string) {
	s.Helper()
	if got := strings.Count(s.log.String(), text); got != times {
		s.Errorf("%q is logged %d times, want %d", text, got, times)
	}
}

func (s *site) wantError(err error, text, next string) {
	s.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		s.Fatalf("error %v, want one with %q", err, text)
	}
	if got := hint.Of(err); !strings.Contains(got, next) {
		s.Errorf("hint %q, want one with %q", got, next)
	}
}

func (s *site) await(what string, done func() bool) {
	s.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatal("gave up waiting until " + what)
		}
	}
}

// kafka starts one broker with the topic orders, and points the options at it.
func (s *site) kafka(opts ...kfake.Opt) *kfake.Cluster {
	broker, err := embedded.Start(append(opts, kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"))...)
	s.must(err)
	s.Cleanup(broker.Close)
	s.options.Brokers = broker.Addrs()
	return broker.Cluster()
}

func (s *site) start() *Server {
	s.Helper()
	server, err := Start(s.Context(), s.options)
	s.must(err)
	s.Cleanup(server.Close)
	return server
}

func (s *site) client(server *Server, opts ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(server.Addr()), kgo.ClientID("checkout"),
		kgo.RecordDeliveryTimeout(30*time.Second), kgo.MetadataMinAge(50*time.Millisecond))...)
	s.must(err)
	s.Cleanup(client.Close)
	return client
}

func (s *site) produce(client *kgo.Client, topic, value string) error {
	record := &kgo.Record{Topic: topic, Value: []byte(value), Headers: []kgo.RecordHeader{{Key: "contract-version", Value: []byte("1")}}}
	return client.ProduceSync(s.Context(), record).FirstErr()
}

// probe returns the status and the body, or the error's text.
func probe(addr, path string) string {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	resp, err := client.Get("http://" + addr + path)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	return resp.Status[:4] + strings.TrimSpace(string(body))
}

func records(cluster *kfake.Cluster, topic string) (total int64) {
	for _, partition := range cluster.PartitionInfos(topic) {
		total += partition.HighWatermark
	}
	return total
}

//go:build e2e

package deploy

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/config"
	"contractgateway/internal/testing/e2e/rig"
	"contractgateway/internal/transport/kafka/embedded"
)

const (
	httpPort      = 9180
	probesPort    = 9181
	bootstrapPort = 9192
	topic         = "orders"
	token         = "0123456789abcdef0123456789abcdef"
)

// A manifest describes how a container or a systemd unit runs the gateway.
type manifest struct {
	args []string
	env  map[string]string
	// files maps absolute paths to the files' contents.
	files map[string]string
	// data is the only folder that is writable and survives a restart.
	data string
}

// An instance is the real gateway binary, run as a manifest specifies. Its paths are moved under a temporary
// folder, its ports are moved to loopback, and its brokers are in-memory fakes.
type instance struct {
	*rig.Server
	ports *rig.Ports
	// open is true for each port that the manifest binds on 0.0.0.0, where other machines could reach it.
	open map[int]bool
}

var (
	absolutePath  = regexp.MustCompile(`(?m)(^|\s)(/etc/|/var/)`)
	listenAddress = regexp.MustCompile(`(0\.0\.0\.0|127\.0\.0\.1):(91\d\d)\b`)
)

// startBrokers starts three in-memory brokers with the ids 0 to 2. Each broker leads one partition of the test
// topic.
func startBrokers(t *testing.T, options ...kfake.Opt) *embedded.Broker {
	t.Helper()
	brokers, err := embedded.Start(append(options, kfake.SeedTopics(3, topic))...)
	rig.Must(t, err)
	t.Cleanup(brokers.Close)
	for id := range int32(3) {
		rig.Must(t, brokers.Cluster().MoveTopicPartition(topic, id, id))
	}
	return brokers
}

func (m manifest) start(t *testing.T, brokers *embedded.Broker) *instance {
	t.Helper()
	root, g := t.TempDir(), &instance{ports: rig.ReservePorts(t), open: map[int]bool{}}
	move := func(text string) string {
		return listenAddress.ReplaceAllStringFunc(absolutePath.ReplaceAllString(text, "${1}"+root+"${2}"), func(address string) string {
			host, port := splitAddress(address)
			g.open[port] = g.open[port] || host == "0.0.0.0"
			return g.addr(port)
		})
	}
	for path, text := range m.files {
		rig.Must(t, os.MkdirAll(filepath.Dir(root+path), 0o700))
		rig.Must(t, os.WriteFile(root+path, []byte(move(text)), 0o400))
	}
	var args []string
	for _, arg := range m.args {
		args = append(args, move(arg))
	}
	env := []string{"GATEWAY_BROKERS=" + strings.Join(brokers.Addrs(), ",")}
	if _, named := g.open[httpPort]; !named {
		env = append(env, "GATEWAY_HTTP="+g.addr(httpPort))
	}
	for name, value := range m.env {
		env = append(env, name+"="+value)
	}
	binary, err := rig.GatewayBinary()
	rig.Must(t, err)
	workingDir := t.TempDir()
	g.Server = rig.StartProgram(t, "the gateway", g.url(httpPort, "/readyz"), func() *exec.Cmd {
		cmd := rig.Command(context.Background(), binary, args...)
		cmd.Dir, cmd.Env = workingDir, env
		return cmd
	})

	rig.Eventually(t, "the copy of the rules in "+m.data, func(context.Context) error {
		_, err := os.Stat(filepath.Join(root, m.data, "rules.json"))
		return err
	})
	if strays, _ := os.ReadDir(workingDir); len(strays) > 0 {
		t.Errorf("it wrote %v outside %s", strays, m.data)
	}
	if _, err := rig.Get(t.Context(), g.url(httpPort, "/api/v1/caller")); g.open[httpPort] && !strings.Contains(fmt.Sprint(err), "401") {
		t.Errorf("the HTTP port is open, and a call without a token gets %v", err)
	}
	return g
}

func splitAddress(address string) (host string, port int) {
	host, number, _ := net.SplitHostPort(address)
	port, _ = strconv.Atoi(number)
	return host, port
}

// addr returns the loopback address that replaces one of the manifest's ports.
func (g *instance) addr(port int) string { return g.ports.Addr(port - httpPort) }

func (g *instance) url(port int, path string) string { return "http://" + g.addr(port) + path }

// wantServed requires that the gateway serves the HTTP path on the manifest's port, and that other machines could
// reach that port.
func (g *instance) wantServed(t *testing.T, port int, path string) {
	t.Helper()
	if _, err := rig.Get(t.Context(), g.url(port, path)); err != nil || !g.open[port] {
		t.Errorf("%s on port %d: the port is open: %t, error: %v", path, port, g.open[port], err)
	}
}

// An entryPoint lists the addresses that clients can reach, such as a Kubernetes Service or the published ports of
// a container.
type entryPoint struct {
	// hosts are the reachable host names. Clients bootstrap from the first.
	hosts     []string
	bootstrap int
	// ports maps each port that clients connect to onto the gateway's port in the manifest.
	ports map[int]int
	// tls is nil for plaintext connections.
	tls *tls.Config
}

// produce sends one record to each of the partitions, and so reaches each partition's leader. It fails the test if
// the gateway advertises an address that the entry point does not have.
func (g *instance) produce(t *testing.T, f entryPoint, value string, partitions ...int32) {
	t.Helper()
	if !g.open[bootstrapPort] {
		t.Fatal("the Kafka ports are on loopback")
	}
	ctx, cancel := context.WithTimeout(t.Context(), rig.Timeout)
	defer cancel()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		host, port := splitAddress(address)
		if port >= g.ports.Number(0) { // The gateway advertised its real loopback port, so map it back.
			port += httpPort - g.ports.Number(0)
		}
		target, found := f.ports[port]
		if !found || !slices.Contains(f.hosts, host) {
			err := fmt.Errorf("a client was told %s:%d, but can reach only %v on %v", host, port, f.hosts, slices.Sorted(maps.Keys(f.ports)))
			fail(err)
			return nil, err
		}
		if f.tls == nil {
			return new(net.Dialer).DialContext(ctx, network, g.addr(target))
		}
		secure := tls.Dialer{Config: f.tls.Clone()}
		secure.Config.ServerName = host
		return secure.DialContext(ctx, network, g.addr(target))
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(fmt.Sprint(f.hosts[0], ":", f.bootstrap)), kgo.Dialer(dial),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DisableIdempotentWrite())
	rig.Must(t, err)
	defer client.Close()
	for _, partition := range partitions {
		err := client.ProduceSync(ctx, &kgo.Record{Topic: topic, Partition: partition, Value: []byte(value)}).FirstErr()
		rig.Must(t, cmp.Or(context.Cause(ctx), err))
	}
}

// keyPair returns a mutual TLS configuration for a client or a server. The configuration presents the certificate
// own, and requires the peer to present a certificate from the authority.
func keyPair(t *testing.T, authority *rig.Authority, own rig.Certificate) *tls.Config {
	t.Helper()
	pair, err := tls.LoadX509KeyPair(own.CertFile, own.KeyFile)
	rig.Must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(read(t, authority.CertFile)))
	return &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: roots, ClientCAs: roots, ClientAuth: tls.RequireAndVerifyClientCert}
}

// checkResources requires that a memory limit and a shutdown grace period are large enough for the gateway's
// configured limits.
func checkResources(t *testing.T, limits config.Limits, memory int64, grace time.Duration) {
	t.Helper()
	// The first three terms are the soft memory limit that the gateway gives Go's garbage collector. The last term
	// is headroom.
	if needed := limits.Memory + limits.MaxDecompressed + 256<<20 + 128<<20; memory < needed {
		t.Errorf("it may use %d MiB, and needs %d", memory>>20, needed>>20)
	}
	if needed := limits.DrainTimeout + 5*time.Second; grace < needed {
		t.Errorf("it has %s to stop, and needs %s", grace, needed)
	}
}

func duration(t *testing.T, text string) time.Duration {
	t.Helper()
	length, err := yamlfile.ParseDuration(text)
	rig.Must(t, err)
	return length
}

// size parses a number of bytes, with an optional binary unit such as M, Mi or GiB.
func size(t *testing.T, text string) int64 {
	t.Helper()
	number := strings.TrimRight(text, "MGiB")
	bytes, err := strconv.ParseInt(number, 10, 64)
	rig.Must(t, err)
	return bytes << map[string]int{"M": 20, "G": 30}[strings.TrimRight(text[len(number):], "iB")]
}

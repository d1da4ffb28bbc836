//go:build e2e

package rig

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// GatewayBinary builds cmd/gateway, once per run, and returns its path.
var GatewayBinary = sync.OnceValues(func() (string, error) {
	if runDir == "" {
		return "", errors.New("TestMain must call rig.Main")
	}
	path := filepath.Join(runDir, "gateway")
	_, err := run("go", "build", "-buildvcs=false", "-o", path, "contractgateway/cmd/gateway")
	return path, err
})

// BuildWithOverlay builds cmd/gateway into dir and returns the binary's path. The replace map is a `go build
// -overlay` mapping from a source file to its replacement. A file that is mapped to "" is left out of the build.
func BuildWithOverlay(dir string, replace map[string]string) (string, error) {
	text, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return "", err
	}
	overlay, path := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "gateway")
	if err := os.WriteFile(overlay, text, 0o600); err != nil {
		return "", err
	}
	_, err = run("go", "build", "-buildvcs=false", "-overlay", overlay, "-o", path, "contractgateway/cmd/gateway")
	return path, err
}

// GatewayOptions describes one run of gateway serve.
type GatewayOptions struct {
	// Listener is the broker listener that the gateway connects to. The default is Plaintext.
	Listener Listener
	// Contracts maps the names of contract files to their contents.
	Contracts map[string]string
	// Config is the contents of gateway.yaml. If it is empty, the gateway runs without that file.
	Config string
	// Args and Env (entries of the form KEY=value) are added to the command's default arguments and environment.
	Args, Env []string
}

// A Gateway is a running gateway serve process.
type Gateway struct {
	*Server
	// Addr is the address for clients' bootstrap.servers.
	Addr string
	// URL is the base URL of the gateway's HTTP port.
	URL string

	dir   string
	ports *Ports
}

// A gateway's block of ports holds the HTTP port, the bootstrap port, and then portSpan ports for brokers.
const (
	httpPort      = 0
	bootstrapPort = 1
	portSpan      = 100
)

// StartGateway starts a gateway in front of the cluster and waits until it is ready. When the test ends, the
// gateway must exit with status 0 on SIGTERM, unless the test has already stopped it.
func (c *Cluster) StartGateway(t testing.TB, options GatewayOptions) *Gateway {
	t.Helper()
	return StartGateway(t, c.Bootstrap(cmp.Or(options.Listener, Plaintext)), options)
}

// StartGateway is like [Cluster.StartGateway], but takes a comma-separated list of broker addresses.
func StartGateway(t testing.TB, brokers string, options GatewayOptions) *Gateway {
	t.Helper()
	binary, err := GatewayBinary()
	Must(t, err)
	ports := ReservePorts(t)
	g := &Gateway{Addr: ports.Addr(bootstrapPort), URL: "http://" + ports.Addr(httpPort), dir: t.TempDir(), ports: ports}

	args := []string{
		"serve", "--brokers", brokers,
		"--listen", g.Addr, "--http", ports.Addr(httpPort), "--contracts", "contracts",
	}
	Must(t, os.Mkdir(filepath.Join(g.dir, "contracts"), 0o700))
	for name, text := range options.Contracts {
		g.WriteContract(t, name, text)
	}
	if options.Config != "" {
		g.WriteConfig(t, options.Config)
		args = append(args, "--config", "gateway.yaml")
	}
	// The developer's GATEWAY_ variables could point the gateway at a real system.
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "GATEWAY_") })

	g.Server = StartProgram(t, "the gateway at "+g.Addr, g.URL+"/readyz", func() *exec.Cmd {
		cmd := Command(context.Background(), binary, slices.Concat(args, options.Args)...)
		cmd.Dir, cmd.Env = g.dir, slices.Concat(env, options.Env)
		return cmd
	})
	t.Cleanup(func() {
		if g.stopped {
			return
		}
		status := g.Stop(t)
		if status != 0 {
			t.Errorf("%s exited with status %d on SIGTERM", g.name, status)
		}
	})
	return g
}

// BrokerAddr returns the gateway's address for the broker with that node id.
func (g *Gateway) BrokerAddr(id int32) string {
	return g.ports.Addr(bootstrapPort + 1 + int(id%portSpan))
}

// Serves reports whether addr is one of the gateway's Kafka addresses.
func (g *Gateway) Serves(addr string) bool {
	for id := range int32(portSpan) {
		if addr == g.BrokerAddr(id) {
			return true
		}
	}
	return addr == g.Addr
}

// WriteContract adds or replaces a file in the contracts folder. A running gateway takes up to 2 seconds to load
// the change.
func (g *Gateway) WriteContract(t testing.TB, name, text string) {
	t.Helper()
	writeFile(t, filepath.Join(g.dir, "contracts", name), text)
}

// RemoveContract deletes a file from the contracts folder.
func (g *Gateway) RemoveContract(t testing.TB, name string) {
	t.Helper()
	Must(t, os.Remove(filepath.Join(g.dir, "contracts", name)))
}

// WriteConfig replaces gateway.yaml. The gateway must have been started with a Config, and takes up to 2 seconds
// to load the change.
func (g *Gateway) WriteConfig(t testing.TB, text string) {
	t.Helper()
	writeFile(t, filepath.Join(g.dir, "gateway.yaml"), text)
}

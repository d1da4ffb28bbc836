//go:build e2e

package serializers

import (
	"net"
	"net/http"
	"testing"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"contractgateway/internal/testing/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// The subtests share one broker, which starts sooner than the three of [rig.Shared]. A gateway has one Schema
// Registry, so each registry gets its own gateway.
func TestSerializers(t *testing.T) {
	kafka := rig.StartCluster(t, rig.ClusterOptions{})

	t.Run("Apicurio", func(t *testing.T) {
		t.Parallel()
		r := startRoutes(t, kafka, rig.StartApicurio(t), avroFields)[0]
		r.startProducers(t, false) // header framing needs GUIDs
		testTwoSchemas(t, r)
	})
	t.Run("srfake", func(t *testing.T) {
		t.Parallel()
		for _, r := range startRoutes(t, kafka, startFakeRegistry(t).url(), ownSchemas...) {
			t.Run(r.name, func(t *testing.T) {
				r.startProducers(t, true)
				testTwoSchemas(t, r)
			})
		}
	})
	t.Run("outage", func(t *testing.T) {
		t.Parallel()
		testOutage(t, kafka)
	})
}

// testTwoSchemas has an old and a new producer write side by side, with no version header.
func testTwoSchemas(t *testing.T, r *route) {
	r.send(t, 50_000, 1, 2)
	r.flush(t)
	r.checkDeadLetters(t)
	r.checkTopic(t)
	r.checkShown(t)
}

// testOutage stops the Schema Registry and restarts the gateway. By then both schemas of each format are registered,
// but the gateway has seen only the first.
func testOutage(t *testing.T, kafka *rig.Cluster) {
	registry := startFakeRegistry(t)
	routes := startRoutes(t, kafka, registry.url(), ownSchemas...)
	for _, r := range routes {
		r.startProducers(t, true)
		r.send(t, 100, 1)
		r.flush(t)
	}

	registry.stop(t)
	routes[0].gateway.Restart(t)
	for _, r := range routes {
		r.send(t, 1, 2)
		r.producers[1].awaitRetries(t)
		r.send(t, 100, 1)
		r.producers[0].flush(t)
		r.checkDeadLetters(t)
		stored := len(kafka.Read(t, r.job.Topic))
		if stored != 198 {
			t.Fatalf("%s has %d records during the outage, want the 198 good ones of the known schema", r.job.Topic, stored)
		}
	}

	registry.start(t)
	for _, r := range routes {
		r.flush(t)
		r.checkDeadLetters(t)
		r.checkTopic(t)
	}
}

// A fakeRegistry serves srfake at a fixed address, and keeps its schemas while it is stopped.
type fakeRegistry struct {
	addr    string
	schemas *srfake.Registry
	server  *http.Server
}

func startFakeRegistry(t *testing.T) *fakeRegistry {
	t.Helper()
	f := &fakeRegistry{addr: rig.ReservePorts(t).Addr(0), schemas: srfake.NewRegistry()}
	f.start(t)
	t.Cleanup(func() { f.stop(t) })
	return f
}

func (f *fakeRegistry) url() string { return "http://" + f.addr }

func (f *fakeRegistry) start(t *testing.T) {
	t.Helper()
	listener, err := net.Listen("tcp", f.addr)
	rig.Must(t, err)
	server := &http.Server{Handler: f.schemas.Handler(), ReadHeaderTimeout: rig.Timeout}
	f.server = server
	go func() { _ = server.Serve(listener) }() // ends when the registry is stopped
}

// stop closes the port and every connection.
func (f *fakeRegistry) stop(t *testing.T) {
	t.Helper()
	rig.Must(t, f.server.Close())
}

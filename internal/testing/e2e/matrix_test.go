//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"contractgateway/internal/server/demo/orders"
	"contractgateway/internal/testing/e2e/clients"
	"contractgateway/internal/testing/e2e/rig"
)

// TestClientMatrix checks the gateway's delivery guarantees with every client library. It also checks that each
// library reports to its application what docs/reference/clients.md says.
func TestClientMatrix(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(rig.Root(t), "docs", "reference", "clients.md"))
	rig.Must(t, err)
	t.Run(rig.NewestKafka, func(t *testing.T) {
		runMatrix(t, rig.Shared(t), string(page), rig.NewestKafka)
	})
	t.Run(rig.OldestKafka, func(t *testing.T) {
		runMatrix(t, rig.StartCluster(t, rig.ClusterOptions{Version: rig.OldestKafka}), string(page), rig.OldestKafka)
	})
}

func runMatrix(t *testing.T, kafka *rig.Cluster, page, version string) {
	count := len(clients.Libraries)
	diverting := newFixtures(t, kafka, orders.Contract, 1, count)
	// With more partitions than brokers, at least two partitions share a leader.
	rejecting := newFixtures(t, kafka, ordersContract("on_violation: reject"), int32(len(kafka.Brokers)+1), count)

	// The clients spend most of their time waiting, so they all run at once, regardless of -parallel.
	var running sync.WaitGroup
	for i, library := range clients.Libraries {
		running.Go(func() {
			t.Run(library.Name, func(t *testing.T) {
				m := &matrixRow{library: library, page: page, kafkaVersion: version}
				m.run(t, diverting[i], rejecting[i])
			})
		})
	}
	running.Wait()
}

// A matrixRow tests one client library against one Kafka cluster.
type matrixRow struct {
	library      clients.Library
	page         string
	kafkaVersion string

	session clients.Session
	keys    int
}

func (m *matrixRow) run(t *testing.T, diverting, rejecting fixture) {
	m.start(t, diverting, func() {
		t.Run("dead_letter", func(t *testing.T) { m.checkDiverting(t, diverting) })
		t.Run("dead_letter transactions", func(t *testing.T) { m.checkTransactions(t, diverting) })
		t.Run("consuming", func(t *testing.T) { m.checkConsuming(t, diverting) })
	})
	m.start(t, rejecting, func() {
		t.Run("reject", func(t *testing.T) { m.checkRejecting(t, rejecting) })
		t.Run("reject transactions", func(t *testing.T) { m.checkTransactions(t, rejecting) })
	})
}

// start runs the cases in one client session, and checks that the client connected only to the gateway.
func (m *matrixRow) start(t *testing.T, r fixture, cases func()) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*rig.Timeout)
	defer cancel()
	var err error
	m.session, err = m.library.Start(ctx, r.gateway.Addr)
	rig.Must(t, err)
	cases()
	dialled, err := m.session.Close()
	rig.Must(t, err)
	if leader := r.gateway.BrokerAddr(r.kafka.Leaders(t, r.topic)[0]); !slices.Contains(dialled, leader) {
		t.Errorf("the client dialled %v, but not the leader at %s", dialled, leader)
	}
	for _, addr := range dialled {
		if !r.gateway.Serves(addr) {
			t.Errorf("the client dialled %s, which is not the gateway", addr)
		}
	}
}

// checkDocumented requires that the cells equal the library's row in the table under a heading of
// docs/reference/clients.md. A row for one Kafka version, such as "Java on 3.9.2", takes precedence on that
// version.
func (m *matrixRow) checkDocumented(t *testing.T, heading string, cells ...string) {
	t.Helper()
	_, section, _ := strings.Cut(m.page, "# "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n#")
	row := func(name string) string {
		_, rest, _ := strings.Cut(section, "\n| "+name+" | ")
		line, _, _ := strings.Cut(rest, "\n")
		return line
	}
	want := cmp.Or(row(m.library.Name+" on "+m.kafkaVersion), row(m.library.Name))
	if got := strings.Join(cells, " | ") + " |"; got != want {
		t.Errorf("under %q in docs/reference/clients.md:\nseen: | %s | %s\npage: | %[2]s | %[4]s", heading, m.library.Name, got, want)
	}
}

func TestClientVersionsAreDocumented(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(rig.Root(t), "docs", "reference", "clients.md"))
	rig.Must(t, err)
	module := func(path string) string {
		out, err := rig.Command(t.Context(), "go", "list", "-m", "-f", "{{.Version}}", path).Output()
		rig.Must(t, err)
		return strings.Trim(string(out), "v\n")
	}
	for name, version := range map[string]string{
		"Java":            rig.NewestKafka,
		"confluent-kafka": clients.ConfluentKafkaVersion,
		"franz-go":        module("github.com/twmb/franz-go"),
		"sarama":          module("github.com/IBM/sarama"),
		"kafka-python":    clients.KafkaPythonVersion,
		"KafkaJS":         clients.KafkaJSVersion,
	} {
		if want := fmt.Sprintf("%s %s", name, version); !strings.Contains(string(page), want) {
			t.Errorf("docs/reference/clients.md does not name %s", want)
		}
	}
}

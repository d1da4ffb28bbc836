//go:build e2e

package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"contractgateway/internal/testing/e2e/rig"
)

const ledgerTopic = "_gateway.ledger"

// A deployment is one topic, two gateway replicas, and a load balancer in front of the replicas.
type deployment struct {
	kafka    *rig.Cluster
	topic    string
	replicas []*rig.Gateway
	balancer *balancer
	random   *rand.Rand
	started  time.Time

	logEveryBatch bool
	// forbids records, for each replica, whether its latest contract forbids unknown fields.
	forbids [2]bool
	// registry is the URL of a database that the replicas share. If it is set, the contract is applied to that
	// database and the replicas have no contract files.
	registry string
}

// newDeployment starts the replicas and the balancer. It also creates a topic, unless partitions is 0, in which
// case s.topic must name an existing topic.
func newDeployment(t *testing.T, s deployment, partitions int32) *deployment {
	t.Helper()
	s.random = rand.New(rand.NewPCG(*seed, 1))
	if partitions > 0 {
		s.topic = rig.Name("readings")
		s.kafka.CreateTopic(t, s.topic, partitions, nil)
	}
	ports := rig.ReservePorts(t)
	_, firstPort, err := net.SplitHostPort(ports.Addr(0))
	rig.Must(t, err)
	addrs := []string{ports.Addr(0)}
	for _, broker := range s.kafka.Brokers {
		addrs = append(addrs, ports.Addr(int(broker.ID)))
	}
	var backends [][]string
	for i := range s.forbids {
		options := rig.GatewayOptions{Config: fmt.Sprintf("proxy: {advertised_host: 127.0.0.1, advertised_port: \"%s+{node}\"}\n", firstPort)}
		if s.registry == "" {
			options.Contracts = map[string]string{"readings.yaml": s.contract(i)}
		} else {
			options.Config, options.Args = options.Config+"registry: "+s.registry+"\n", []string{"--contracts="}
		}
		replica := s.kafka.StartGateway(t, options)
		backend := []string{replica.Addr}
		for _, broker := range s.kafka.Brokers {
			backend = append(backend, replica.BrokerAddr(broker.ID))
		}
		s.replicas, backends = append(s.replicas, replica), append(backends, backend)
	}
	s.balancer = startBalancer(t, rand.New(rand.NewPCG(*seed, 2)), addrs, backends)
	if s.registry != "" {
		s.apply(t, s.replicas[0], s.contract(0))
	}
	s.started = time.Now()
	return &s
}

func (s *deployment) contract(replica int) string {
	unknownFields := "allow"
	if s.forbids[replica] {
		unknownFields = "forbid"
	}
	return fmt.Sprintf(`topic: %s
version: 1
owner: metering
fields:
  number: integer
  watts: {type: integer, min: 0}
freshness: {every: 1h}
policy: {unknown_fields: %s, log_every_batch: %t}
`, s.topic, unknownFields, s.logEveryBatch)
}

// command runs a gateway command against a replica, and returns the command's output.
func command(ctx context.Context, replica *rig.Gateway, args ...string) (string, error) {
	binary, err := rig.GatewayBinary()
	if err != nil {
		return "", err
	}
	output, err := rig.Command(ctx, binary, append(args, "--server", replica.URL)...).CombinedOutput()
	return string(output), err
}

// apply stores a contract in the registry.
func (s *deployment) apply(t *testing.T, through *rig.Gateway, contract string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "readings.yaml")
	rig.Must(t, os.WriteFile(path, []byte(contract), 0o600))
	if output, err := command(t.Context(), through, "apply", "--force", path); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

func (s *deployment) bootstrap() string { return s.balancer.addrs[0] }

func (s *deployment) deadLetterTopic() string { return "dead-letter." + s.topic }

// logged returns how many times text appears in the replicas' logs.
func (s *deployment) logged(text string) (n int) {
	for _, replica := range s.replicas {
		n += strings.Count(replica.Log(), text)
	}
	return n
}

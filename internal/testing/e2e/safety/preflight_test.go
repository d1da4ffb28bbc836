//go:build e2e

package safety

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/testing/e2e/rig"
	"contractgateway/internal/transport/kafka/ledger"
)

const preflightPassed = "Kafka has the permissions and settings that the gateway needs"

var problemLine = regexp.MustCompile(`problem="([^"]*)" effect="[^"]*" remedy="([^"]*)"`)

// testPreflight starts a gateway whose user has no permissions, and runs the commands that the start-up check
// suggests.
func (s securedCluster) testPreflight(t *testing.T) {
	topic := rig.Name("payments")
	s.CreateTopic(t, topic, 1, nil)
	s.CreateTopic(t, deadLetters(topic), 1, map[string]*string{"cleanup.policy": new("compact")})
	s.allow(t, "writer", topic, kadm.OpWrite)
	config := s.kafkaSection(t, rig.SASL, "newcomer")

	// This takes two rounds, because the gateway can check a topic's settings only after it gets permission to
	// read them.
	for _, want := range [][]string{{
		"User:newcomer lacks Read, Write, Create, Delete, DescribeConfigs on " + ledger.Topic,
		"User:newcomer lacks Read, DescribeConfigs on " + topic,
		"User:newcomer lacks Write, Create, DescribeConfigs on " + deadLetters(topic),
	}, {
		"topic " + deadLetters(topic) + " has cleanup.policy=compact",
	}} {
		gateway := s.start(t, rig.SASL, config, topic)
		gateway.Stop(t)
		var problems, remedies []string
		for _, line := range problemLine.FindAllStringSubmatch(gateway.Log(), -1) {
			problems, remedies = append(problems, line[1]), append(remedies, line[2])
		}
		if !slices.Equal(problems, want) || logged(gateway, preflightPassed) == nil {
			t.Fatalf("the problems are %q, want %q", problems, want)
		}
		s.runAsAdmin(t, remedies)
	}

	gateway := s.start(t, rig.SASL, config, topic)
	awaitLog(t, gateway, preflightPassed)
	rig.Must(t, sendBoth(rig.Context(t), franz(t, gateway.Addr, kgo.SASL(scramAs("writer"))), topic))
	wantStored(t, s.Cluster, topic, 1, 1)

	gateway.WriteContract(t, "refunds.yaml", contracts("refunds")["refunds.yaml"])
	awaitLog(t, gateway, "lacks Read, DescribeConfigs on refunds")
}

// runAsAdmin runs shell commands with Kafka's command-line tools on the PATH, and with the admin user's
// credentials in admin.properties.
func (s securedCluster) runAsAdmin(t *testing.T, commands []string) {
	t.Helper()
	dir := rig.KafkaTools(t)
	rig.Must(t, os.WriteFile(filepath.Join(dir, "admin.properties"), fmt.Appendf(nil, "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=SCRAM-SHA-512\n"+
		"sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username=admin password=%q;\n", password("admin")), 0o600))
	shell := rig.Command(rig.Context(t), "sh", "-ec", strings.Join(commands, "\n"))
	shell.Dir, shell.Env = dir, append(os.Environ(), "PATH="+dir+":"+os.Getenv("PATH"))
	if output, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%q: %v\n%s", commands, err, rig.Tail(string(output)))
	}
}

//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"contractgateway/internal/testing/e2e/audit"
	"contractgateway/internal/testing/e2e/clients"
	"contractgateway/internal/testing/e2e/rig"
)

// The tests in this file run without a gateway. They check that the test harness works, and that its checks fail
// when they should.

func TestHarnessSeesClientsThatBypassTheGateway(t *testing.T) {
	t.Parallel()
	kafka := rig.Shared(t)
	direct := clients.Connection{Bootstrap: kafka.Brokers[0].Addr(rig.Plaintext)}
	sent := newOrders(1000, 0.05)
	for _, client := range clients.All {
		t.Run(client.Name, func(t *testing.T) {
			topic := rig.Name("unguarded")
			kafka.CreateTopic(t, topic, 3, nil)
			produced := produce(t, client, clients.ProduceJob{Connection: direct, Topic: topic, Records: slices.Values(sent)})
			report := audit.Compare(sent, kafka.Read(t, topic), nil)
			if len(report.Problems) != 1 || len(report.Problems[audit.Leaked]) != countWanted(sent, audit.DeadLettered) {
				t.Errorf("the audit should find each bad record in the topic, and nothing else: %v", report.Err())
			}
			for _, broker := range kafka.Brokers {
				if addr := broker.Addr(rig.Plaintext); !slices.Contains(produced.Dialled, addr) {
					t.Errorf("the client reports dialling %v, without %s", produced.Dialled, addr)
				}
			}
		})
	}
}

func TestHarnessDisruptsASecuredCluster(t *testing.T) {
	t.Parallel()
	authority := rig.NewAuthority(t)
	kafka := rig.StartCluster(t, rig.ClusterOptions{
		Version:             rig.OldestKafka,
		DedicatedController: true,
		Users:               map[string]string{"writer": "writer-secret"},
		TLS:                 authority,
		// A killed broker can rejoin the cluster only after its session has expired.
		Properties: map[string]string{"broker.session.timeout.ms": "4000", "broker.heartbeat.interval.ms": "250"},
	})
	first := kafka.Brokers[0]
	sent := newOrders(30, 0)
	kafka.CreateTopic(t, "open", 1, nil)
	kafka.CreateTopic(t, "closed", 1, nil)
	_, err := kafka.Admin.CreateACLs(t.Context(), kadm.NewACLs().ResourcePatternType(kadm.ACLPatternLiteral).
		Topics("open").Allow("User:writer").Operations(kadm.OpWrite))
	rig.Must(t, err)

	var job clients.ProduceJob
	for i, client := range clients.All {
		job = clients.ProduceJob{Topic: "open", Records: slices.Values(sent[i*10:][:10]), Connection: clients.Connection{
			Bootstrap: kafka.Bootstrap(rig.SASLTLS), CAFile: authority.CertFile,
			Mechanism: []string{"SCRAM-SHA-512", "PLAIN"}[i%2], User: "writer", Password: "writer-secret",
		}}
		produce(t, client, job)
	}
	job.Topic = "closed"
	outcome, err := clients.Kcat.Produce(rig.Context(t), job)
	rig.Must(t, err)
	if len(outcome.Failures) == 0 || !strings.Contains(outcome.Failures[0].Message, "authorization failed") {
		t.Errorf("writing without the permission gave %+v, want a refusal", outcome.Failures)
	}

	first.Kill(t)
	first.Start(t)
	second := kafka.AddBroker(t)
	_, err = kafka.Admin.CreateTopic(t.Context(), 1, 2, nil, "replicated")
	rig.Must(t, err)
	before := kafka.Leaders(t, "replicated")
	kafka.MoveLeaders(t, "replicated")
	if after := kafka.Leaders(t, "replicated"); slices.Equal(before, after) {
		t.Errorf("the leaders are still %v", after)
	}
	second.Freeze(t)
	second.Stop(t)
	rig.Must(t, audit.Compare(sent, kafka.Read(t, "open"), nil).Err())
}

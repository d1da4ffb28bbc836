//go:build e2e

package e2e

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"contractgateway/internal/testing/e2e/audit"
	"contractgateway/internal/testing/e2e/rig"
)

// After the enforce_from date, every topic needs a contract. A record from a Streams job or a connector must then
// either be written to the topic or be reported to its producer as failed.
func TestStateIsNeverDivertedSilently(t *testing.T) {
	t.Parallel()
	kafka, name := rig.Shared(t), rig.Name("app")
	changelog := name + "-counts-changelog"
	gateway := kafka.StartGateway(t, rig.GatewayOptions{
		Config:    "defaults: {enforce_from: 2020-01-01}",
		Contracts: map[string]string{"counts.yaml": "{topic: " + changelog + ", version: 1, owner: jobs, fields: {count: integer}}"},
	})
	sent := []audit.Record{{Key: []byte("state"), Value: []byte{0, 0, 0, 0, 0, 0, 0, 7}}}

	for topic, code := range map[string]string{changelog: "missing_version", name + ".inventory.customers": "no_contract"} {
		kafka.CreateTopic(t, topic, 1, nil)
		r := fixture{kafka, gateway, topic}
		if err := sendBatch(t, r.franz(t), sent); !errors.Is(err, kerr.InvalidRecord) {
			t.Errorf("producing to %s gave %v, want INVALID_RECORD", topic, err)
			continue
		}
		letters := kafka.Read(t, r.deadLetterTopic())
		checkKeys(t, letters, sent)
		if len(letters) == 1 && header(letters[0], "gateway.code") != code {
			t.Errorf("the dead letter of %s has the headers %q, want the code %s", topic, letters[0].Headers, code)
		}
	}
	for _, topic := range []string{name + "-connect-cluster-offsets", "schemahistory." + name, name + ".heartbeats"} {
		kafka.CreateTopic(t, topic, 1, nil)
		rig.Must(t, sendBatch(t, fixture{kafka, gateway, topic}.franz(t), sent))
		checkKeys(t, kafka.Read(t, topic), sent)
	}
}

//go:build e2e

package manual

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/testing/e2e/clients"
	"contractgateway/internal/testing/e2e/rig"
)

// The gateway runs with on_violation: reject, so that the test can also check that each example program reports a
// rejected record.
func TestProducers(t *testing.T) {
	t.Parallel()
	jars, err := rig.KafkaClasspath(rig.NewestKafka)
	rig.Must(t, err)
	python, err := rig.InstallPython("confluent-kafka==" + clients.ConfluentKafkaVersion)
	rig.Must(t, err)
	node, err := rig.InstallNode("kafkajs@" + clients.KafkaJSVersion)
	rig.Must(t, err)

	kafka := rig.StartCluster(t, rig.ClusterOptions{})
	kafka.CreateTopic(t, "orders", 1, nil)
	gateway := kafka.StartGateway(t, rig.GatewayOptions{
		Contracts: map[string]string{"orders.yaml": readPage(t, "README.md").Under("a-contract-of-your-own")[0].Text},
		Config:    "defaults: {on_violation: reject}",
	})
	reader := NewReader(t, []string{"PYTHONPATH=" + python, "NODE_PATH=" + node}, shownKafka, gateway.Addr, "http://"+shownHTTP, gateway.URL)
	page := readPage(t, "docs/guides/producers.md")

	for sent, p := range []struct{ anchor, run, refusal string }{
		{"java", fmt.Sprintf("java '%s' Checkout.java", strings.Join(rig.JavaArgs(jars), "' '")), "(owner: payments): status"},
		{"python", "python3 checkout.py", "failed to validate record"},
		{"go", fmt.Sprintf("go run -C '%s' '%s'", rig.Root(t), filepath.Join(reader.Dir, "checkout.go")), "INVALID_RECORD"},
		{"node", "node checkout.js", "failed the validation"},
		{"curl", "", `"status":422`},
	} {
		run := func(snippet Block) error {
			if err := reader.Try(snippet); err != nil || p.run == "" {
				return err
			}
			return reader.Try(shellBlock(p.run))
		}
		snippet := page.Under(p.anchor)[0]
		rig.Must(t, run(snippet))
		snippet.Text = strings.Replace(snippet.Text, "paid", "lost", 1)
		if err := run(snippet); err == nil || !strings.Contains(err.Error(), p.refusal) {
			t.Fatalf("%s, with a bad record: %v", p.anchor, err)
		}

		written, letters := kafka.Read(t, "orders"), kafka.Read(t, "dead-letter.orders")
		if len(written) != sent+1 || len(letters) != sent+1 {
			t.Fatalf("after %s there are %d records and %d dead letters, want %d of each", p.anchor, len(written), len(letters), sent+1)
		}
		var order struct{ Status string }
		if err := json.Unmarshal(written[sent].Value, &order); err != nil || order.Status != "paid" || string(written[sent].Key) != "1" {
			t.Errorf("%s sent %s under the key %s: %v", p.anchor, written[sent].Value, written[sent].Key, err)
		}
		if !slices.ContainsFunc(letters[sent].Headers, func(h kgo.RecordHeader) bool { return h.Key == "gateway.producer" && string(h.Value) == "checkout" }) {
			t.Errorf("the dead letter of %s has the headers %s", p.anchor, letters[sent].Headers)
		}
	}
}

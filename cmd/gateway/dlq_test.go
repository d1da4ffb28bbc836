//go:build unix

package main

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/transport/kafka/embedded"
)

// TestCommandsThatReadKafka adds the script command `produce BROKER TOPIC FILE`, where
// each line of the file holds a record's version (a dash for none) and its value.
func TestCommandsThatReadKafka(t *testing.T) {
	broker, err := embedded.Start(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders", "clicks", "quiet"))
	if err != nil {
		t.Fatal(err)
	}
	defer broker.Close()
	output, stop := launch(t, nil, "HTTP: ", append([]string{
		"serve", "--brokers", broker.Addrs()[0], "--data", t.TempDir(), "--contracts", "testdata/dlq",
	}, freePorts...)...)
	defer stop()
	produce := func(ts *testscript.TestScript, _ bool, args []string) {
		client, err := kgo.NewClient(kgo.SeedBrokers(args[0]), kgo.DisableIdempotentWrite(), kgo.ProducerLinger(0), kgo.RecordDeliveryTimeout(time.Minute))
		ts.Check(err)
		defer client.Close()
		for line := range strings.Lines(ts.ReadFile(args[2])) {
			version, value, _ := strings.Cut(strings.TrimSpace(line), " ")
			record := &kgo.Record{Topic: args[1], Value: []byte(value)}
			if version != "-" {
				record.Headers = []kgo.RecordHeader{{Key: "contract-version", Value: []byte(version)}}
			}
			ts.Check(client.ProduceSync(t.Context(), record).FirstErr())
		}
	}
	// The script runs as a parallel subtest. Grouping it keeps the gateway running until the script has ended.
	t.Run("script", func(t *testing.T) {
		testscript.Run(t, testscript.Params{
			Files: []string{"testdata/dlq.txtar"},
			Cmds:  map[string]func(*testscript.TestScript, bool, []string){"status": requireStatus, "produce": produce},
			Setup: func(env *testscript.Env) error {
				ports := regexp.MustCompile(`clients: (\S+) +HTTP: (\S+)`).FindStringSubmatch(output)
				env.Setenv("KAFKA", broker.Addrs()[0])
				env.Setenv("PROXY", ports[1])
				env.Setenv("GATEWAY_SERVER", ports[2])
				return nil
			},
		})
	})
}

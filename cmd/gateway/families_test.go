package main

import (
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/server"
	"contractgateway/internal/state/catalog"
)

// TestFamiliesSunsetsAndRollbacks adds the script command `send VALUE TOPIC...`, which produces a record of version 1.
func TestFamiliesSunsetsAndRollbacks(t *testing.T) {
	gateway := startEmbedded(t, server.Options{Timing: catalog.Timing{Delay: time.Millisecond}})
	send := func(ts *testscript.TestScript, _ bool, args []string) {
		client, err := kgo.NewClient(kgo.SeedBrokers(gateway.Addr()), kgo.AllowAutoTopicCreation(), kgo.DisableIdempotentWrite(),
			kgo.MetadataMinAge(50*time.Millisecond), kgo.RecordDeliveryTimeout(time.Minute), kgo.RecordPartitioner(kgo.ManualPartitioner()))
		ts.Check(err)
		defer client.Close()
		for _, topic := range args[1:] {
			record := &kgo.Record{Topic: topic, Value: []byte(args[0]), Headers: []kgo.RecordHeader{{Key: "contract-version", Value: []byte("1")}}}
			ts.Check(client.ProduceSync(t.Context(), record).FirstErr())
		}
	}
	runScript(t, "testdata/families.txtar", gateway.HTTPAddr(), scriptCommands{"send": send})
}

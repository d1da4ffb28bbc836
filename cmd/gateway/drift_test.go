//go:build unix

package main

import (
	"context"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/server"
)

func TestDriftCommand(t *testing.T) {
	t.Parallel()
	gateway := startEmbedded(t, server.Options{})
	producer, err := kgo.NewClient(kgo.SeedBrokers(gateway.Addr()), kgo.ClientID("checkout"), kgo.AllowAutoTopicCreation())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(producer.Close)
	// produce implements the script command `produce TOPIC VALUE`.
	produce := func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(producer.ProduceSync(context.Background(), &kgo.Record{Topic: args[0], Value: []byte(args[1])}).FirstErr())
	}
	runScript(t, "testdata/drift.txtar", "http://"+gateway.HTTPAddr(), scriptCommands{"produce": produce})
}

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
	gateway, err := server.Start(t.Context(), server.Options{Embedded: true, Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(gateway.Close)
	producer, err := kgo.NewClient(kgo.SeedBrokers(gateway.Addr()), kgo.ClientID("checkout"), kgo.AllowAutoTopicCreation())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(producer.Close)
	// produce is `produce TOPIC VALUE`.
	produce := func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(producer.ProduceSync(context.Background(), &kgo.Record{Topic: args[0], Value: []byte(args[1])}).FirstErr())
	}
	testscript.Run(t, testscript.Params{
		Files: []string{"testdata/drift.txtar"},
		Cmds:  map[string]func(*testscript.TestScript, bool, []string){"status": requireStatus, "until": repeatUntil, "produce": produce},
		Setup: func(env *testscript.Env) error {
			env.Setenv("GATEWAY_SERVER", "http://"+gateway.HTTPAddr())
			return nil
		},
	})
}

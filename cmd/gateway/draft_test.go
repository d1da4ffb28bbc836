package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/server"
)

func TestDraftsFromAGatewayAndFromKafka(t *testing.T) {
	t.Parallel()
	gateway := startEmbedded(t, server.Options{})
	producer, err := kgo.NewClient(kgo.SeedBrokers(gateway.Addr()), kgo.AllowAutoTopicCreation(), kgo.ClientID("web"))
	if err != nil {
		t.Fatal(err)
	}
	defer producer.Close()
	if err := producer.ProduceSync(t.Context(),
		&kgo.Record{Topic: "clicks", Value: []byte(`{"page":"home"}`)},
		&kgo.Record{Topic: "clicks", Key: []byte("a tombstone")},
		&kgo.Record{Topic: "clicks", Value: []byte(`{"path":"home"}`), Headers: []kgo.RecordHeader{{Key: "Contract-Version", Value: []byte("v2")}}},
		&kgo.Record{Topic: "tenant.a", Value: []byte(`{"id":1}`)},
		&kgo.Record{Topic: "frames", Value: []byte{0xff, 0xd8}},
	).FirstErr(); err != nil {
		t.Fatal(err)
	}
	draft := func(args ...string) (int, string) {
		var output strings.Builder
		exit := run(t.Context(), append([]string{"draft", "--server", gateway.HTTPAddr()}, args...), nil, &output, &output)
		return exit, output.String()
	}
	stored := func(args ...string) bool { exit, _ := draft(args...); return exit == 0 }
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if stored("--live", "frames") && stored("--live", "tenant.a") && stored("--live", "clicks", "--version", "2") {
			break
		}
	}

	var output strings.Builder
	family := filepath.Join(t.TempDir(), "tenants.yaml")
	if err := os.WriteFile(family, []byte("topic: 'tenant.*'\nversion: 1\nowner: o\nfields: {id: integer}\npolicy: {default_version: 1}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if exit := run(t.Context(), []string{"apply", "--server", gateway.HTTPAddr(), family}, nil, &output, &output); exit != 0 {
		t.Fatalf("the family cannot be applied: %s", &output)
	}

	dir := t.TempDir()
	for _, test := range []struct {
		args []string
		exit int
		want []string
	}{
		{[]string{"--live", "clicks"}, 0, []string{"have versions 1, 2", "Producers: web", "version: 2\n", "path: string", "default_version: 1"}},
		{[]string{"--live", "clicks", "--version", "1", "--owner", "growth"}, 0, []string{"from 1 record", "owner: growth", "page: string"}},
		{[]string{"--live", "clicks", "--version", "3"}, 2, []string{"choose one of: 1, 2"}},
		{[]string{"--live", "click"}, 2, []string{"no records of topic `click`"}},
		{[]string{"--topic", "clicks", "--brokers", gateway.Addr(), "--version", "1"}, 0, []string{"from 1 record", "page: string", "default_version: 1"}},
		{[]string{"--all", "--out", dir}, 0, []string{"clicks.v1.yaml", "clicks.v2.yaml", "frames.v1.yaml"}},
	} {
		exit, output := draft(test.args...)
		for _, want := range test.want {
			if exit != test.exit || !strings.Contains(output, want) {
				t.Errorf("draft %v: want exit status %d and %q, got %d and:\n%s", test.args, test.exit, want, exit, output)
			}
		}
	}
	if text, _ := os.ReadFile(filepath.Join(dir, "frames.v1.yaml")); !strings.Contains(string(text), "format: opaque") {
		t.Errorf("the draft of frames is:\n%s", text)
	}
	if _, err := os.Stat(filepath.Join(dir, "tenant.a.v1.yaml")); err == nil {
		t.Error("a member of a family was drafted")
	}
	if exit := run(t.Context(), []string{"apply", "--server", gateway.HTTPAddr(), dir}, nil, &output, &output); exit != 0 {
		t.Errorf("the drafts cannot be applied: %s", &output)
	}

	if exit := run(t.Context(), []string{"retire", "--server", gateway.HTTPAddr(), "--force", "clicks", "2"}, nil, &output, &output); exit != 0 {
		t.Fatalf("version 2 cannot be retired: %s", &output)
	}
	exit, text := draft("--all", "--out", t.TempDir())
	if exit != 0 || strings.Contains(text, "wrote") || !strings.Contains(text, "clicks has a contract, but none for version 2 (1 record)") {
		t.Errorf("a version that only a header names gives exit status %d and:\n%s", exit, text)
	}
}

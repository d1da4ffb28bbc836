package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/transport/kafka/embedded"
)

func FuzzKcatLines(f *testing.F) {
	f.Add([]byte(`{"key":"\u00e9\n","headers":["a",null,"b","\ud800"],"payload":"{}"}`))
	f.Add([]byte(`{"key":{"id":1},"headers":{"a":"1"},"payload":null}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		record, err := parseKcat(line)
		var decoded struct{ Key *string }
		isText := json.Unmarshal(line, &decoded) == nil && decoded.Key != nil && !strings.ContainsRune(*decoded.Key, utf8.RuneError)
		if err == nil && isText && string(record.Key) != *decoded.Key {
			t.Errorf("the key is %q, want %q", record.Key, *decoded.Key)
		}
	})
}

func TestCheckTopicOfAFamilyWithEventTypes(t *testing.T) {
	broker, err := embedded.Start(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders.eu"))
	if err != nil {
		t.Fatal(err)
	}
	defer broker.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.Addrs()...), kgo.DefaultProduceTopic("orders.eu"))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	record := func(key, event, value string) *kgo.Record {
		return &kgo.Record{Key: []byte(key), Value: []byte(value), Headers: []kgo.RecordHeader{{Key: "type", Value: []byte(event)}}}
	}
	file := filepath.Join(t.TempDir(), "orders.yaml")
	err = errors.Join(
		client.ProduceSync(t.Context(), record("1", "a", `{"n":1}`), record("x", "a", `{}`), record("2", "b", `{}`), record("3", "c", `{}`)).FirstErr(),
		os.WriteFile(file, []byte(`{topic: "orders.*", version: 1, owner: o, key: integer, event_type: {header: type}, policy: {default_version: 1},
 events: {a: {fields: {n: {type: integer, max_null: 1%}}}, b: {fields: {n: {type: integer, max_null: 2%}}}}}`), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	var output strings.Builder
	status := run(t.Context(), []string{"check", file, "--topic", "orders.eu", "--brokers", broker.Addrs()[0]}, nil, &output, &output)
	report := strings.Join(strings.Fields(output.String()), " ")
	for _, want := range []string{
		"(key) in a: wrong_type", "(headers).type: unknown_event", "a 2 1 1 b 1 1 0 (none) 1 0 1", "a n 0 of 1 0% 1% (met) b n 1 of 1 100% 2% (BREACHED)",
	} {
		if status != 1 || !strings.Contains(report, want) {
			t.Errorf("status %d, and no %q in:\n%s", status, want, &output)
		}
	}
}

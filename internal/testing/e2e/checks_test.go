//go:build e2e

package e2e

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/testing/e2e/audit"

	"contractgateway/internal/testing/e2e/rig"
)

// stored holds the records that Kafka has in a fixture's topic and in its dead-letter topic.
type stored struct {
	records, deadLetters []*kgo.Record
	repeats              int
}

// audit reads Kafka directly, and fails the test unless each sent record is in the topic where it belongs. It does
// not wait, because an acknowledged record must already be stored.
func (r fixture) audit(t *testing.T, sent []audit.Record) stored {
	t.Helper()
	s := stored{records: r.kafka.Read(t, r.topic), deadLetters: r.kafka.Read(t, r.deadLetterTopic())}
	report := audit.Compare(sent, s.records, s.deadLetters)
	rig.Must(t, report.Err())
	s.repeats = report.Repeats
	return s
}

// A verdict holds the headers of a dead letter whose record has exactly one violation.
type verdict struct{ owner, outcome, code, field string }

var (
	divertedTotal = verdict{owner: "payments", outcome: "diverted", code: "wrong_type", field: "total"}
	rejectedTotal = verdict{owner: "payments", outcome: "rejected", code: "wrong_type", field: "total"}
)

// checkDeadLetters requires at least one dead letter. Every dead letter must have the wanted verdict, and must
// keep the headers that its record was sent with.
func (r fixture) checkDeadLetters(t *testing.T, letters []*kgo.Record, want verdict, sentHeaders ...kgo.RecordHeader) {
	t.Helper()
	if len(letters) == 0 {
		t.Fatal("there are no dead letters")
	}
	for _, letter := range letters {
		var violations []struct{ Code, Field string }
		text := header(letter, "gateway.violations")
		if err := json.Unmarshal([]byte(text), &violations); err != nil || len(violations) != 1 {
			t.Fatalf("dead letter %s: gateway.violations is %q, want an array of one", letter.Key, text)
		}
		got := verdict{header(letter, "gateway.owner"), header(letter, "gateway.outcome"), violations[0].Code, violations[0].Field}
		if got != want {
			t.Fatalf("dead letter %s says %+v, want %+v", letter.Key, got, want)
		}
		if header(letter, "gateway.topic") != r.topic || header(letter, "gateway.code") != want.code {
			t.Fatalf("dead letter %s has the headers %q, want topic %s and code %s", letter.Key, letter.Headers, r.topic, want.code)
		}
		own := slices.DeleteFunc(slices.Clone(letter.Headers), func(h kgo.RecordHeader) bool {
			return strings.HasPrefix(h.Key, "gateway.")
		})
		checkHeaders(t, letter.Key, own, sentHeaders)
	}
}

func checkHeaders(t *testing.T, key []byte, got, want []kgo.RecordHeader) {
	t.Helper()
	if len(got)+len(want) > 0 && !reflect.DeepEqual(got, want) {
		t.Fatalf("record %s has the headers %q, want %q", key, got, want)
	}
}

func header(record *kgo.Record, name string) string {
	for _, h := range record.Headers {
		if h.Key == name {
			return string(h.Value)
		}
	}
	return ""
}

// checkDialled requires that a client reached every broker through the gateway,
// and tried no other address.
func (r fixture) checkDialled(t *testing.T, dialled []string) {
	t.Helper()
	for _, addr := range dialled {
		if !r.gateway.Serves(addr) {
			t.Errorf("the client dialled %s, which is not the gateway", addr)
		}
	}
	for _, broker := range r.kafka.Brokers {
		if addr := r.gateway.BrokerAddr(broker.ID); !slices.Contains(dialled, addr) {
			t.Errorf("the client dialled %v, but not %s for broker %d", dialled, addr, broker.ID)
		}
	}
}

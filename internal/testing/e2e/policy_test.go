//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/server/demo/orders"
	"contractgateway/internal/testing/e2e/audit"
	"contractgateway/internal/testing/e2e/rig"
)

// withValues returns the records with each value passed through change.
func withValues(records []audit.Record, change func([]byte) []byte) []audit.Record {
	records = slices.Clone(records)
	for i := range records {
		records[i].Value = change(records[i].Value)
	}
	return records
}

func addUnknownFields(order []byte) []byte {
	order = bytes.Replace(order, []byte(`"ship":{`), []byte(`"ship":{"floor":3,`), 1)
	return slices.Concat(order[:len(order)-1], []byte(`,"debug":{"trace":[1,"}"]}}`))
}

func TestStripRemovesUnknownFields(t *testing.T) {
	t.Parallel()
	r := newFixture(t, ordersContract("unknown_fields: strip"), 1)
	want := newOrders(200, 0.1)
	sent := withValues(want, addUnknownFields)
	rig.Must(t, sendBatch(t, r.franz(t), sent, versionOne...))

	for i := range want {
		if want[i].Want == audit.DeadLettered {
			want[i] = sent[i] // a dead letter is never stripped
		}
	}
	r.checkDeadLetters(t, r.audit(t, want).deadLetters, divertedTotal, versionOne...)
}

// wantValues requires that the topic holds exactly these record values, in order.
func (r fixture) wantValues(t *testing.T, topic string, want ...string) {
	t.Helper()
	var got []string
	for _, record := range r.kafka.Read(t, topic) {
		got = append(got, string(record.Value))
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s holds %q, want %q", topic, got, want)
	}
}

func recordsWithValues(values ...string) (records []audit.Record) {
	for _, value := range values {
		records = append(records, audit.Record{Value: []byte(value)})
	}
	return records
}

func TestAVersionKeepsItsPolicyBesideANewerOneAndUnderAnOverride(t *testing.T) {
	t.Parallel()
	kafka, topic, restricted := rig.Shared(t), rig.Name("people"), rig.Name("restricted")
	kafka.CreateTopic(t, topic, 1, nil)
	head := "topic: " + topic + "\nowner: hr\nfields: {id: integer}\n"
	r := fixture{kafka, kafka.StartGateway(t, rig.GatewayOptions{Contracts: map[string]string{
		"v1.yaml": head + "version: 1\npolicy: {unknown_fields: strip, on_violation: reject, dead_letter_topic: " + restricted + "}\n",
		"v2.yaml": head + "version: 2\n",
	}}), topic}
	const good, bad = `{"id":1,"ssn":"1"}`, `{"id":"x","ssn":"1"}`

	rig.Must(t, sendBatch(t, r.franz(t), recordsWithValues(good), versionOne...))
	if err := sendBatch(t, r.franz(t), recordsWithValues(bad), versionOne...); !errors.Is(err, kerr.InvalidRecord) {
		t.Errorf("a bad record of version 1 gave %v, want INVALID_RECORD", err)
	}
	rig.Must(t, sendBatch(t, r.franz(t), recordsWithValues(`{"id":2,"city":"a"}`, `{"id":"y"}`), kgo.RecordHeader{Key: "contract-version", Value: []byte("2")}))
	r.wantValues(t, topic, `{"id":1}`, `{"id":2,"city":"a"}`)
	r.wantValues(t, restricted, bad)
	r.wantValues(t, r.deadLetterTopic(), `{"id":"y"}`)

	rig.Must(t, checkCommand(rig.Context(t), r.gateway, 0, "`strip` goes on for "+topic, "override", topic, "--mode", "observe", "--for", "1h", "--reason", "a test"))
	rig.Eventually(t, "the override", func(context.Context) error { return sendBatch(t, r.franz(t), recordsWithValues(bad), versionOne...) })
	rig.Must(t, sendBatch(t, r.franz(t), recordsWithValues(good), versionOne...))
	r.wantValues(t, topic, `{"id":1}`, `{"id":2,"city":"a"}`, `{"id":"x"}`, `{"id":1}`)
	rig.Must(t, checkCommand(rig.Context(t), r.gateway, 0, "mode off also stops `strip`", "override", topic, "--mode", "off", "--for", "1h", "--reason", "a test"))
}

func TestARecordIsNeverRewrittenAgainstItsOwnSchema(t *testing.T) {
	t.Parallel()
	r := newFixture(t, "topic: t\nversion: 1\nowner: hr\npolicy: {unknown_fields: strip}\n"+
		"fields: {schema: {type: any, nullable: true}, payload: {type: object, fields: {id: {type: integer, aliases: [number]}}}}\n", 1)
	const (
		schemaID = "\x00\x00\x00\x00\x07"
		wrapper  = `{"schema":{"type":"struct","fields":[{"field":"ssn","type":"string"}]},"payload":`
	)
	unsafe := []string{
		schemaID + `{"payload":{"number":1}}`, schemaID + `{"payload":{"id":1,"ssn":"1"}}`,
		wrapper + `{"number":1}}`, wrapper + `{"id":1,"ssn":"1"}}`,
	}
	rig.Must(t, sendBatch(t, r.franz(t), recordsWithValues(append(unsafe, schemaID+`{"payload":{"id":1}}`, `{"payload":{"number":2,"ssn":"1"}}`)...), versionOne...))
	r.wantValues(t, r.topic, schemaID+`{"payload":{"id":1}}`, `{"payload":{"id":2}}`)
	r.wantValues(t, r.deadLetterTopic(), unsafe...)
	rig.Must(t, checkCommand(rig.Context(t), r.gateway, 1, "0 records published\n  4 left for a later replay:\n    2 unsafe_rewrite: ", "dlq", "replay", r.topic))
}

func TestTombstones(t *testing.T) {
	t.Parallel()
	t.Run("pass without a header", func(t *testing.T) {
		r := newFixture(t, orders.Contract, 1)
		sent := []audit.Record{
			{Key: []byte("before")},
			{Key: []byte("no header"), Value: newOrders(1, 0)[0].Value, Want: audit.DeadLettered},
			{Key: []byte("after")},
		}
		rig.Must(t, sendBatch(t, r.franz(t), sent))
		r.checkDeadLetters(t, r.audit(t, sent).deadLetters, verdict{"payments", "diverted", "missing_version", ""})
	})
	t.Run("can be forbidden", func(t *testing.T) {
		r := newFixture(t, ordersContract("tombstones: forbid"), 1)
		sent := append(newOrders(3, 0), audit.Record{Key: []byte("deleted"), Want: audit.DeadLettered})
		rig.Must(t, sendBatch(t, r.franz(t), sent, versionOne...))
		r.audit(t, sent)
	})
}

func TestConfluentPrefixIsSkippedAndForwarded(t *testing.T) {
	t.Parallel()
	r := newFixture(t, orders.Contract, 1)
	sent := withValues(newOrders(200, 0.1), func(order []byte) []byte { return slices.Concat([]byte{0, 0, 0, 1, 200}, order) })
	rig.Must(t, sendBatch(t, r.franz(t), sent, versionOne...))
	r.checkDeadLetters(t, r.audit(t, sent).deadLetters, divertedTotal, versionOne...)
}

func TestUnenforcedRecordsAreWrittenUnchanged(t *testing.T) {
	t.Parallel()
	sent := allInTopic(withValues(newOrders(100, 0.2), addUnknownFields))
	sent = append(sent, audit.Record{Key: []byte("binary"), Value: []byte("\xff\x00{\n")})
	for name, test := range map[string]struct {
		contract string
		headers  []kgo.RecordHeader
	}{
		"observe": {ordersContract("mode: observe", "unknown_fields: strip", "on_violation: reject"), versionOne},
		"off":     {ordersContract(`mode: "off"`, "unknown_fields: forbid"), versionOne},
		"opaque":  {"topic: images\nversion: 1\nowner: media\nformat: opaque\nfreshness: {every: 1h}\n", nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t, test.contract, 1)
			rig.Must(t, sendBatch(t, r.franz(t), sent, test.headers...))
			r.audit(t, sent)
		})
	}
}

func TestBadRecordFailsItsTransaction(t *testing.T) {
	t.Parallel()
	r := newFixture(t, orders.Contract, 1)
	client := r.franz(t, kgo.TransactionalID(rig.Name("checkout")))
	good, bad := newOrders(20, 0), newOrders(20, 1)[10:11]

	rig.Must(t, client.BeginTransaction())
	rig.Must(t, sendBatch(t, client, good[:5], versionOne...))
	if err := sendBatch(t, client, slices.Concat(good[5:10], bad), versionOne...); !errors.Is(err, kerr.InvalidRecord) {
		t.Fatalf("a batch with a bad record gave %v, want INVALID_RECORD", err)
	}
	rig.Must(t, client.EndTransaction(rig.Context(t), kgo.TryAbort))

	committed := good[11:]
	rig.Must(t, client.BeginTransaction())
	rig.Must(t, sendBatch(t, client, committed, versionOne...))
	rig.Must(t, client.EndTransaction(rig.Context(t), kgo.TryCommit))

	// The rejected batch is not in the log at all, not even as part of the aborted transaction.
	checkKeys(t, r.kafka.Read(t, r.topic), slices.Concat(good[:5], committed))
	checkKeys(t, r.kafka.Read(t, r.topic, kgo.FetchIsolationLevel(kgo.ReadCommitted())), committed)
	letters := r.kafka.Read(t, r.deadLetterTopic())
	checkKeys(t, letters, bad)
	r.checkDeadLetters(t, letters, rejectedTotal, versionOne...)
}

func checkKeys(t *testing.T, got []*kgo.Record, want []audit.Record) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a *kgo.Record, b audit.Record) bool { return bytes.Equal(a.Key, b.Key) }) {
		t.Errorf("got %d records, want exactly the %d from the key %s on", len(got), len(want), want[0].Key)
	}
}

func TestClientsCannotWriteToTheGatewaysTopics(t *testing.T) {
	t.Parallel()
	r := newFixture(t, orders.Contract, 1)
	// Diverting a record ensures that both the ledger and the dead-letter topic exist.
	rig.Must(t, sendBatch(t, r.franz(t), newOrders(20, 0.5), versionOne...))

	for _, topic := range []string{"_gateway.ledger", r.deadLetterTopic()} {
		stray := audit.Record{Key: []byte("stray"), Value: newOrders(1, 0)[0].Value}
		r.topic = topic
		err := sendBatch(t, r.franz(t), []audit.Record{stray}, versionOne...)
		if refusal := new(kerr.Error); !errors.As(err, &refusal) || refusal.Retriable {
			t.Errorf("producing to %s gave %v, want a final refusal", topic, err)
		}
		records := r.kafka.Read(t, topic)
		if len(records) == 0 {
			t.Errorf("%s lacks the gateway's own records", topic)
		}
		if slices.ContainsFunc(records, func(record *kgo.Record) bool { return bytes.Equal(record.Key, stray.Key) }) {
			t.Errorf("the client's record is in %s", topic)
		}
	}
}

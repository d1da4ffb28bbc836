//go:build e2e

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/server/demo/orders"
	"contractgateway/internal/testing/e2e/audit"
	"contractgateway/internal/testing/e2e/clients"
	"contractgateway/internal/testing/e2e/rig"
)

func TestGoodOrdersAreWrittenAndBadOnesAreDeadLettered(t *testing.T) {
	t.Parallel()
	sent := newOrders(100_000, 0.01)
	fixtures := newFixtures(t, rig.Shared(t), orders.Contract, 6, len(clients.All))
	for i, client := range clients.All {
		t.Run(client.Name, func(t *testing.T) {
			r := fixtures[i]
			outcome := produce(t, client, r.job(sent))

			got := r.audit(t, sent)
			r.checkDeadLetters(t, got.deadLetters, divertedTotal, versionOne...)
			r.checkDialled(t, outcome.Dialled)
			for _, record := range got.records {
				checkHeaders(t, record.Key, record.Headers, versionOne)
			}
			if idempotent := got.records[0].ProducerID >= 0; idempotent != (client.Name != clients.Kcat.Name) {
				t.Errorf("the stored producer id is %d, but Java and franz-go are idempotent, and kcat is not", got.records[0].ProducerID)
			}
			t.Logf("%d records were written; %d dead letters, of which %d repeat", len(got.records), len(got.deadLetters), got.repeats)
		})
	}
}

func TestJavaExceptionNamesOwnerAndField(t *testing.T) {
	t.Parallel()
	r := newFixture(t, ordersContract("on_violation: reject"), 1)
	sent := newOrders(1, 1)
	outcome, err := clients.Java.Produce(rig.Context(t), r.job(sent))
	rig.Must(t, err)

	if len(outcome.Failures) != 1 {
		t.Fatalf("the failures are %+v, want one", outcome.Failures)
	}
	exception := outcome.Failures[0].Message
	t.Log(exception)
	for _, want := range []string{"InvalidRecordException", "payments", "total"} {
		if !strings.Contains(exception, want) {
			t.Errorf("the exception lacks %q", want)
		}
	}
	r.checkDeadLetters(t, r.audit(t, sent).deadLetters, rejectedTotal, versionOne...)
}

func TestEarthquakesAreWrittenByteForByte(t *testing.T) {
	t.Parallel()
	shared := filepath.Join(rig.Root(t), "..", "shared")
	if _, err := os.Stat(shared); errors.Is(err, fs.ErrNotExist) {
		t.Skip("the corpus is not beside the repository")
	}
	corpus, err := os.ReadFile(filepath.Join(shared, "corpus", "earthquakes.ndjson"))
	rig.Must(t, err)
	contract, err := os.ReadFile("testdata/earthquakes.yaml")
	rig.Must(t, err)

	var sent []audit.Record
	for line := range bytes.Lines(corpus) {
		sent = append(sent, audit.Record{Key: []byte(strconv.Itoa(len(sent))), Value: bytes.TrimSuffix(line, []byte("\n"))})
	}
	// One event with an impossible magnitude proves that the contract is enforced.
	impossible := bytes.Replace(sent[0].Value, []byte(`"mag":`), []byte(`"mag":99`), 1)
	sent = append(sent, audit.Record{Key: []byte("impossible"), Value: impossible, Want: audit.DeadLettered})

	r := newFixture(t, string(contract), 3)
	produce(t, clients.FranzGo, r.job(sent))
	got := r.audit(t, sent)
	if len(got.records) != 1707 {
		t.Errorf("%d events were written, want 1707", len(got.records))
	}
	r.checkDeadLetters(t, got.deadLetters, verdict{"seismology", "diverted", "constraint", "properties.mag"}, versionOne...)
}

func TestEveryCodecWithEveryAcks(t *testing.T) {
	t.Parallel()
	type setting struct {
		client      clients.Client
		codec, acks string
	}
	var settings []setting
	for _, codec := range clients.Codecs {
		// Each library frames compressed data differently, so every library runs with every codec. They all handle
		// acks alike, so only franz-go runs with every acks value.
		settings = append(settings, setting{clients.Java, codec, "all"}, setting{clients.Kcat, codec, "all"})
		for _, acks := range []string{"0", "1", "all"} {
			settings = append(settings, setting{clients.FranzGo, codec, acks})
		}
	}
	// With 2% bad records, about half of the 16 KB batches hold only good records.
	sent := newOrders(1000, 0.02)
	fixtures := newFixtures(t, rig.Shared(t), orders.Contract, 1, len(settings))

	for i, s := range settings {
		t.Run(fmt.Sprintf("%s/%s/acks=%s", s.client.Name, s.codec, s.acks), func(t *testing.T) {
			r := fixtures[i]
			job := r.job(sent)
			job.Codec, job.Acks, job.BatchBytes = s.codec, s.acks, 16<<10
			produce(t, s.client, job)
			if s.acks != "all" {
				r.kafka.AwaitRecords(t, r.topic, countWanted(sent, audit.InTopic))
				r.kafka.AwaitRecords(t, r.deadLetterTopic(), countWanted(sent, audit.DeadLettered))
			}

			got := r.audit(t, sent)
			r.checkDeadLetters(t, got.deadLetters, divertedTotal, versionOne...)
			if !slices.ContainsFunc(got.records, func(record *kgo.Record) bool {
				return clients.Codecs[record.Attrs.CompressionType()] == s.codec
			}) {
				t.Errorf("no batch is stored with the codec %s", s.codec)
			}
		})
	}
}

func TestBatchesOfOnlyBadRecords(t *testing.T) {
	t.Parallel()
	const batchSize = 10
	good, bad := newOrders(70, 0), newOrders(70, 1)
	for name, options := range map[string][]kgo.Opt{"idempotent": nil, "plain": {kgo.DisableIdempotentWrite()}} {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t, orders.Contract, 1)
			client := r.franz(t, options...)
			var sent []audit.Record
			for _, source := range [][]audit.Record{bad, good, bad, bad, good, good, bad} {
				batch := source[len(sent):][:batchSize]
				rig.Must(t, sendBatch(t, client, batch, versionOne...))
				sent = append(sent, batch...)
			}
			got := r.audit(t, sent)
			r.checkDeadLetters(t, got.deadLetters, divertedTotal, versionOne...)
			checkOneEpoch(t, got.records)
		})
	}
}

// checkOneEpoch fails the test if the producer changed its id or epoch. Clients do that to recover from a gap in
// their sequence numbers, and it can duplicate records.
func checkOneEpoch(t *testing.T, records []*kgo.Record) {
	t.Helper()
	for _, record := range records {
		if record.ProducerID != records[0].ProducerID || record.ProducerEpoch > 0 {
			t.Fatalf("record %s has producer %d and epoch %d, want %d and its first epoch",
				record.Key, record.ProducerID, record.ProducerEpoch, records[0].ProducerID)
		}
	}
}

// This test does not run in parallel with others, because a single producer's timeout must cover four starts of
// the gateway.
func TestIdempotentProducerOutlivesKilledGateways(t *testing.T) {
	const chunk = 10_000
	r := newFixture(t, orders.Contract, 3)
	sent := newOrders(4*chunk, 0.05)

	job := r.job(nil)
	var interrupted int
	job.Records = func(yield func(audit.Record) bool) {
		for i, record := range sent {
			if i > 0 && i%chunk == 0 {
				// Kill the gateway after it has forwarded part of the current chunk of records.
				r.kafka.AwaitRecords(t, r.topic, countWanted(sent[:i-chunk*9/10], audit.InTopic))
				r.gateway.Kill(t)
				interrupted += countWanted(sent[:i], audit.InTopic) - r.kafka.AwaitRecords(t, r.topic, 0)
				r.gateway.Start(t)
			}
			if !yield(record) {
				return
			}
		}
	}
	outcome := produce(t, clients.Java, job)

	got := r.audit(t, sent)
	r.checkDeadLetters(t, got.deadLetters, divertedTotal, versionOne...)
	r.checkDialled(t, outcome.Dialled)
	checkOneEpoch(t, got.records)
	ids := map[string]bool{}
	for _, letter := range got.deadLetters {
		ids[header(letter, "gateway.id")] = true
	}
	if want := countWanted(sent, audit.DeadLettered); len(ids) != want {
		t.Errorf("%d bad records have %d values of gateway.id", want, len(ids))
	}
	if interrupted == 0 {
		t.Error("no kill found records on their way, so the test shows nothing")
	}
	t.Logf("the kills interrupted %d records; %d dead letters repeat", interrupted, got.repeats)
}

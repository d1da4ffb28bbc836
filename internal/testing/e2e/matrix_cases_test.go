//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/testing/e2e/audit"
	"contractgateway/internal/testing/e2e/clients"
	"contractgateway/internal/testing/e2e/rig"
)

// Each pattern describes a batch, with g for a good record and B for a bad record.
const cleanPattern, mixedPattern, badPattern = "gggg", "gBgg", "BBBB"

var matrixValues = map[rune][]audit.Record{'g': newOrders(4, 0), 'B': newOrders(4, 1)}

// An attempt is a record together with the result that its producer reported.
type attempt struct {
	clients.Message
	bad bool
	ack clients.Ack
}

func (a attempt) acknowledged() bool { return a.ack.Error == "" }

func (m *matrixRow) open(t *testing.T, r fixture, p clients.Producer) {
	t.Helper()
	p.Topic, p.Codec, p.SendSize = r.topic, cmp.Or(p.Codec, "none"), len(cleanPattern)
	rig.Must(t, m.session.Open(p))
}

// send sends one batch to partition 0. If partitions are given, each record goes to its own entry in that list. An
// error from the producer itself counts as a failure of every record.
func (m *matrixRow) send(t *testing.T, pattern string, partitions ...int32) []attempt {
	t.Helper()
	attempts, messages := make([]attempt, len(pattern)), make([]clients.Message, len(pattern))
	for i, kind := range pattern {
		m.keys++
		messages[i] = clients.Message{Key: strconv.Itoa(m.keys), Value: string(matrixValues[kind][i].Value)}
		if partitions != nil {
			messages[i].Partition = partitions[i]
		}
		attempts[i] = attempt{Message: messages[i], bad: kind == 'B'}
	}
	acks, err := m.session.Send(messages)
	for i := range attempts {
		if err != nil {
			attempts[i].ack.Error = err.Error()
		} else {
			attempts[i].ack = acks[i]
		}
	}
	if i := slices.IndexFunc(attempts, func(a attempt) bool { return !a.acknowledged() }); i >= 0 && !strings.Contains(pattern, "B") {
		t.Logf("a clean batch failed: %s", attempts[i].ack.Error)
	}
	return attempts
}

func allAcknowledged(attempts []attempt) bool {
	return !slices.ContainsFunc(attempts, func(a attempt) bool { return !a.acknowledged() })
}

func mustAcknowledge(t *testing.T, attempts []attempt) []attempt {
	t.Helper()
	for _, a := range attempts {
		if !a.acknowledged() {
			t.Fatalf("record %s failed: %s", a.Key, a.ack.Error)
		}
	}
	return attempts
}

func mustRefuse(t *testing.T, attempts []attempt) []attempt {
	t.Helper()
	if slices.ContainsFunc(attempts, attempt.acknowledged) {
		t.Fatalf("the batch from record %s on was not refused as a whole", attempts[0].Key)
	}
	return attempts
}

// expectedRecords lists the records that Kafka must hold: each bad record as a dead letter, and each acknowledged
// good record in the topic. An audit reports any other stored record as never sent.
func expectedRecords(attempts []attempt) (records []audit.Record) {
	for _, a := range attempts {
		record := audit.Record{Key: []byte(a.Key), Value: []byte(a.Value)}
		if a.bad {
			record.Want = audit.DeadLettered
		}
		if a.bad || a.acknowledged() {
			records = append(records, record)
		}
	}
	return records
}

// among returns the stored records whose keys belong to the attempts.
func among(records []*kgo.Record, attempts []attempt) []*kgo.Record {
	return slices.DeleteFunc(slices.Clone(records), func(record *kgo.Record) bool {
		return !slices.ContainsFunc(attempts, func(a attempt) bool { return a.Key == string(record.Key) })
	})
}

// producers returns producer settings for each codec, with and without idempotence.
func (m *matrixRow) producers() (producers []clients.Producer) {
	for _, codec := range m.library.Codecs {
		producers = append(producers, clients.Producer{Codec: codec}, clients.Producer{Codec: codec, Idempotent: true})
	}
	return producers
}

// checkSettings requires that the stored records have the codec, idempotence and headers that their producer was
// configured with.
func checkSettings(t *testing.T, records []*kgo.Record, p clients.Producer) {
	t.Helper()
	for _, record := range records {
		codec, idempotent := clients.Codecs[record.Attrs.CompressionType()], record.ProducerID >= 0
		if codec != p.Codec || idempotent != p.Idempotent {
			t.Fatalf("record %s is stored with codec %s and producer id %d, but was sent with %+v", record.Key, codec, record.ProducerID, p)
		}
		checkHeaders(t, record.Key, record.Headers, versionOne)
	}
}

func (m *matrixRow) checkDiverting(t *testing.T, r fixture) {
	producers := m.producers()
	sent := make([][]attempt, len(producers))
	for i, p := range producers {
		m.open(t, r, p)
		for _, pattern := range []string{mixedPattern, badPattern, cleanPattern} {
			sent[i] = append(sent[i], mustAcknowledge(t, m.send(t, pattern))...)
		}
	}

	got := r.audit(t, expectedRecords(slices.Concat(sent...)))
	r.checkDeadLetters(t, got.deadLetters, divertedTotal, versionOne...)
	for i, p := range producers {
		records := among(got.records, sent[i])
		checkSettings(t, records, p)
		m.checkOffsets(t, sent[i], records)
		if !m.library.OneShot {
			checkOneEpoch(t, records)
		}
	}
	m.checkDocumented(t, "Matrix", strings.Join(m.library.Codecs[1:], ", "))
	// The first two producers started writing at offsets 0 and 7.
	for i, start := range []int64{0, 7} {
		mixed, bad, clean := sent[i][:4], sent[i][4:8], sent[i][8:]
		m.checkDocumented(t, "Reported offsets", reportedOffsets(mixed, 0), reportedOffsets(bad, 0), reportedOffsets(clean, start))
	}
}

// checkOffsets requires that each offset reported to the producer is either negative or the record's real offset.
func (m *matrixRow) checkOffsets(t *testing.T, attempts []attempt, records []*kgo.Record) {
	t.Helper()
	for i, a := range attempts {
		if m.library.Name == "KafkaJS" && i%len(cleanPattern) != 0 {
			continue // KafkaJS reports only a batch's base offset.
		}
		stored := among(records, attempts[i:i+1])
		if a.ack.Offset >= 0 && (len(stored) != 1 || stored[0].Offset != a.ack.Offset) {
			t.Errorf("record %s was told offset %d, which is not its own", a.Key, a.ack.Offset)
		}
	}
}

func reportedOffsets(attempts []attempt, start int64) string {
	var offsets []string
	for _, a := range attempts {
		offsets = append(offsets, fmt.Sprint(a.ack.Offset-start))
	}
	return strings.Join(offsets, ", ")
}

func (m *matrixRow) checkRejecting(t *testing.T, r fixture) {
	// Find two partitions with the same leader, so that one Produce request can carry a batch for each.
	leaders := r.kafka.Leaders(t, r.topic)
	var spread []int32
	for b, leader := range leaders {
		if a := slices.Index(leaders, leader); a < b {
			spread = []int32{int32(a), int32(a), int32(b), int32(b)}
		}
	}
	producers := m.producers()
	sent := make([][]attempt, len(producers))
	var after [2][]string // the results without and with idempotence
	for i, p := range producers {
		m.open(t, r, p)
		before := mustAcknowledge(t, m.send(t, cleanPattern, spread...))
		refused := m.send(t, mixedPattern, spread...)
		mustRefuse(t, refused[:2])
		next := m.send(t, cleanPattern, spread...)
		sent[i] = slices.Concat(before, refused, next)

		shown := func(a attempt) string { return "`" + strings.ReplaceAll(a.ack.Error, r.topic, "orders") + "`" }
		good := shown(refused[0])
		if good == shown(refused[1]) {
			good = "The same"
		}
		m.checkDocumented(t, "Error text", shown(refused[1]), good)
		after[i%2] = append(after[i%2], describeAcks(refused[2:])+" | "+describeAcks(next))
	}
	// The result must be the same for every codec. Otherwise there are too many cells, and no documented row
	// matches.
	m.checkDocumented(t, "After a refusal", slices.Concat(slices.Compact(after[0]), slices.Compact(after[1]))...)

	all := slices.Concat(sent...)
	if m.library.Name == "confluent-kafka" {
		m.open(t, r, clients.Producer{Idempotent: true, Gapless: true})
		all = slices.Concat(all, mustRefuse(t, m.send(t, mixedPattern)), mustRefuse(t, m.send(t, cleanPattern)))
	}
	records, letters := r.kafka.Read(t, r.topic), r.kafka.Read(t, r.deadLetterTopic())
	want := expectedRecords(all)
	if m.library.Name == "KafkaJS" {
		want = expectedRecords(withWrittenNeighbours(t, all, sent, records))
	}
	rig.Must(t, audit.Compare(want, records, letters).Err())
	r.checkDeadLetters(t, letters, rejectedTotal, versionOne...)
	for i, p := range producers {
		checkSettings(t, among(records, sent[i][:4]), p)
	}
}

// withWrittenNeighbours marks as acknowledged the records that KafkaJS wrongly reports as failed. Without
// idempotence, KafkaJS fails a whole send when one partition's batch is rejected, although the other partition's
// batch was written to the topic.
func withWrittenNeighbours(t *testing.T, all []attempt, sent [][]attempt, records []*kgo.Record) []attempt {
	t.Helper()
	all = slices.Clone(all)
	for plain := 0; plain < len(sent); plain += 2 {
		neighbours := all[plain*len(sent[0]):][6:8]
		if got := len(among(records, neighbours)); got != len(neighbours) {
			t.Errorf("%d records were written beside a refused batch, want %d", got, len(neighbours))
		}
		for i := range neighbours {
			neighbours[i].ack.Error = ""
		}
	}
	return all
}

func describeAcks(attempts []attempt) string {
	switch {
	case allAcknowledged(attempts):
		return "Lands"
	case slices.ContainsFunc(attempts, attempt.acknowledged):
		return "Partly fails"
	}
	return "Fails"
}

// checkConsuming has the library consume the topic that it wrote earlier. The topic holds batches of every codec
// that the gateway rebuilt, followed by aborted and committed transactions.
func (m *matrixRow) checkConsuming(t *testing.T, r fixture) {
	want := clients.Messages(r.kafka.Read(t, r.topic, kgo.FetchIsolationLevel(kgo.ReadCommitted())))
	if len(want) == 0 {
		t.Fatal("there is nothing to read")
	}
	group := rig.Name("readers")
	got, err := m.session.Consume(r.topic, group, len(want))
	rig.Must(t, err)
	if !slices.Equal(got, want) {
		t.Errorf("the %d records read differ from the %d committed", len(got), len(want))
	}
	rig.Eventually(t, "the group's offset", func(ctx context.Context) error {
		offsets, err := r.kafka.Admin.FetchOffsets(ctx, group)
		if offset, _ := offsets.Lookup(r.topic, 0); err == nil && offset.At <= want[len(want)-1].Offset {
			return fmt.Errorf("it is %d, and the last record is at %d", offset.At, want[len(want)-1].Offset)
		}
		return err
	})
}

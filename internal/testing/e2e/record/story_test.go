//go:build e2e && record

package record

import (
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/testing/e2e/rig"
)

const head = "version: 1\nowner: payments\n"

var contracts = map[string]string{
	// With a retention of one second, the gateway reports every dead letter as about to expire.
	"orders.yaml": head + "topic: orders\nfields: {n: {type: integer, max: 10}}\npolicy: {dead_letter_retention: 1s}\n",
	"signups.yaml": head + "topic: signups\nfields: {email: {type: string, max_null: 2%}}\n" +
		"policy: {null_min_records: 10, on_null_breach: enforce}\n",
	"invoices.yaml": head + "topic: invoices\nfields: {number: integer, amount: number}\n" +
		"policy: {drift_rules: [{change: removed, action: pause}]}\n",
}

var sentAt = time.Date(2026, 3, 1, 9, 0, 0, 250e6, time.UTC)

// story puts data into every registry table and every topic that the gateway owns. The tests of every release's
// samples rely on these steps, so add steps but never remove or change any.
func (s *recorder) story(contractsDir string) {
	producer := s.client()
	s.divertAndReplay(producer)

	s.send(producer, "signups", 20, func(int) string { return `{"email":null}` })
	s.awaitRows(`breaches`)

	s.send(producer, "invoices", 200, func(i int) string { return fmt.Sprintf(`{"number":%d,"amount":%d.5}`, i, 10+i%7) })
	s.awaitRows(`drift_topics WHERE topic = 'invoices'`)
	s.command(0, "drift", "baseline", "set", "invoices")
	s.send(producer, "invoices", 20, func(i int) string { return fmt.Sprintf(`{"number":%d}`, 200+i) })
	s.awaitRows(`pauses`)

	s.command(0, "incidents", "ack", "1")
	s.command(0, "apply", contractsDir)
	s.command(0, "retire", "logs", "1.1")
	s.command(0, "override", "refunds", "--mode", "observe", "--for", "2h", "--reason", "the contract is wrong")
	s.command(0, "rollout", "start", "--window", "6w")
	s.awaitRows(`deliveries WHERE state = 'sent' AND incident = 3`)
	s.gateway.Restart(s) // After a restart, rules.json includes every change made above.

	// A gateway that stops leaves its final counts in the flushes table, unless the lease holder's loop has just
	// consumed them. Repeat until a row remains.
	for {
		s.send(producer, "signups", 1, func(int) string { return `{"email":"a@example.com"}` })
		s.gateway.Stop(s)
		if s.hasRows(`flushes`) {
			return
		}
		s.gateway.Start(s)
	}
}

// divertAndReplay creates diverted and rejected dead letters. It then runs a replay that publishes some dead
// letters, skips some and leaves others.
func (s *recorder) divertAndReplay(producer *kgo.Client) {
	order := func(key, value string, after time.Duration) *kgo.Record {
		return &kgo.Record{
			Topic: "orders", Partition: 1, Key: []byte(key), Value: []byte(value), Timestamp: sentAt.Add(after),
			Headers: []kgo.RecordHeader{{Key: "Contract-Version", Value: []byte("1")}, {Key: "trace"}},
		}
	}
	rig.Must(s, producer.ProduceSync(s.Context(),
		order("published", `{"n":11}`, 0),
		order("published", `{"n":11}`, time.Second),
		order("superseded", `{"n":12}`, 2*time.Second),
		order("superseded", `{"n":1}`, 3*time.Second),
		order("left", `{"n":"zwölf"}`, 4*time.Second),
	).FirstErr())

	transactional := s.client(kgo.TransactionalID("checkout"))
	rig.Must(s, transactional.BeginTransaction())
	if transactional.ProduceSync(s.Context(), order("rejected", `{}`, 5*time.Second)).FirstErr() == nil {
		s.Fatal("a bad record in a transaction was acknowledged")
	}
	transactional.Close()
	s.awaitRows(`deliveries WHERE state = 'sent'`)

	s.gateway.WriteContract(s, "orders.yaml", strings.Replace(contracts["orders.yaml"], "max: 10", "max: 100", 1))
	s.awaitRows(`drift_revisions WHERE number = 2`)
	s.command(1, "dlq", "replay", "orders", "--skip-identical")
	s.awaitRows(`expiring_letters`)
}

func (s *recorder) send(producer *kgo.Client, topic string, count int, value func(int) string) {
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = &kgo.Record{Topic: topic, Value: []byte(value(i)), Headers: []kgo.RecordHeader{{Key: "contract-version", Value: []byte("1")}}}
	}
	rig.Must(s, producer.ProduceSync(s.Context(), records...).FirstErr())
}

//go:build e2e

package e2e

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/testing/e2e/audit"
	"contractgateway/internal/testing/e2e/clients"
	"contractgateway/internal/testing/e2e/rig"
)

func (m *matrixRow) checkTransactions(t *testing.T, r fixture) {
	var all, committed []attempt
	id := rig.Name("checkout")
	open := func() {
		codec := m.library.Codecs[len(m.library.Codecs)-1]
		m.open(t, r, clients.Producer{Codec: codec, Idempotent: true, TransactionalID: id})
	}
	// refusedTransaction begins a transaction, sends a clean batch and then a batch that is rejected, and leaves
	// the transaction open. It returns the clean batch.
	refusedTransaction := func() (first []attempt) {
		rig.Must(t, m.session.Begin())
		if !m.library.OneShot {
			first = mustAcknowledge(t, m.send(t, cleanPattern))
		}
		all = slices.Concat(all, first, mustRefuse(t, m.send(t, mixedPattern)))
		return first
	}
	// cleanTransaction sends a clean batch in a new transaction. It commits and returns true, unless the batch
	// fails.
	cleanTransaction := func() bool {
		rig.Must(t, m.session.Begin())
		batch := m.send(t, cleanPattern)
		all = append(all, batch...)
		if !allAcknowledged(batch) {
			return false
		}
		rig.Must(t, m.session.Commit())
		committed = append(committed, batch...)
		return true
	}

	open()
	first, commitResult := refusedTransaction(), "Fails"
	if m.session.Commit() == nil {
		commitResult, committed = "**Commits the rest**", first
	} else {
		rig.Must(t, m.session.Abort())
	}
	open()
	refusedTransaction()
	rig.Must(t, m.session.Abort())
	next := "Commits"
	if !cleanTransaction() {
		next = "Fails"
		if m.library.Name == "kafka-python" {
			open() // an abort would race with kafka-python's own epoch bump
		} else {
			rig.Must(t, m.session.Abort())
		}
		if !cleanTransaction() {
			t.Error("the documented remedy does not let a transaction commit")
		}
	}
	m.checkDocumented(t, "Transactions", commitResult, next)

	want := expectedRecords(committed)
	checkKeys(t, among(r.kafka.Read(t, r.topic, kgo.FetchIsolationLevel(kgo.ReadCommitted())), all), want)
	checkKeys(t, among(r.kafka.Read(t, r.topic), all), slices.DeleteFunc(expectedRecords(all), func(record audit.Record) bool {
		return record.Want == audit.DeadLettered
	}))
	letters := among(r.kafka.Read(t, r.deadLetterTopic()), all)
	checkKeys(t, letters, expectedRecords(slices.DeleteFunc(all, func(a attempt) bool { return !a.bad })))
	r.checkDeadLetters(t, letters, rejectedTotal, versionOne...)
}

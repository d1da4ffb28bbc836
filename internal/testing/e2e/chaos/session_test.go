//go:build e2e

package chaos

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"contractgateway/internal/testing/e2e/clients"

	"contractgateway/internal/testing/e2e/rig"
)

// openSession starts an idempotent producer from the named client library. The test controls each call that the
// producer makes.
func (s *deployment) openSession(t *testing.T, library, transactionalID string) clients.Session {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*stallTimeout)
	t.Cleanup(cancel)
	at := slices.IndexFunc(clients.Libraries, func(l clients.Library) bool { return l.Name == library })
	session, err := clients.Libraries[at].Start(ctx, s.bootstrap())
	rig.Must(t, err)
	t.Cleanup(func() { _, _ = session.Close() }) // Other scenarios check the dialled addresses.
	rig.Must(t, session.Open(clients.Producer{Topic: s.topic, Codec: "none", Idempotent: true, TransactionalID: transactionalID}))
	return session
}

// numberedReading returns a meter reading whose key is its number. A negative watts value violates the contract.
func numberedReading(number, watts int) clients.Message {
	return clients.Message{Key: strconv.Itoa(number), Value: fmt.Sprintf(`{"number":%d,"watts":%d}`, number, watts)}
}

// send sends one batch in the background. The returned channel receives nil if every message was acknowledged.
func send(session clients.Session, batch ...clients.Message) <-chan error {
	result := make(chan error, 1)
	go func() {
		acks, err := session.Send(batch)
		if i := slices.IndexFunc(acks, func(a clients.Ack) bool { return a.Error != "" }); i >= 0 {
			err = fmt.Errorf("record %s failed: %s", batch[i].Key, acks[i].Error)
		}
		result <- err
	}()
	return result
}

package server

import (
	"errors"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"contractgateway/internal/ops"
	"contractgateway/internal/web/api"
)

func TestNullsAreRefusedUntilTheProducerMends(t *testing.T) {
	for _, reaction := range []string{"dead_letter", "reject"} {
		t.Run(reaction, func(t *testing.T) {
			t.Parallel()
			const window = 500 * time.Millisecond
			s := newSite(t)
			s.write("contracts/orders.yaml", "topic: orders\nversion: 1\nowner: payments\nfields: {email: {type: string, max_null: 10%}}\n"+
				"policy: {on_null_breach: enforce, null_window: 500ms, null_min_records: 10, on_violation: "+reaction+"}")
			kafka := s.kafka()
			server := s.start()
			client, gateway := s.client(server), s.apiOf(server)
			// send produces a good record and then value, and reports what the topic's status is afterwards.
			send := func(value string) ops.TopicStatus {
				s.must(s.produce(client, "orders", `{"email":"a"}`))
				if err := s.produce(client, "orders", value); !errors.Is(err, kerr.InvalidRecord) {
					s.must(err)
				}
				status, err := api.GetTopicStatus.Call(t.Context(), gateway, api.TopicRequest{Topic: "orders"})
				s.must(err)
				return status
			}
			s.await("nulls are refused", func() bool { return send(`{}`).Nulls[0].Enforced })

			landed, rounds := records(kafka, "orders"), int64(0)
			for began := time.Now(); time.Since(began) < 6*window; rounds++ {
				if status := send(`{}`); !status.Nulls[0].Enforced || status.Condition != ops.ConditionAttention {
					t.Fatalf("the breach ended while nulls were still being sent: %+v", status.Nulls)
				}
			}
			if got := records(kafka, "orders") - landed; got != rounds || records(kafka, "dead-letter.orders") < rounds {
				t.Errorf("%d records landed, want only the %d good ones, and the nulls as dead letters", got, rounds)
			}
			s.await("nulls are allowed again", func() bool { return !send(`{"email":"b"}`).Nulls[0].Enforced })
		})
	}
}

package ops_test

import (
	"context"
	"encoding/base64"
	"errors"
	"testing"
	"time"

	"contractgateway/internal/base/wait"
	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/ops"
	"contractgateway/internal/transport"
	"contractgateway/validate"
)

func TestADeadLettersContentIsShownOnlyOnRequest(t *testing.T) {
	s := newSite(t)
	const prefix, record = "\x00\x00\x01\x86\xa1", `{"total":"9.50"}`
	verdict := &gate.Verdict{Violations: []validate.Violation{{Code: validate.CodeWrongType}}}
	for sent, rendered := range map[string]string{prefix + record: record, prefix + "\"\xff\"": ""} {
		s.broker.letter = dlq.New(dlq.ID{1}, gate.Message{Value: []byte(sent)}, verdict, dlq.Diverted)
		detail, err := s.DeadLetters().Get(t.Context(), "orders", "0:0", true)
		s.must(err)
		if value := detail.Record.Value; !value.Base64 || value.Text != base64.StdEncoding.EncodeToString([]byte(sent)) || value.JSON != rendered {
			t.Errorf("%q is shown as %+v", sent, value)
		}
	}
	if detail, err := s.DeadLetters().Get(t.Context(), "orders", "0:0", false); err != nil || detail.Record != nil {
		t.Errorf("without its content, the dead letter is %+v, %v", detail, err)
	}
	_, err := s.DeadLetters().Get(t.Context(), "absent", "0:0", false)
	s.wantRefusal(err, ops.NotFound, "there is no topic `absent`")
	s.broker.down = transport.ErrDenied
	_, err = s.DeadLetters().Get(t.Context(), "orders", "0:0", false)
	s.wantRefusal(err, ops.Unavailable, "grant the gateway's Kafka user")
}

func TestATopicHasOneReplayAtATime(t *testing.T) {
	s := newSite(t)
	s.broker.replay = func(ctx context.Context) (dlq.Report, error) {
		<-ctx.Done()
		return dlq.Report{Published: 3}, ctx.Err()
	}
	first, err := s.Replays().Start(t.Context(), "orders", ops.NewReplay{})
	s.must(err)
	_, err = s.Replays().Start(t.Context(), "orders", ops.NewReplay{})
	s.wantRefusal(err, ops.Conflict, "is still running")
	_, err = s.Replays().Stop(t.Context(), first.ID)
	s.must(err)
	for first.State == ops.ReplayRunning && wait.For(t.Context(), 10*time.Millisecond) {
		first, err = s.Replays().Get(t.Context(), first.ID)
		s.must(err)
	}
	if first.State != ops.ReplayStopped || first.Published != 3 {
		t.Errorf("the replay ended as %+v", first)
	}
}

func TestAReceiptGivesEachLinesState(t *testing.T) {
	s := newSite(t)
	s.broker.publish = func(messages []*gate.Message) []transport.Result {
		if len(messages) != 4 || string(messages[3].Key) != "d" || string(messages[3].Record().Version) != "1" {
			t.Errorf("the broker got %+v", messages)
		}
		return []transport.Result{{Written: true}, {Violations: make([]validate.Violation, 1)}, {}, {Err: errors.New("timeout")}}
	}
	body := []byte("{\"id\":\"a\"}\n{\"id\":\"b\"}\n{\"id\":\"c\"}\n{\"id\":\"d\"}\n")
	receipt, err := s.Publishing().Publish(t.Context(), ops.Publication{Topic: "orders", Version: "1", KeyField: "id", Body: body})
	s.must(err)
	for i, want := range []ops.RecordState{ops.RecordPublished, ops.RecordRejected, ops.RecordWithheld, ops.RecordFailed} {
		if got := receipt.Records[i]; got.State != want || got.Line != i+1 || receipt.Published != 1 {
			t.Errorf("record %d is %+v of %d published, want %s", i, got, receipt.Published, want)
		}
	}
	_, err = s.Publishing().Publish(t.Context(), ops.Publication{Topic: "dead-letter.orders", Body: body})
	s.wantRefusal(err, ops.Invalid, "only the gateway may write")
}

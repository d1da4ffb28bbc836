package replay

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/contract"
	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/validate"
)

var compacted = map[string]string{"cleanup.policy": "compact"}

// write sends good records straight to partition 0, all in the letters' millisecond.
func (s *site) write(keys string) {
	for key := range strings.FieldsSeq(keys) {
		s.writeRecord(&kgo.Record{Key: []byte(key), Value: []byte(value(0)), Timestamp: sentAt})
	}
}

func (s *site) writeRecord(r *kgo.Record) {
	r.Topic = "orders"
	s.must(s.client.ProduceSync(s.Context(), r).FirstErr())
}

func at(logEnd, ahead, sameKey int64) *dlq.Position {
	return &dlq.Position{LogEnd: logEnd, Ahead: ahead, SameKey: sameKey}
}

func (s *site) wantHeld(report dlq.Report, want *validate.Violation) {
	s.Helper()
	if o := report.Obstacles; len(o) != 1 || o[0].Code != want.Code || o[0].Message != want.Message {
		s.Errorf("the obstacles are %+v, want %q", o, want.Message)
	}
}

func TestOrderInThePartitionDecides(t *testing.T) {
	published, skipped, held := dlq.Report{Published: 1}, dlq.Report{Superseded: 1}, dlq.Report{Left: 1, Held: 1}
	for name, c := range map[string]struct {
		topic    string
		position *dlq.Position
		want     dlq.Report
	}{
		"a new key":                              {"x y", at(0, 0, 0), published},
		"an earlier batch has the key":           {"k x", at(1, 0, 0), published},
		"a later batch has the key":              {"x k", at(1, 0, 0), skipped},
		"it follows the key in its batch":        {"x y k z", at(1, 2, 1), published},
		"its batch has the key on both sides":    {"x k k", at(1, 1, 1), skipped},
		"other producers moved its batch":        {"x o o k k", at(1, 2, 2), published},
		"its batch was moved, and then the key":  {"x o o k k k", at(1, 2, 2), skipped},
		"its batch failed, and the key came":     {"x k", at(1, 5, 0), skipped},
		"the topic was created again":            {"x", at(9, 0, 0), held},
		"no position, and the same millisecond":  {"k", nil, held},
		"no position, and no record of that key": {"x", nil, published},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, compacted)
			s.write(c.topic)
			s.divert(bad{key: "k", value: value(1), position: c.position})
			c.want.TopicOfState = dlq.Compacted
			s.wantRun(s.request(), c.want)
		})
	}
}

func TestLettersOfOneKeyKeepTheirOrderAcrossReplays(t *testing.T) {
	s := newSite(t, compacted)
	s.divert(bad{key: "k", value: value(1), position: at(0, 0, 0), producer: "first"}, bad{key: "k", value: value(2), position: at(0, 0, 0), producer: "second"},
		bad{key: "k", value: value(3), position: at(0, 0, 0), producer: "third"}, bad{key: "k", value: value(4), position: at(0, 0, 0), producer: "fourth"})
	for _, step := range []struct {
		producer string
		want     dlq.Report
	}{{"first", dlq.Report{Published: 1}}, {"third", dlq.Report{Published: 1}}, {"second", dlq.Report{Superseded: 1}}, {"fourth", dlq.Report{Published: 1}}} {
		request := s.request()
		request.Producer, step.want.TopicOfState = step.producer, dlq.Compacted
		s.wantRun(request, step.want)
	}
	again := s.request()
	again.Again = true
	s.wantRun(again, dlq.Report{Published: 1, Superseded: 3, TopicOfState: dlq.Compacted})
	s.wantValues(value(1), value(3), value(4), value(4))
}

func TestWhatMakesATopicOneOfState(t *testing.T) {
	for name, c := range map[string]struct {
		other, letter string
		counted       bool
		want          dlq.StateEvidence
	}{
		"plain events":        {other: `{"op":"add","table":4}`},
		"a tombstone":         {want: dlq.Tombstones},
		"counted tombstones":  {other: "{}", counted: true, want: dlq.Tombstones},
		"Debezium":            {other: `{"op":"d","before":{},"after":null}`, want: dlq.ChangeEvents},
		"Connect's wrapper":   {other: `{"schema":{},"payload":{"op":"c","after":{}}}`, want: dlq.ChangeEvents},
		"behind a schema id":  {other: "\x00\x00\x00\x00\x07" + `{"op":"c","after":{}}`, want: dlq.ChangeEvents},
		"a flattened row":     {other: `{"id":1,"__deleted":"true"}`, want: dlq.ChangeEvents},
		"Maxwell":             {other: `{"database":"shop","table":"t","type":"insert","data":{}}`, want: dlq.ChangeEvents},
		"only in the letters": {other: "{}", letter: `,"op":"u","after":{}`, want: dlq.ChangeEvents},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, nil)
			other := &kgo.Record{Key: []byte("other"), Partition: 1}
			if c.other != "" {
				other.Value = []byte(c.other)
			}
			s.writeRecord(other)
			s.write("k")
			s.divert(bad{key: "k", value: `{"n":1` + c.letter + `}`, position: at(0, 0, 0)})
			request, want := s.request(), dlq.Report{Superseded: 1, TopicOfState: c.want}
			request.CarriedTombstones = c.counted
			if c.want == "" {
				want = dlq.Report{Published: 1}
			}
			s.wantRun(request, want)
		})
	}
}

func TestThePolicyAndTheRequestChooseWhatHappensToOvertakenLetters(t *testing.T) {
	s := newSite(t, nil)
	s.govern(head + "version: 1\nfields: {n: integer}\npolicy: {on_overtaken: hold}")
	s.write("k j")
	s.divert(bad{key: "k", value: value(1), position: at(0, 0, 0)}, bad{key: "j", value: value(2), position: at(2, 0, 0)}, bad{value: value(3)})
	request := s.request()
	s.wantHeld(s.wantRun(request, dlq.Report{Published: 2, Left: 1, Held: 1}), overtaken)
	request.Overtaken = contract.OvertakenSkip
	s.wantRun(request, dlq.Report{Earlier: 2, Superseded: 1})
	request.Overtaken = contract.OvertakenPublish
	s.wantRun(request, dlq.Report{Earlier: 3})
	s.wantValues(value(0), value(0), value(2), value(3))
}

func TestALetterIsHeldOnceLaterRecordsAreDeleted(t *testing.T) {
	s := newSite(t, nil)
	s.write("x k")
	s.writeRecord(&kgo.Record{Key: []byte("y"), Timestamp: sentAt.Add(time.Minute)})
	s.divert(bad{key: "k", value: value(1), position: at(1, 0, 0)}, bad{key: "untracked", value: value(2)}, bad{key: "j", value: value(3), position: at(2, 0, 0)})
	_, err := kadm.NewClient(s.client).DeleteRecords(t.Context(), kadm.Offsets{"orders": {0: {Topic: "orders", At: 2}}})
	s.must(err)
	request := s.request()
	s.wantHeld(s.wantRun(request, dlq.Report{Published: 1, Left: 2, Held: 2, TopicOfState: dlq.Tombstones}), maybeRemoved)
	request.Overtaken = contract.OvertakenPublish
	s.wantRun(request, dlq.Report{Published: 2, Earlier: 1})
}

func TestALetterIsHeldIfItsKeyHasMovedToAnotherPartition(t *testing.T) {
	s := newSite(t, compacted)
	s.divert(bad{key: "k", value: value(1), position: at(0, 0, 0)})
	s.writeRecord(&kgo.Record{Key: []byte("k"), Value: []byte(value(2)), Partition: 1})
	s.wantHeld(s.wantRun(s.request(), dlq.Report{Left: 1, Held: 1, TopicOfState: dlq.Compacted}), keyMoved)
}

func TestARecordThatComesDuringATransactionIsNotOverwritten(t *testing.T) {
	s := newSite(t, compacted)
	s.divert(bad{key: "k", value: value(1), position: at(0, 0, 0)}, bad{key: "j", value: value(2), position: at(0, 0, 0)})
	s.cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if request.(*kmsg.ProduceRequest).TransactionID != nil {
			s.cluster.DropControl()
			s.cluster.SleepControl(func() { s.write("k") })
		}
		return nil, nil, false
	})
	s.wantRun(s.request(), dlq.Report{Published: 1, Superseded: 1, TopicOfState: dlq.Compacted})
	s.wantValues(value(0), value(2))
}

func FuzzChangeEvent(f *testing.F) {
	for _, seed := range []string{`{"op":"d","before":{}}`, `{"payload":7,"op":1}`, "\x00\x00\x00\x00\x07{\"__op\":", `{"table"`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		if dlq.IsChangeEvent(&gate.Message{Value: value}) && !strings.Contains(string(value), "{") {
			t.Errorf("%q is taken for a change event", value)
		}
	})
}

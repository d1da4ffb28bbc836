package dlq

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"testing"
	"time"

	"contractgateway/internal/gate"
	"contractgateway/validate"
)

// FuzzParse gives a record a header with the name of an envelope header, and then corrupts an envelope header.
func FuzzParse(f *testing.F) {
	f.Add(HeaderOutcome, []byte("rejected"), int64(1700000000123), uint8(7))
	f.Add(HeaderPosition, []byte(`{"log_end":7}`), int64(1700000000123), uint8(0))
	f.Add(HeaderEvent, []byte("placed"), int64(1700000000123), uint8(0))
	f.Add(HeaderID, []byte("-1"), int64(1)<<62, uint8(2))
	f.Add("", []byte(nil), int64(-1), uint8(9))
	f.Fuzz(func(t *testing.T, name string, text []byte, timestamp int64, spoiled uint8) {
		sent := gate.Message{Topic: "orders", Partition: 3, Value: text, Timestamp: time.UnixMilli(timestamp), Headers: []gate.Header{{Key: name, Value: text}}}
		record := New(ID{1}, sent, &gate.Verdict{Violations: []validate.Violation{{Code: validate.CodeRequired}}}, Diverted).Message()
		record.Timestamp = time.UnixMilli(1)
		l, ok := Parse(record)
		if !ok {
			t.Fatal("the letter cannot be read back")
		}
		l = l.Clone()
		if o := l.Original; l.Outcome != Diverted || l.Event != "" || o.Topic != "orders" || o.Partition != 3 || (o.Value == nil) != (text == nil) ||
			len(o.Headers) != 1 || o.Headers[0].Key != name || !bytes.Equal(o.Headers[0].Value, text) ||
			timestamp >= 0 && timestamp < 1<<47 && o.Timestamp.UnixMilli() != timestamp {
			t.Errorf("the letter reads back as %+v", l)
		}
		record.Headers[1+int(spoiled)%len(envelope)].Value = text
		if l, ok := Parse(record); ok && (l.Original.Partition < 0 || len(l.Violations()) == 0) {
			t.Errorf("the spoiled letter reads as %+v", l)
		}
	})
}

func TestLettersOfRelease1ShowNoKeyThatMayBeAValue(t *testing.T) {
	for _, c := range []struct {
		code          validate.Code
		stored, shown string
	}{
		{validate.CodeUnknownField, `["jane@example.com"]`, "{}"},
		{validate.CodeUnknownField, `items[]["Jane Doe"]`, "items[]{}"},
		{validate.CodeDuplicateKey, "cards.4111111111111111", "cards{}"},
		{validate.CodeUnknownField, `["Ship To"].zip`, `["Ship To"].zip`},
		{validate.CodeUnknownField, "cards{}", "cards{}"},
		{validate.CodeDuplicateKey, `["Unit Price"]`, `["Unit Price"]`},
		{validate.CodeWrongType, `["Unit Price"]`, `["Unit Price"]`},
	} {
		header, err := json.Marshal([]validate.Violation{{Code: c.code, Field: c.stored, Message: c.stored + " is wrong"}})
		if err != nil {
			t.Fatal(err)
		}
		if v := (&Letter{violations: string(header)}).Violations()[0]; v.Field != c.shown || v.Message != c.shown+" is wrong" {
			t.Errorf("%s of %s reads as %+v", c.code, c.stored, v)
		}
	}
}

func TestTheEnvelopeIsFoundByName(t *testing.T) {
	sent := gate.Message{Topic: "orders", Headers: []gate.Header{{Key: HeaderOwner, Value: []byte("the producer's own")}}}
	stored := New(ID{1}, sent, &gate.Verdict{Owner: "payments", Violations: []validate.Violation{{Code: validate.CodeRequired}}}, Diverted).Message()
	slices.Reverse(stored.Headers[1:])
	if l, ok := Parse(stored); !ok || l.Owner != "payments" || l.ID != (ID{1}) || !reflect.DeepEqual(l.Original.Headers, sent.Headers) {
		t.Errorf("with its headers in another order, the dead letter reads as %+v", l)
	}
	stored.Headers[1].Key = "other"
	if _, ok := Parse(stored); ok {
		t.Error("a message without gateway.id is taken for a dead letter")
	}
}

func TestAKeyInsideAnArrayIsHiddenInTheMessageToo(t *testing.T) {
	const stored = `[{"code":"unknown_field","field":"items[][\"jane@example.com\"]","message":"items[1][\"jane@example.com\"] is not in the contract"}]`
	if v := (&Letter{violations: stored}).Violations()[0]; v.Field != "items[]{}" || v.Message != "items[1]{} is not in the contract" {
		t.Errorf("the violation reads as %+v", v)
	}
}

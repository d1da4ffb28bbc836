package avro

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"contractgateway/internal/format/schema"
	"contractgateway/internal/testing/avrogen"
)

// The property test is repeatable. Pass -rapid.seed=0 to explore.
func init() { _ = flag.Set("rapid.seed", "1") }

func TestRecords(t *testing.T) {
	const ints = `{"type":"array","items":"int"}`
	const big = `{"type":"bytes","logicalType":"big-decimal"}`
	longName := `{"type":"array","items":{"type":"record","name":"R","fields":[{"name":"` + strings.Repeat("n", 5000) + `","type":"null"}]}}`
	for _, c := range []struct {
		schema, payload, want string
		fault, offset         int
	}{
		{schema: ints, payload: "\x03\x04\x02\x04\x02\x06\x00", want: "[1,2,3]"},
		{schema: big, payload: "\x06\x02\xf9\x04", want: "-0.07"},
		{schema: big, payload: "\x06\x02\x07\x03", want: "7e2"},
		{schema: `{"type":"map","values":"null"}`, payload: "\x04\x02k\x02k\x00", want: `{"k":null,"k":null}`},
		{schema: `{"type":"bytes","logicalType":"decimal","precision":1,"scale":2}`, payload: "\x02\x01", want: `"AQ=="`},
		{schema: `{"type":"fixed","name":"F","size":1,"logicalType":"decimal","precision":3}`, payload: "\x01", want: `"AQ=="`},
		{schema: `{"type":"long","logicalType":"date"}`, payload: "\x02", want: "1"},
		{schema: list, payload: strings.Repeat("\x02", 99) + "\x00", want: strings.Repeat(`{"next":`, 100) + "null" + strings.Repeat("}", 100)},
		{schema: list, payload: strings.Repeat("\x02", 100) + "\x00", fault: TooDeep, offset: 100},
		{schema: list, payload: "\x02\x04", fault: BadBranch, offset: 1},
		{schema: ints, payload: "\x01\x04\x02\x00", fault: BadBlockSize},
		{schema: ints, payload: "\x04\x02", fault: CutShort, offset: 2},
		{schema: big, payload: "\x04\x02\x07", fault: BadDecimal},
		{schema: longName, payload: "\x80\x40\x00", fault: TooLong, offset: 2},
		{schema: `{"type":"array","items":"null"}`, payload: "\xfe\xff\xff\x7f\x00", fault: TooManyEmpty, offset: 4},
		{schema: `"int"`, payload: "\x02\x02", fault: TrailingBytes, offset: 1},
		{schema: `"int"`, payload: "\x80\x80\x80\x80\x10", fault: BeyondInt},
		{schema: `"long"`, payload: "\x80\x00", fault: Overlong},
		{schema: `"long"`, payload: strings.Repeat("\xff", 9) + "\x02", fault: Overlong},
		{schema: `"boolean"`, payload: "\x02", fault: BadBoolean},
		{schema: `"string"`, payload: "\x02\xff", fault: BadUTF8},
		{schema: `"bytes"`, payload: "\x01", fault: NegativeLength},
		{schema: `{"type":"enum","name":"E","symbols":["A"]}`, payload: "\x02", fault: BadSymbol},
		{schema: `{"type":"int","logicalType":"date"}`, payload: "\xfe\xff\xff\x7f", fault: BadDate},
		{schema: `{"type":"long","logicalType":"timestamp-millis"}`, payload: strings.Repeat("\xff", 9) + "\x01", fault: BadTimestamp},
	} {
		got, err := AppendJSON([]byte("x,"), mustParse(t, c.schema), []byte(c.payload))
		var want error
		if c.fault != 0 {
			want = &schema.Error{Offset: c.offset, Cause: Cause(c.fault)}
		}
		if string(got) != "x,"+c.want || !reflect.DeepEqual(err, want) {
			t.Errorf("%.80s with %q gave %s and %v, want %s and %v", c.schema, c.payload, got, err, c.want, want)
		}
	}
}

func TestEmptyRecordsCannotMultiply(t *testing.T) {
	_, err := AppendJSON(nil, mustParse(t, `"R59"`, chain(60)...), nil)
	var malformed *schema.Error
	if !errors.As(err, &malformed) || malformed.Cause != Cause(TooManyEmpty) {
		t.Fatal(err)
	}
}

func TestConfluentWritesBytesWithoutALength(t *testing.T) {
	got, err := AppendConfluentJSON(nil, mustParse(t, `"bytes"`), []byte("hi"))
	if string(got) != `"aGk="` {
		t.Fatalf("got %s and %v", got, err)
	}
}

// decode keeps the digits of numbers, apart from the zero that may pad an exponent.
func decode(t *rapid.T, text []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(bytes.ReplaceAll(text, []byte("e-0"), []byte("e-"))))
	decoder.UseNumber()
	err := decoder.Decode(&value)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return value
}

func TestAgreesWithAnotherImplementation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		drawn := avrogen.Any(t)
		s := mustParse(t, drawn.Text)
		for range 5 {
			record := drawn.Record(t)
			got, err := AppendJSON(nil, s, record.Payload)
			if err != nil || !reflect.DeepEqual(decode(t, got), decode(t, record.JSON)) {
				t.Fatalf("%s gave %s and %v, want %s", drawn.Text, got, err, record.JSON)
			}
			for size := range min(len(record.Payload), 100) {
				_, err = AppendJSON(nil, s, record.Payload[:size])
				if err == nil {
					t.Fatalf("the first %d bytes pass as a record", size)
				}
			}
		}
	})
}

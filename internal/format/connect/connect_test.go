package connect_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"contractgateway/contract"
	"contractgateway/internal/format"
	"contractgateway/internal/format/connect"
	"contractgateway/internal/format/schema"
)

func lines(tb testing.TB, name string) [][]byte {
	tb.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		tb.Fatal(err)
	}
	return bytes.Split(bytes.TrimSpace(text), []byte("\n"))
}

func parse(t *testing.T, language schema.Format, text string) *schema.Schema {
	t.Helper()
	file, err := format.Parse(schema.Source{Format: language, Text: text})
	if err != nil {
		t.Fatal(err)
	}
	return file.Schemas[0]
}

func columnsOf(row *schema.Schema) string {
	var columns []string
	for _, f := range contract.FieldsOf(row).Fields {
		column := f.Name + " " + f.Types.String()
		if f.Scale != nil {
			column += fmt.Sprintf("(%d)", *f.Scale)
		}
		if f.Nullable {
			column += "?"
		}
		columns = append(columns, column)
	}
	return strings.Join(columns, ", ")
}

const (
	orderColumns = "id int32, ref uuid, total decimal(2), rate decimal?, placed date, packed timestamp?, created timestamp, " +
		"paid timestamp?, status string?, note string?"
	snapshotRow = `{"id":1,"ref":"0b9d1c1e-5a55-4c8e-9f0a-3d2f6f1b7a10","total":19.99,"rate":0.075,"placed":"2024-02-29",` +
		`"packed":"2024-03-01T08:00:00.123Z","created":"2024-02-29T12:30:45.123456Z","paid":"2024-02-29T12:31:00.500000Z","status":"paid","note":null}`
	updatedRow = `{"id":2,"ref":"7c9e6679-7425-40de-944b-e07fc1f90ae7","total":-1234.50,"rate":null,"placed":"1969-12-31",` +
		`"packed":null,"created":"1969-12-31T23:59:59.999999Z","paid":null,"status":"paid","note":"__debezium_unavailable_value"}`
)

func TestRealRecordsGiveTheTablesRows(t *testing.T) {
	writer := parse(t, schema.Avro, string(lines(t, "orders.avsc")[0]))
	var r connect.Reader
	for name, read := range map[string]func(i int) (*connect.Change, error){
		"JSON": func(i int) (*connect.Change, error) {
			return r.Read(lines(t, "wrapped.jsonl")[i], connect.Debezium, nil)
		},
		"Avro": func(i int) (*connect.Change, error) {
			payload, _ := hex.DecodeString(string(lines(t, "orders.avro.hex")[i]))
			return r.ReadWritten(writer, payload, true, nil)
		},
	} {
		for i, want := range map[int]string{0: snapshotRow, 2: updatedRow, 3: "", 4: ""} {
			change, err := read(i)
			if err != nil {
				t.Fatal(name, i, err)
			}
			if string(change.Row) != want || change.Deletes != (i == 3) || (i == 2) != slices.Equal(change.Unavailable, []string{"note"}) {
				t.Errorf("%s record %d gives %s without %q, want %s", name, i, change.Row, change.Unavailable, want)
			}
			if got := columnsOf(change.Schema); got != orderColumns {
				t.Errorf("%s record %d has the columns %s", name, i, got)
			}
		}
	}
	change, err := r.Read(lines(t, "numeric.jsonl")[0], connect.Debezium, nil)
	if err != nil || string(change.Row) != snapshotRow {
		t.Errorf("under decimal.format=NUMERIC the change is %+v (%v)", change, err)
	}
	if millis, _ := change.UnixMilli(); millis != 1798694479575 {
		t.Errorf("the change's time is %d, want that of its source", millis)
	}
}

func TestEachPlaceholderIsFound(t *testing.T) {
	change, err := new(connect.Reader).Read(lines(t, "toast.jsonl")[0], connect.Debezium, nil)
	if err != nil {
		t.Fatal(err)
	}
	const rest = `"na":[1.50],"da":["2024-01-01"],"d":-2147472692,"ts":9223372036825200000,"tz":"infinity"}`
	if got := strings.Join(change.Unavailable, " "); got != "t b j ta ia ua ba h" || !bytes.HasSuffix(change.Row, []byte(rest)) {
		t.Errorf("the row is %s without %s", change.Row, got)
	}
}

func TestWithoutASchemaTheContractDecides(t *testing.T) {
	scaled := func(scale int) *connect.Expected { return &connect.Expected{Decimal: true, Scale: &scale} }
	for _, tc := range []struct {
		want         *connect.Expected
		written, row string
	}{
		{&connect.Expected{Date: true}, `19782`, `"2024-02-29"`},
		{&connect.Expected{Date: true}, `1.5`, `1.5`},
		{&connect.Expected{Elem: &connect.Expected{Date: true}}, `[ 0, null ,-1 ]`, `[ "1970-01-01", null ,"1969-12-31" ]`},
		{scaled(2), `"B88="`, `19.99`},
		{scaled(2), `"\/h3G"`, `-1234.50`},
		{scaled(2), `"1234"`, `-26588.24`},
		{scaled(2), `"12.34"`, `"12.34"`},
		{scaled(2), `"B88"`, `"B88"`},
		{scaled(2), `""`, `""`},
		{scaled(0), `"1234"`, `"1234"`},
		{scaled(0), `"B88="`, `1999`},
		{&connect.Expected{Decimal: true}, `"B88="`, `"B88="`},
		{&connect.Expected{Decimal: true}, `{"value":"Sw==","scale":3}`, `0.075`},
		{&connect.Expected{Decimal: true}, `{"scale":1e9,"value":"Sw=="}`, `{"scale":1e9,"value":"Sw=="}`},
		{&connect.Expected{Decimal: true}, `{"scale":3,"value":"Sw==","value":"/w=="}`, `{"scale":3,"value":"Sw==","value":"/w=="}`},
	} {
		record := `{"op":"c","after":{"a":` + tc.written + `}}`
		change, err := new(connect.Reader).Read([]byte(record), connect.Debezium, &connect.Expected{Fields: map[string]*connect.Expected{"a": tc.want}})
		if err != nil || string(change.Row) != `{"a":`+tc.row+`}` {
			t.Errorf("%s gives %+v (%v), want %s", tc.written, change, err, tc.row)
		}
	}
}

func TestASchemaDecidesBeforeTheContract(t *testing.T) {
	const micros = `"type":"int64","name":"io.debezium.time.MicroTimestamp"`
	for _, tc := range []struct {
		column       string
		want         connect.Expected
		written, row string
	}{
		{`"type":"int32"`, connect.Expected{Date: true}, `3`, `3`},
		{`"type":"string"`, connect.Expected{Decimal: true, Scale: new(2)}, `"1234"`, `"1234"`},
		{`"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"3"}`, connect.Expected{Scale: new(2)}, `"B88="`, `1.999`},
		{`"type":"int32","name":"org.apache.kafka.connect.data.Date"`, connect.Expected{}, `1`, `"1970-01-02"`},
		{`"type":"int64","name":"org.apache.kafka.connect.data.Timestamp"`, connect.Expected{}, `1`, `"1970-01-01T00:00:00.001Z"`},
		{`"type":"int64","name":"io.debezium.time.NanoTimestamp"`, connect.Expected{}, `1`, `"1970-01-01T00:00:00.000000001Z"`},
		{micros, connect.Expected{Local: true}, `1500000`, `"1970-01-01T00:00:01.5"`},
		{micros, connect.Expected{Unit: 1e3}, `1500000`, `1500`},
		{micros, connect.Expected{Unit: 1e6}, `1500000`, `1500000`},
		{`"type":"string","name":"io.debezium.time.ZonedTimestamp"`, connect.Expected{Unit: 1}, `"1970-01-01T02:00:07+02:00"`, `7`},
		{`"type":"string","name":"io.debezium.time.IsoDate"`, connect.Expected{}, `"2024-02-29Z"`, `"2024-02-29"`},
		{`"type":"map","keys":{"type":"string"},"values":{` + micros + `}`, connect.Expected{}, `{"k":0}`, `{"k":"1970-01-01T00:00:00Z"}`},
		{`"type":"string","optional":true,"default":"new"`, connect.Expected{}, `null`, `null`},
	} {
		record := `{"payload":{"a":` + tc.written + `},"schema":{"type":"struct","fields":[{"field":"a",` + tc.column + `}]}}`
		want := &connect.Expected{Fields: map[string]*connect.Expected{"a": &tc.want}}
		var r connect.Reader
		change, err := r.Read([]byte(record), connect.Wrapper, want)
		if err != nil || string(change.Row) != `{"a":`+tc.row+`}` {
			t.Errorf("%s of %s gives %+v (%v), want %s", tc.written, tc.column, change, err, tc.row)
		}
		if key := r.ReadKey([]byte(record), want); string(key) != `{"a":`+tc.row+`}` {
			t.Errorf("as a key, %s of %s gives %s", tc.written, tc.column, key)
		}
	}
}

var refused = map[string]connect.ErrorKind{
	``:                                        connect.Malformed,
	`{"op":"c","after":{"a":tru}}`:            connect.Malformed,
	`{"op":"d","source":[1,]}`:                connect.Malformed,
	`{"op":"d",}`:                             connect.Malformed,
	`{"op":"d"} x`:                            connect.Malformed,
	strings.Repeat("[", 200):                  connect.TooDeep,
	`{"op":"c","after":{},"\u0061fter":{}}`:   connect.DuplicateKey,
	`{"op":"d","op":"c"}`:                     connect.DuplicateKey,
	`7`:                                       connect.NoEnvelope,
	`{"id":1}`:                                connect.NoEnvelope,
	`{"op":"x","after":{}}`:                   connect.NoEnvelope,
	`{"op":"c","after":"{}"}`:                 connect.NoEnvelope,
	`{"op":"u","after":null}`:                 connect.NoEnvelope,
	`{"op":"d","after":{}}`:                   connect.NoEnvelope,
	`{"op":"d","before":"{}"}`:                connect.NoEnvelope,
	`{"schema":null,"payload":null}`:          connect.NoEnvelope,
	`{"schema":"v1","payload":{"op":"d"}}`:    connect.NoEnvelope,
	`{"schema":{},"payload":{"op":"d"},"":1}`: connect.NoEnvelope,
}

func TestWhatIsNoChangeEventIsRefused(t *testing.T) {
	var r connect.Reader
	for record, want := range refused {
		_, err := r.Read([]byte(record), connect.Debezium, nil)
		if cause, ok := errors.AsType[*connect.Error](err); !ok || cause.Kind != want {
			t.Errorf("%s gives %#v, want the kind %d", record, err, want)
		}
	}
}

func TestRecognize(t *testing.T) {
	cases := map[string]connect.Envelope{
		string(lines(t, "transaction.jsonl")[0]):              connect.Wrapper,
		`{"schema":null,"payload":{"id":1}}`:                  connect.Wrapper,
		`{"op":"d","before":{"id":4},"after":null}`:           connect.Debezium,
		`{"op":"u","before":{},"after":{},"user":"an audit"}`: "",
		`{"op":"m"}`:                                "",
		`{"schema":"v1","payload":{}}`:              "",
		`{"schema":{"type":"object"},"payload":{}}`: "",
		`{"id":1}`:                                  "",
		`{`:                                         "",
		``:                                          "",
	}
	for _, record := range slices.Concat(lines(t, "wrapped.jsonl"), lines(t, "bare.jsonl")) {
		cases[string(record)] = connect.Debezium
	}
	var r connect.Reader
	for record, want := range cases {
		if got := r.Recognize([]byte(record)); got != want {
			t.Errorf("%s is in the envelope %q, want %q", record, got, want)
		}
	}
}

func TestRowSchema(t *testing.T) {
	for _, tc := range []struct {
		language   schema.Format
		text, want string
	}{
		{schema.Avro, string(lines(t, "orders.avsc")[0]), orderColumns},
		{schema.Avro, `{"type":"record","name":"R","fields":[{"name":"op","type":"string"},{"name":"after","type":"int"}]}`, ""},
		{schema.Protobuf, `syntax = "proto3"; message Envelope { Value before = 1; Value after = 2; string source = 3; string op = 4;
			message Value { int32 id = 1; VariableScaleDecimal rate = 2; message VariableScaleDecimal { int32 scale = 1; bytes value = 2; } } }`,
			"id int32, rate decimal?"},
		{schema.JSON, `{"properties":{"op":{},"before":{},"after":{"oneOf":[{"type":"null"},{"$ref":"#/definitions/row"}]}},
			"definitions":{"row":{"type":"object","properties":{"id":{"type":"string"}}}}}`, "id string"},
	} {
		writer, got := parse(t, tc.language, tc.text), ""
		if connect.RecognizeSchema(writer) == connect.Debezium {
			got = columnsOf(connect.RowSchema(writer))
		}
		if got != tc.want {
			t.Errorf("%s has the columns %q, want %q", tc.text, got, tc.want)
		}
	}
}

func TestATimestampsUnitIsPartOfTheFingerprint(t *testing.T) {
	text := string(lines(t, "orders.avsc")[0])
	if parse(t, schema.Avro, text).Fingerprint() == parse(t, schema.Avro, strings.Replace(text, "MicroTimestamp", "Timestamp", 1)).Fingerprint() {
		t.Error("the schemas would share a plan")
	}
}

func TestManySchemasAreEachReadByTheirOwn(t *testing.T) {
	var r connect.Reader
	for i := range 500 {
		scale := i * i % 71
		record := fmt.Sprintf(`{"schema":{"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"-%d"}},"payload":"AQ=="}`, scale+1)
		change, err := r.Read([]byte(record), connect.Wrapper, nil)
		if err != nil || string(change.Row) != fmt.Sprint("1e", scale+1) {
			t.Fatalf("%s gives %+v (%v)", record, change, err)
		}
	}
}

// The reader must agree with encoding/json about what is JSON, and about the new row's keys.
func FuzzRead(f *testing.F) {
	for record := range refused {
		f.Add([]byte(record))
	}
	for _, record := range slices.Concat(lines(f, "wrapped.jsonl")[:1], lines(f, "bare.jsonl"), lines(f, "toast.jsonl")) {
		f.Add(record)
	}
	date := &connect.Expected{Date: true, Decimal: true, Scale: new(2)}
	var r connect.Reader
	f.Fuzz(func(t *testing.T, record []byte) {
		r.Recognize(record)
		r.ReadKey(record, date)
		change, err := r.Read(record, connect.Debezium, &connect.Expected{Elem: date})
		if err != nil {
			return
		}
		change.UnixMilli()
		var written, row map[string]json.RawMessage
		if !json.Valid(record) || change.Row != nil &&
			(json.Unmarshal(change.After.In(record), &written) != nil || json.Unmarshal(change.Row, &row) != nil || len(row) != len(written)) {
			t.Errorf("%s gives %s", record, change.Row)
		}
	})
}

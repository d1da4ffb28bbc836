package validate_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"pgregory.net/rapid"

	"contractgateway/contract"
	"contractgateway/internal/format/protobuf"
	"contractgateway/internal/format/schema"
	"contractgateway/internal/testing/protogen"
	"contractgateway/validate"
)

const protoImports = `syntax = "proto3"; import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
import "google/protobuf/struct.proto"; import "google/type/date.proto"; import "confluent/type/decimal.proto";`

var protoSamples = []string{
	`syntax = "proto3"; enum E { Z = 0; A = 1; }
message M { int32 a = 1; optional string b = 2; map<string, M> c = 3; repeated sint32 d = 4; oneof o { M e = 5; bytes f = 6; }
 E g = 7; repeated sfixed32 h = 8; fixed64 i = 9; float j = 10; double k = 11; map<sint64, bool> l = 12; uint32 m = 5000; }`,
	`syntax = "proto2"; enum E { A = 1; }
message M { required int64 a = 1; optional E b = 2; repeated group G = 3 { optional uint64 c = 1; } optional M d = 4; map<bool, string> e = 5; }`,
	`edition = "2023";
message M { int32 a = 1; string b = 2 [features.field_presence = IMPLICIT]; M c = 3 [features.message_encoding = DELIMITED]; repeated M d = 4; }`,
	protoImports + `message M { google.protobuf.Timestamp t = 1; repeated google.protobuf.Int32Value w = 2; google.protobuf.Value v = 3;
 google.type.Date d = 4; confluent.type.Decimal n = 5; google.protobuf.Struct s = 6; google.protobuf.NullValue z = 7; }`,
}

func parseProto(tb testing.TB, text string) *schema.Schema {
	tb.Helper()
	file, err := protobuf.Parse(schema.Source{Format: schema.Protobuf, Text: text})
	if err != nil {
		tb.Fatal(err)
	}
	return file.Schemas[0]
}

// drawProtoField draws a rule that usually has the structure of a type. It avoids the
// pairs of types for which a binary value means something else than its JSON.
func drawProtoField(t *rapid.T, of *schema.Type, depth int) *contract.Field {
	f := &contract.Field{Nullable: !sometimes(t, 4), Optional: sometimes(t, 2)}
	switch {
	case of.Kind == schema.Bytes:
		f.Types, f.MinLength = pick(t, contract.TypeBytes, contract.TypeBoolean), pick(t, 0, 2)
	case of.Logical == schema.Timestamp:
		f.Types = pick(t, contract.TypeTimestamp, contract.TypeString, contract.TypeInteger, contract.TypeObject)
	case of.Logical == schema.Decimal:
		f.Types, f.Scale = contract.TypeDecimal, pick(t, nil, new(2))
	case depth == 0 || sometimes(t, 12):
		f.Types = pick(t, contract.TypeAny, contract.TypeObject, contract.TypeArray, contract.TypeBoolean)
	case of.Kind == schema.Array:
		f.Types, f.Items, f.MinLength = contract.TypeArray, drawProtoField(t, of.Elem, depth-1), pick(t, 0, 0, 2)
	case of.Logical == schema.AnyJSON:
		f.Types, f.Closed = contract.TypeObject|contract.TypeArray|contract.TypeNumber, sometimes(t, 4)
		f.Items, f.Values = drawProtoField(t, of, depth-1), drawProtoField(t, of, depth-1)
		f.Fields = []*contract.Field{{Name: "", Types: contract.TypeBoolean, Optional: true}}
	case of.Kind == schema.Map:
		f.Types = contract.TypeObject
		for _, name := range []string{"", "0", "-1", "true"}[:pick(t, 0, 0, 2, 4)] {
			f.Fields = append(f.Fields, drawProtoField(t, of.Elem, depth-1))
			f.Fields[len(f.Fields)-1].Name = name
		}
		if sometimes(t, 2) {
			f.Values = drawProtoField(t, of.Elem, depth-1)
		}
	case of.Kind == schema.Record && of.Logical == schema.Plain:
		f.Types, f.Closed = contract.TypeObject, sometimes(t, 6)
		for _, field := range append(slices.Clip(of.Fields), &schema.Field{Name: "lacking", Type: &schema.Type{Kind: schema.Int32}}) {
			if !sometimes(t, 4) {
				f.Fields = append(f.Fields, drawProtoField(t, field.Type, depth-1))
				f.Fields[len(f.Fields)-1].Name = field.Name
			}
		}
		if sometimes(t, 6) {
			f.Values = &contract.Field{Types: contract.TypeInteger | contract.TypeArray, Nullable: true}
		}
	default:
		f.Types = pick(t, contract.TypeNumber, contract.TypeInt32, contract.TypeInt64, contract.TypeBoolean)
		if of.Kind != schema.Float && of.Kind != schema.Double {
			f.Types |= pick(t, 0, contract.TypeString, contract.TypeDate)
		}
		f.Min, f.MinLength = pick[json.Number](t, "", "", "1", "-0.5"), pick(t, 0, 0, 1)
	}
	if of.Kind != schema.Bytes && sometimes(t, 8) {
		for _, value := range []string{`0`, `""`, `"A"`, `true`, `[]`, `[0]`, `{}`, `{"0":false}`, `{"c":null}`} {
			f.Enum = append(f.Enum, json.RawMessage(value))
		}
	}
	return f
}

// lenientProtoField is a rule that has the structure of a type, and that all its values pass.
func lenientProtoField(name string, of *schema.Type, depth int) *contract.Field {
	f := &contract.Field{Name: name, Types: contract.TypeAny, Nullable: true}
	switch {
	case depth == 0 || of.Logical != schema.Plain:
	case of.Kind == schema.Array:
		f.Items = lenientProtoField("", of.Elem, depth-1)
	case of.Kind == schema.Map:
		f.Values = lenientProtoField("", of.Elem, depth-1)
	default:
		for _, field := range of.Fields {
			f.Fields = append(f.Fields, lenientProtoField(field.Name, field.Type, depth-1))
		}
	}
	return f
}

// protoOutcome is what a Protobuf record and its canonical JSON must agree on.
func protoOutcome(v *validate.Validator, r *validate.Result) string {
	var violations []string
	for _, violation := range r.Violations {
		violations = append(violations, fmt.Sprintf("%s %s %s", violation.Code, violation.Field, violation.Location))
	}
	nulls := make([]validate.NullCount, len(v.NullFields()))
	r.AddNulls(nulls)
	when, timed := r.Time()
	return fmt.Sprintf("%q, %d unknown, nulls %v, time %v %v", violations, r.Unknown, nulls, when, timed)
}

var notFinite = regexp.MustCompile(`"(NaN|-?Infinity)"`)

func agreeWithProtoJSON(t rapid.TB, v *validate.Validator, writer *schema.Schema, payload []byte, r *validate.Result) {
	t.Helper()
	valid := v.Plan(writer, true).Validate(payload, r)
	rendered, err := protobuf.AppendJSON(nil, writer, payload)
	malformed := len(r.Violations) == 1 && r.Violations[0].Code == validate.CodeMalformed
	if err != nil && strings.HasSuffix(err.Error(), protobuf.TooDeep) {
		malformed = len(r.Violations) == 1 && r.Violations[0].Code == validate.CodeLimit
	}
	if malformed != (err != nil) || valid != (len(r.Violations) == 0) {
		t.Fatalf("%x: the walk gave %v, and the renderer %v", payload, r.Violations, err)
	}
	wrongWire := slices.ContainsFunc(r.Violations, func(v validate.Violation) bool { return strings.Contains(v.Found, "wire type") })
	// Canonical JSON has no place for an unknown field of a well-known type.
	skipped := slices.ContainsFunc(r.Violations, func(v validate.Violation) bool { return v.Found == "another field number" })
	if malformed || wrongWire || skipped || notFinite.Match(rendered) {
		return
	}
	got := protoOutcome(v, r)
	v.ValidateRegistered(rendered, r)
	want := protoOutcome(v, r)
	// A wrong wire type can hide beyond the last violation that is reported.
	hidden := len(r.Violations) == validate.MaxViolations && strings.Contains(string(rendered), `"#`)
	if got != want && !hidden {
		t.Fatalf("%x\n%s\n got %s\nwant %s", payload, rendered, got, want)
	}
}

func drawProtoValidator(t *rapid.T, writer *schema.Schema) *validate.Validator {
	c := &contract.Contract{Root: drawProtoField(t, writer.Root, 3)}
	if sometimes(t, 3) {
		c.Root = lenientProtoField("", writer.Root, 3)
	}
	for _, f := range c.Root.Fields {
		if f.Types == contract.TypeTimestamp {
			c.Freshness = &contract.Freshness{TimeField: f.Name}
		}
	}
	return compileContract(t, c, pick(t, contract.UnknownAllow, contract.UnknownAllow, contract.UnknownForbid, contract.UnknownStrip))
}

func TestProtobufAgreesWithItsJSON(t *testing.T) {
	var r validate.Result
	for _, text := range protoSamples {
		writer := parseProto(t, text)
		rapid.Check(t, func(t *rapid.T) {
			v := drawProtoValidator(t, writer)
			for range 4 {
				payload := protogen.Message(t, writer.Root)
				agreeWithProtoJSON(t, v, writer, payload, &r)
				// The first few fields seldom repeat, so they are in the usual encoding.
				for rest, count := payload, 0; len(rest) > 0 && count < 3; count++ {
					_, _, size := protowire.ConsumeField(rest)
					rest = rest[size:]
					agreeWithProtoJSON(t, v, writer, payload[:len(payload)-len(rest)], &r)
				}
				if len(payload) > 0 {
					at := rapid.IntRange(0, len(payload)-1).Draw(t, "at")
					agreeWithProtoJSON(t, v, writer, payload[:at], &r)
					payload[at] = rapid.Byte().Draw(t, "damage")
					agreeWithProtoJSON(t, v, writer, payload, &r)
				}
			}
		})
	}
}

// TestProtobufStreamAgrees covers good records in the usual encoding, which random contracts and records seldom give.
func TestProtobufStreamAgrees(t *testing.T) {
	v, plan, records := protoOrders(t, 20)
	writer := parseProto(t, ordersProto)
	var r validate.Result
	for _, record := range records {
		plan.Validate(record, &r)
		shape := r.Shape()
		// A version that the record then replaces needs the general walk.
		if !plan.Validate(append([]byte{6 << 3, 9}, record...), &r) || r.Shape() != shape {
			t.Fatalf("%x: the shapes differ, with %v", record, r.Violations)
		}
	}
	for _, record := range records[:3] {
		for at, original := range record {
			agreeWithProtoJSON(t, v, writer, record[:at], &r)
			for bit := range 8 {
				record[at] = original ^ 1<<bit
				agreeWithProtoJSON(t, v, writer, record, &r)
			}
			record[at] = original
		}
	}
}

func FuzzProtobuf(f *testing.F) {
	var writers []*schema.Schema
	var validators []*validate.Validator
	for i := range 8 * len(protoSamples) {
		writer := parseProto(f, protoSamples[i%len(protoSamples)])
		writers = append(writers, writer)
		validators = append(validators, rapid.Custom(func(t *rapid.T) *validate.Validator { return drawProtoValidator(t, writer) }).Example(i))
		f.Add(uint8(i), rapid.Custom(func(t *rapid.T) []byte { return protogen.Message(t, writer.Root) }).Example(i))
	}
	v, _, records := protoOrders(f, 1)
	f.Add(uint8(len(writers)), records[0])
	writers, validators = append(writers, parseProto(f, ordersProto)), append(validators, v)
	f.Fuzz(func(t *testing.T, pair uint8, payload []byte) {
		i := int(pair) % len(writers)
		agreeWithProtoJSON(t, validators[i], writers[i], payload, &validate.Result{})
	})
}
